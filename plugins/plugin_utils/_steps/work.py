"""Private: what the steps of all parts share: their public shape, and comparisons with the facts."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .._solver.host import Host
from .._version import Version

Step = dict[str, Any]


class Work(NamedTuple):
    """`steps` are the plan's public ones; `tasks` is what the part's role needs, if it has anything to do."""

    steps: list[Step]
    tasks: dict[str, Any] | None = None


NOTHING = Work([])


def step(part: str, action: str, before: object = None, after: object = None) -> Step:
    return {"part": part, "action": action, "from": before and str(before), "to": after and str(after)}


def change(part: str, before: Version | None, after: Version) -> Step:
    if before is None:
        return step(part, "install", None, after)
    return step(
        part, "replace" if before.agrees(after) else "upgrade" if after > before else "downgrade", before, after
    )


def managed(host: Host) -> Mapping[str, Any]:
    """Empty for a described host, whose details are unknown."""
    return host.facts.get("managed") or {}


def is_from_debian(source: str | None, host: Host) -> bool:
    return bool(managed(host) and host.system and host.system.family == "debian" and source == "distro")


def lacking(host: Host, packages: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(packages) if name not in managed(host)["packages"]]


def transaction(host: Host, part: str, packages: Iterable[str], **more: Any) -> dict[str, Any] | None:
    """The arguments of apt_transaction for a part from Debian's own archive, or None where all is in place."""
    assert host.system
    components = ["contrib", "non-free", *["non-free-firmware"] * (host.system.version >= (12,))]
    faults = [fault for fault in managed(host)["damaged_packages"] if fault["part"] == part]
    missing = lacking(host, packages)
    if not (missing or faults or set(components) - set(managed(host)["components"])):
        return None
    return {
        "components": components,
        "packages": missing,
        "reinstall": [fault["package"] for fault in faults if fault["fault"] == "file"],
        "mend": any(fault["fault"] != "file" for fault in faults),
        **more,
    }


def outdated_files(host: Host, files: Mapping[str, str], mode: str = "0644") -> list[dict[str, str]]:
    return [
        {"path": path, "content": text, "mode": mode}
        for path, text in files.items()
        if managed(host)["files"].get(path) != {"sha256": hashlib.sha256(text.encode()).hexdigest(), "mode": mode}
    ]


def python_tools(host: Host, wanted: Version | None = None) -> dict[str, Any]:
    """The interpreter to use, and the package that lets it make an environment."""
    pythons = host.facts.get("pythons") or [{"path": "/usr/bin/python3"}]
    python = next((python for python in pythons if python.get("version") == str(wanted)), pythons[0])
    return {"python": python["path"], "packages": lacking(host, ["python3-venv"])}
