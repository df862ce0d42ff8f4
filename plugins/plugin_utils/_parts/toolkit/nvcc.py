"""Private: which toolkits are to be proved, and how their nvcc is called."""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils._host.observed import Compiler
from ..._model.check import Check, new_check, skipped_check
from ..._model.facts import (
    ToolkitFacts,
)
from ..._model.version import version
from ..common.inspection import Subject
from ..common.situation import Situation
from ..common.windows_host import folder
from ..common.wishes import TypedWishes, read_wishes
from .msvc import installed_msvc

LOCAL_ENVIRONMENT_FROM = (10,)


class Wanted(NamedTuple):
    """`suffix` ends the ids of its checks, and is empty for the default toolkit."""

    series: str
    suffix: str
    installed: ToolkitFacts | None
    msvc: str | None


def _installed(series: str, source: str | None, subject: Subject) -> ToolkitFacts | None:
    same = [one for one in subject.facts["toolkits"] if one["series"] == series]
    if subject.host.windows:
        return same[-1] if same else None
    return max(same, key=lambda one: (one["source"] == "distro") == (source == "distro"), default=None)


def wanted_toolkits(subject: Subject) -> list[Wanted]:
    """The default is first."""
    if subject.plan:
        listed = [(one["series"], one.get("source"), one.get("msvc")) for one in subject.plan["toolkits"]]
    else:
        toolkits = sorted(subject.facts["toolkits"], key=lambda one: not one["default"])
        listed = [(one["series"], one.get("source"), None) for one in toolkits]
    return [
        Wanted(series, f"_{series}" if place else "", _installed(series, source, subject), msvc)
        for place, (series, source, msvc) in enumerate(listed)
    ]


def _msvc(toolkit: ToolkitFacts, planned: str | None, subject: Subject) -> Compiler | None:
    """The plan's toolset where the host has it, else any that nvcc takes."""
    host, catalog = subject.host, subject.catalog
    rows = [row for row in catalog.toolkits if row.version.agrees(version(toolkit["version"] or toolkit["series"]))]
    situations = (
        Situation(host, read_wishes(TypedWishes(msvc=wish), {}, host, catalog), catalog) for wish in (planned, None)
    )
    return next(filter(None, (installed_msvc(rows[-1] if rows else None, one) for one in situations)), None)


def dll_folders(toolkit: ToolkitFacts) -> str:
    return rf"{toolkit['path']}\bin;{toolkit['path']}\bin\x64"


def compile_with_msvc(
    name: str, toolkit: ToolkitFacts, planned: str | None, subject: Subject, *arguments: str
) -> Check:
    msvc = _msvc(toolkit, planned, subject)
    if msvc is None:
        return skipped_check(name, f"the host has no MSVC that CUDA {toolkit['series']} takes")
    command = [rf"{folder(subject.host, 'system')}\cmd.exe", "/d", "/c", r".\with_msvc.cmd", str(toolkit["nvcc"])]
    if version(toolkit["series"]) >= LOCAL_ENVIRONMENT_FROM:
        command.append("--use-local-env")
    environment = {
        "GPULAB_VCVARS": rf"{msvc['path']}\VC\Auxiliary\Build\vcvarsall.bat",
        "GPULAB_TOOLSET": msvc["version"],
    }
    return new_check(
        name, "install", [*command, *arguments], environment=environment, first_on_path=dll_folders(toolkit)
    )
