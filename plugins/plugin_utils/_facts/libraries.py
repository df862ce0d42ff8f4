"""Private: the facts and findings of cuDNN and torch."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from .._errors import listing
from .._version import leading_version, variant_of_cuda
from .finding import RUN_SITE, Facts, Finding

Readings = Mapping[str, Any]


def _cudnn(raw: Readings, packages: Mapping[str, Any]) -> Facts:
    if raw["path"] != "/usr":
        return dict(raw)
    labels = " ".join(f"{name} {package['version']}" for name, package in packages.items() if "cudnn" in name)
    cuda = re.search(r"cuda-?(\d+)", labels)
    return {**raw, "source": "package" if labels else None, "cuda": cuda.group(1) if cuda else None}


def _torch(raw: Readings | None) -> Facts | None:
    """PyPI's metadata says 2.14.1 where torch/version.py says 2.14.1+cu130."""
    if not raw:
        return None
    assigned = dict(re.findall(r"^(__version__|cuda)\b[^=\n]*= *['\"](.+)['\"]", raw["version_py"] or "", re.MULTILINE))
    version, cuda = leading_version(assigned.get("__version__")), leading_version(assigned.get("cuda"))
    found = (
        {"version": version.text, "variant": variant_of_cuda(cuda) if cuda else "cpu"} if version else raw["recorded"]
    )
    if not found:
        return None
    # Official wheels never carry a suffix such as a0+git1234.
    is_local_build = bool(re.search(r"\da\d|git", assigned.get("__version__", "")))
    source = "conda" if raw["conda"] else "build" if is_local_build else (raw["recorded"] or {}).get("source")
    return {
        "version": found["version"],
        "variant": found["variant"],
        "python": raw["python"],
        "path": raw["path"],
        "source": source,
    }


def library_facts(readings: Readings) -> Facts:
    environment = readings["torch"]
    return {
        "cudnn": [_cudnn(raw, readings["packages"]) for raw in readings["cudnn"]],
        "torch": _torch(environment),
        "torch_environment": environment and {key: environment[key] for key in ("path", "ours", "packages", "damage")},
    }


def library_findings(facts: Facts) -> Iterator[Finding]:
    for cudnn in facts["cudnn"]:
        if cudnn["damaged"]:
            message = f"cuDNN in {cudnn['path']} has lost or changed {listing(cudnn['damaged'][:3])}."
            yield Finding("cudnn_damaged", "error", "cudnn", message, RUN_SITE)
    environment = facts["torch_environment"]
    if lost := [name for names in environment["damage"].values() for name in names] if environment else []:
        message = f"The environment {environment['path']} has lost all or part of {listing(lost[:3])}."
        yield Finding("torch_damaged", "error", "torch", message, RUN_SITE)
    if facts["torch"] and facts["torch"]["variant"] == "cpu" and facts["gpus"]:
        message = f"The torch in {facts['torch']['path']} was built without CUDA."
        yield Finding("torch_without_cuda", "error", "torch", message, "Run site.yml with a torch_path of its own.")
