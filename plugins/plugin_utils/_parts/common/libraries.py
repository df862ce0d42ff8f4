"""Private: the facts and findings of cuDNN and torch."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..._model.errors import listing
from ..._model.facts import Facts
from ..._model.finding import RUN_SITE, Finding, new_finding
from ..._model.version import leading_version, variant_of_cuda
from ..environments.kept import kept_findings

Readings = Mapping[str, Any]

ENVIRONMENT = (
    *("path", "ours", "kind", "adopted", "owner", "python", "python_home"),
    *("packages", "damage", "instead_of_conda"),
)


def _cudnn(raw: Readings, packages: Mapping[str, Any]) -> Facts:
    if raw["path"] != "/usr":
        return dict(raw)
    major = raw["version"].split(".")[0]
    own = {name: package for name, package in packages.items() if name.startswith(f"libcudnn{major}")}
    labels = " ".join(f"{name} {package['version']}" for name, package in own.items())
    cuda = re.search(r"cuda-?(\d+(?:\.\d+)?)", labels)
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
    is_prerelease = not is_local_build and re.match(r"[\d.]+(a|b|rc|dev)\d", assigned.get("__version__", ""))
    is_as_recorded = all((raw["recorded"] or {}).get(key) == found[key] for key in ("version", "variant"))
    return {
        "version": found["version"],
        "variant": found["variant"],
        "python": raw["python"],
        "path": raw["path"],
        "source": source,
        **({"prerelease": True} if is_prerelease else {}),
        **({"architectures": raw["architectures"]} if raw.get("architectures") and is_as_recorded else {}),
    }


def _environment(raw: Readings | None) -> Facts:
    return {"torch": _torch(raw), "torch_environment": raw and {key: raw.get(key) for key in ENVIRONMENT}}


def library_facts(readings: Readings) -> Facts:
    return {
        "cudnn": [_cudnn(raw, readings["packages"]) for raw in readings["cudnn"]],
        **_environment(readings["torch"]),
        "environments": {path: _environment(raw) for path, raw in readings.get("environments", {}).items()},
        "kept": readings.get("kept", []),
        "wheelhouses": readings.get("wheelhouses", {}),
    }


def _torch_findings(torch: Facts | None, environment: Facts, has_cards: bool) -> Iterator[Finding]:
    if lost := [name for names in environment["damage"].values() for name in names]:
        message = f"The environment {environment['path']} has lost all or part of {listing(lost[:3])}."
        yield new_finding("torch_damaged", "error", "torch", message, RUN_SITE)
    if torch and torch["variant"] == "cpu" and has_cards:
        message = f"The torch in {torch['path']} was built without CUDA."
        yield new_finding("torch_without_cuda", "error", "torch", message, RUN_SITE)
    if why := environment.get("instead_of_conda"):
        message = f"The torch in {environment['path']} came from pip, because conda failed. {why.rstrip(':')}."
        fix = "It works as it is. To try conda again, move the environment away and run site.yml."
        yield new_finding("torch_not_from_conda", "warning", "torch", message, fix)


def library_findings(facts: Facts) -> Iterator[Finding]:
    for cudnn in facts["cudnn"]:
        if cudnn["damaged"]:
            message = f"cuDNN in {cudnn['path']} has lost or changed {listing(cudnn['damaged'][:3])}."
            yield new_finding("cudnn_damaged", "error", "cudnn", message, RUN_SITE)
    for entry in (facts, *facts.get("environments", {}).values()):
        if entry["torch_environment"]:
            yield from _torch_findings(entry["torch"], entry["torch_environment"], bool(facts["gpus"]))
    yield from kept_findings(facts)
