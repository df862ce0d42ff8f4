"""Private: the lock file: for each host, the exact versions of one plan, as arguments of cuda_matrix."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from ...module_utils._machine import write_atomically
from .._errors import InputError, did_you_mean
from .._solver.wishes import VARIABLES

FORMAT = 1
MAX_BYTES = 10 << 20
NESTED = ("other_cudnn", "other_torch")
REWRITE = "Write it with: ansible-playbook plan.yml -e gpu_lock_update=true"

Entry = dict[str, Any]


def _common(toolkits: list[Mapping[str, Any]], key: str) -> Any:
    values = {toolkit.get(key) for toolkit in toolkits}
    return values.pop() if len(values) == 1 else None


def _source(library: Mapping[str, Any]) -> Any:
    return library.get("wished_source") or library.get("source")


def _cudnn_pins(cudnn: Mapping[str, Any]) -> Entry:
    return _given({"cudnn": cudnn.get("version") or "none", "cudnn_source": _source(cudnn)})


def _torch_pins(torch: Mapping[str, Any]) -> Entry:
    build = "+".join(filter(None, [torch.get("version"), torch.get("variant")]))
    return _given({"torch": build or "none", "torch_source": _source(torch), "python": torch.get("python")})


def _given(entry: Entry) -> Entry:
    return {name: value for name, value in entry.items() if value}


def lock_entry(plan: Mapping[str, Any]) -> Entry:
    driver, cudnn, torch = (plan[part] or {} for part in ("driver", "cudnn", "torch"))
    toolkits = plan["toolkits"]
    entry = {
        "driver": driver.get("version") or driver.get("branch") or "none",
        "kernel_module": driver.get("module"),
        "driver_source": driver.get("source"),
        "toolkit": [toolkit["version"] or toolkit["series"] for toolkit in toolkits] or "none",
        "toolkit_source": _common(toolkits, "source"),
        "gcc": _common(toolkits, "gcc"),
        "msvc": _common(toolkits, "msvc"),
        **_cudnn_pins(cudnn),
        **_torch_pins(torch),
        "other_cudnn": {one["toolkit"]: _cudnn_pins(one) for one in plan.get("other_cudnn", ())},
        "other_torch": {one["path"]: _torch_pins(one) for one in plan.get("other_torch", ())},
    }
    return _given(entry)


def read_lock(path: Path) -> dict[str, Entry]:
    """Every value is read as text, so an unquoted 2.10 stays 2.10."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"The lock file {path} is larger than the limit of 10 MB. Is gpu_lock_file the right path?"
            )
        document = yaml.load(path.read_bytes(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except OSError as error:
        raise InputError(f"The lock file {path} cannot be read: {error.strerror}. {REWRITE}") from error
    except yaml.YAMLError as error:
        raise InputError(f"The lock file {path} is not valid YAML: {' '.join(str(error).split())}") from error
    hosts = document.get("hosts") if isinstance(document, dict) else None
    if not isinstance(hosts, dict) or not all(isinstance(entry, dict) for entry in hosts.values()):
        raise InputError(
            f"{path} is no lock file: it needs `format` and `hosts`, with a mapping for each host. {REWRITE}"
        )
    if document.get("format") != str(FORMAT):
        raise InputError(
            f"The lock file {path} has format {document.get('format')}, and this release reads {FORMAT}. "
            "Upgrade the collection."
        )
    for host, entry in hosts.items():
        nested = [entry.get(key, {}) for key in NESTED]
        if not all(isinstance(one, dict) and all(isinstance(pins, dict) for pins in one.values()) for one in nested):
            raise InputError(f"The lock file {path} needs mappings under {' and '.join(NESTED)} for {host}. {REWRITE}")
        names = {*entry, *(name for one in nested for pins in one.values() for name in pins)}
        for name in names - {*VARIABLES, *NESTED}:
            raise InputError(
                f"The lock file {path} has the unknown key {name!r} for {host}.{did_you_mean(name, VARIABLES)}"
            )
    return hosts


def locked(hosts: Mapping[str, Entry], path: Path, host: str) -> Entry:
    if host not in hosts:
        raise InputError(
            f"The lock file {path} has no host {host}.{did_you_mean(host, hosts)} "
            f"On a replacement host, set gpu_lock_host to the old name. {REWRITE}"
        )
    return hosts[host]


def update_lock(path: Path, entries: Mapping[str, Entry]) -> bool:
    """Hosts that this run did not plan keep their entries."""
    before = read_lock(path) if path.exists() else None
    hosts = dict(sorted({**(before or {}), **entries}.items()))
    if hosts != before:
        write_atomically(
            str(path), yaml.safe_dump({"format": FORMAT, "hosts": hosts}, sort_keys=False, explicit_start=True)
        )
    return hosts != before
