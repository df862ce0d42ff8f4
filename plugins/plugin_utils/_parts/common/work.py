"""Private: what the steps of all parts share: their public shape, and comparisons with the facts."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ....module_utils._packages.names import starts_with
from ..._model.version import Version
from ..._solver.host import Host

Step = dict[str, Any]
Plan = dict[str, Any]


class Work(NamedTuple):
    """`steps` are the plan's public ones; `tasks` is what the part's role needs, if it has anything to do."""

    steps: list[Step]
    tasks: dict[str, Any] | None = None
    held: str | None = None
    warnings: Sequence[str] = ()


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


def lacking(host: Host, packages: Iterable[str]) -> list[str]:
    """Each is `name` or `name=<start of its version>`. One of rpm's capabilities, with a space in it, always lacks."""

    def is_there(name: str, _sign: str, start: str) -> bool:
        package = managed(host)["packages"].get(name)
        return bool(package and (not start or starts_with(package["version"], start)))

    return [spec for spec in dict.fromkeys(packages) if not is_there(*spec.partition("="))]


def outdated_files(host: Host, files: Mapping[str, str], mode: str = "0644") -> list[dict[str, str]]:
    return [
        {"path": path, "content": text, "mode": mode}
        for path, text in files.items()
        if not {"sha256": hashlib.sha256(text.encode()).hexdigest(), "mode": mode}.items()
        <= (managed(host)["files"].get(path) or {}).items()
    ]


def python_tools(host: Host, wanted: Version | None = None) -> dict[str, Any]:
    """The interpreter to use, and on Debian and Ubuntu the package that lets it make an environment."""
    pythons = host.facts.get("pythons") or [{"path": "/usr/bin/python3"}]
    python = next((python for python in pythons if python.get("version") == str(wanted)), pythons[0])
    return {
        "python": python["path"],
        "packages": lacking(host, ["python3-venv"] * (host.facts.get("package_manager") == "apt")),
    }
