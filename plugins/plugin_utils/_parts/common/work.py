"""Private: what the steps of all parts share: their public shape, and comparisons with the facts."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, NoReturn, TypeVar

from ....module_utils._containers.shapes import ManagedFile
from ....module_utils._packages.names import starts_with
from ....module_utils._packages.shapes import TransactionOptions
from ..._model.facts import Managed
from ..._model.plan import Conflict, RoleWork, Step
from ..._model.version import Version
from .host import Host

Tasks_co = TypeVar("Tasks_co", bound=RoleWork, covariant=True)
REPLACEMENTS = ("upgrade", "downgrade", "replace")


@dataclass(frozen=True)
class Work(Generic[Tasks_co]):
    """`steps` are the plan's public ones; `tasks` is what the part's role needs, if it has anything to do."""

    steps: list[Step]
    tasks: Tasks_co | None = None
    warnings: Sequence[str] = ()
    conflicts: Sequence[Conflict] = ()
    # Why the whole host must wait, the most pressing first: the part's own state, another part's absence, its users.
    held: str | None = None
    lacks: str | None = None
    busy: str | None = None
    waits_for_jobs: bool = False
    # The steps' own, in their order. It is needed where `tasks` lacks one, or the steps without one are not the last.
    transactions: Sequence[TransactionOptions | None] = ()


class PythonTools(NamedTuple):
    python: str
    packages: list[str]


NOTHING: Work[NoReturn] = Work([])


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def step(part: str, action: str, before: object = None, after: object = None) -> Step:
    return {"part": part, "action": action, "from": _text(before), "to": _text(after)}


def change(part: str, before: Version | None, after: Version) -> Step:
    if before is None:
        return step(part, "install", None, after)
    return step(
        part, "replace" if before.agrees(after) else "upgrade" if after > before else "downgrade", before, after
    )


def managed(host: Host) -> Managed:
    """Empty for a described host, whose details are unknown."""
    return host.facts.get("managed") or {}


def lacking(host: Host, packages: Iterable[str]) -> list[str]:
    """Each is `name` or `name=<start of its version>`. One of rpm's capabilities, with a space in it, always lacks."""

    def is_there(name: str, _sign: str, start: str) -> bool:
        package = managed(host)["packages"].get(name)
        return bool(package and (not start or starts_with(package["version"], start)))

    return [spec for spec in dict.fromkeys(packages) if not is_there(*spec.partition("="))]


def outdated_files(host: Host, files: Mapping[str, str], mode: str = "0644") -> list[ManagedFile]:
    return [
        {"path": path, "content": text, "mode": mode}
        for path, text in files.items()
        if not {"sha256": hashlib.sha256(text.encode()).hexdigest(), "mode": mode}.items()
        <= (managed(host)["files"].get(path) or {}).items()
    ]


def python_tools(host: Host, wanted: Version | None = None) -> PythonTools:
    """The interpreter to use, and on Debian and Ubuntu the package that lets it make an environment."""
    pythons = host.facts.get("pythons") or [{"path": "/usr/bin/python3", "version": ""}]
    python = next((python for python in pythons if python.get("version") == str(wanted)), pythons[0])
    venv = ["python3-venv"] if host.facts.get("package_manager") == "apt" else []
    return PythonTools(python["path"], lacking(host, venv))
