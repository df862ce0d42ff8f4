"""Private: lists all that a purge would remove from a Windows host."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from .._parts.common.windows_host import (
    STATE_KEY,
    UNINSTALLER,
    details,
    folder,
    noted,
    own_folder,
    toolkit_uninstallers,
)
from .._parts.common.work import step
from .._parts.driver.activation import tell_busy
from .._parts.environments.kept import kept_notes
from .._parts.toolkit.windows import installed_toolkits
from .._parts.toolkit.windows_variables import without
from .._solver.host import Host

Chosen = Callable[[str], bool]


@dataclass
class Removal:
    """Of one part."""

    part: str
    version: str | None = None
    cudnn: list[str] = field(default_factory=list)
    uninstallers: list[str] = field(default_factory=list)
    environments: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    variables: dict[str, Any] | None = None

    @property
    def listed(self) -> list[str]:
        changes = self.variables or {"variables": {}, "path": None}
        return [
            *(f"the cuDNN in {root}" for root in self.cudnn),
            *(f"{name.removeprefix(UNINSTALLER)}, through its uninstaller" for name in self.uninstallers),
            *self.environments,
            *(rf"the note {name} in {STATE_KEY}" for name in self.notes),
            *(f"the variable {name}" for name, value in changes["variables"].items() if not value),
            *["the toolkits' entries in PATH"] * bool(changes["path"]),
        ]


def _series_of(root: str, host: Host) -> str:
    """Also of a folder whose nvcc is gone, which is named v12.8."""
    known = installed_toolkits(host).get(root)
    return known.text if known else root.rpartition("\\")[2].removeprefix("v")


def _torch(host: Host) -> Removal:
    """Only an environment that the collection made."""
    environment = host.facts["torch_environment"]
    return Removal("torch", environments=[environment["path"]] if environment and environment["ours"] else [])


def _cudnn(host: Host, is_chosen: Chosen) -> Removal:
    merged = [one["path"] for one in host.facts["cudnn"] if one["managed"]]
    return Removal("cudnn", cudnn=[root for root in merged if is_chosen(_series_of(root, host))])


def _toolkits(host: Host, is_chosen: Chosen) -> list[Removal]:
    registered = {name.rpartition("_")[2] for name in details(host)["uninstallers"] if "_CUDA" in name}
    return [
        Removal(
            "toolkit",
            series,
            cudnn=_cudnn(host, series.__eq__).cudnn,
            uninstallers=toolkit_uninstallers(series, host),
            notes=[f"CUDA {series}"] * bool(noted(host, f"CUDA {series}")),
        )
        for series in sorted(filter(is_chosen, registered))
    ]


def _variables(host: Host, is_chosen: Chosen, has_env: bool, leaving: Collection[str | None]) -> Removal:
    """A toolkit's variables go with it. Uninstallers leave them, so those of a toolkit that is gone count too."""
    installed = installed_toolkits(host)
    stored = details(host)["variables"]
    roots = {
        *installed,
        *(value.rstrip("\\") for name, value in stored.items() if name.upper().startswith("CUDA_PATH_V")),
    }
    gone = [
        root
        for root in roots
        if is_chosen(series := _series_of(root, host)) and (has_env or series in leaving or root not in installed)
    ]
    left = {root: cuda for root, cuda in installed.items() if root not in gone}
    return Removal("env", variables=without(stored, gone, left, folder(host, "programs")) if gone else None)


def _driver(host: Host) -> Removal:
    uninstallers = [name for name in details(host)["uninstallers"] if name == f"{UNINSTALLER}Display.Driver"]
    return Removal("driver", host.driver.version.text if host.driver else None, uninstallers=uninstallers)


def _removals(host: Host, parts: Collection[str], is_chosen: Chosen) -> list[Removal]:
    toolkits = _toolkits(host, is_chosen) if "toolkit" in parts else []
    variables = _variables(host, is_chosen, "env" in parts, [toolkit.version for toolkit in toolkits])
    removals = [
        *[_torch(host)] * ("torch" in parts),
        *[_cudnn(host, is_chosen)] * ("cudnn" in parts),
        *[variables] * ("env" in parts or "toolkit" in parts),
        *toolkits,
        *[_driver(host)] * ("driver" in parts),
    ]
    return [removal for removal in removals if removal.listed]


def _staying(host: Host, parts: Collection[str], is_chosen: Chosen) -> list[str]:
    toolkits = [one for one in host.facts["toolkits"] if "toolkit" in parts and is_chosen(one["series"])]
    notes = [
        f"{one['path']} has no uninstaller, and stays."
        for one in toolkits
        if not toolkit_uninstallers(one["series"], host)
    ]
    if "driver" in parts and host.driver and not _driver(host).uninstallers:
        notes.append(f"Driver {host.driver.version} has no uninstaller, and stays. Remove it in Device Manager.")
    return notes


def _held(host: Host, removals: list[Removal]) -> str | None:
    """Removing the driver also takes the screen from whoever is logged in."""
    account, has_driver = details(host)["account"], any(removal.part == "driver" for removal in removals)
    if not account["elevated"]:
        return f"{account['name']} has no administrator's rights here. Connect as an administrator."
    uses = [use for use in host.facts["busy"] if has_driver or use["kind"] == "gpu_job"]
    return f"Nothing is removed while the host is busy: {tell_busy(uses)}." if uses else None


def _tasks(host: Host, removals: list[Removal], has_everything: bool) -> dict[str, Any]:
    def gathered(name: str) -> list[str]:
        return list(dict.fromkeys(item for removal in removals for item in getattr(removal, name)))

    return {
        "tasks": "windows",
        "cudnn": gathered("cudnn"),
        "uninstallers": gathered("uninstallers"),
        "environments": gathered("environments"),
        "trees": [rf"{own_folder(host)}\downloads"] if has_everything else [],
        "state_key": STATE_KEY,
        "notes": gathered("notes"),
        "variables": next((removal.variables for removal in removals if removal.variables), None),
    }


def windows_purge_plan(host: Host, parts: Collection[str], is_chosen: Chosen, confirmed: bool) -> dict[str, Any]:
    removals = _removals(host, parts, is_chosen)
    held = _held(host, removals) if removals and confirmed else None
    notes = _staying(host, parts, is_chosen)
    notes += kept_notes(host.facts, [path for removal in removals for path in removal.environments])
    notes += ["Nothing is removed without cuda_purge_confirm: true."] * bool(removals and not confirmed)
    tasks = _tasks(host, removals, {"driver", "toolkit", "cudnn"} <= set(parts))
    return {
        "purge": True,
        "steps": [{**step(removal.part, "remove", removal.version), "removes": removal.listed} for removal in removals],
        "warnings": notes,
        "deferred": held,
        "work": {"cuda_purge": tasks} if removals and confirmed and not held else {},
    }
