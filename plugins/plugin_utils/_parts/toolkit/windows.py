"""Private: the difference between a Windows host's toolkits, compiler and variables, and the planned ones."""

from __future__ import annotations

import ntpath
import posixpath
import re
from collections.abc import Sequence
from typing import TypedDict

from ..._catalog.windows import BuildTools
from ..._model.plan import Plan, RoleWork, Step, ToolkitEntry
from ..._model.version import Version, version
from ..common.host import Host
from ..common.lifecycle import Planning
from ..common.settings import Settings
from ..common.situation import Situation
from ..common.windows_host import RegistryNote, VariableChanges, details, folder, note, noted
from ..common.windows_installers import (
    BY_MICROSOFT,
    BY_NVIDIA,
    MICROSOFT,
    Installer,
    download,
    from_mirror,
    silent_installer,
)
from ..common.work import NOTHING, Work, change, step
from ..driver.windows import with_reboot
from .candidates import Toolkit
from .msvc import installable_msvc, installed_msvc, planned_toolset, toolset_name
from .steps import planned_toolkits
from .windows_options import names_components, read_build_tools, read_components
from .windows_variables import configured

BUILD_TOOLS_PRODUCT = "Microsoft.VisualStudio.Product.BuildTools"


class Installation(TypedDict, total=False):
    """Empty where the catalog knows no installer."""

    installer: Installer
    uninstall: list[str]
    begun: RegistryNote
    ended: RegistryNote


class ToolkitWork(RoleWork):
    build_tools: list[Installer]
    toolkits: list[Installation]


def toolkit_root(toolkit: Toolkit, host: Host) -> str:
    known = toolkit.installed.details.get("path") if toolkit.installed else None
    return str(
        known
        if known and ntpath.splitdrive(known)[0]
        else rf"{folder(host, 'programs')}\NVIDIA GPU Computing Toolkit\CUDA\v{toolkit.cuda}"
    )


def toolkit_uninstallers(series: object, host: Host) -> list[str]:
    """The toolkit's own entry comes first, since it takes most others with it."""
    names = [name for name in details(host).get("uninstallers", ()) if name.endswith(f"_{series}")]
    return sorted(names, key=lambda name: ("_CUDAToolkit_" not in name, name))


def _toolkit_installer(url: str, checksum: str, packages: Sequence[str], host: Host, settings: Settings) -> Installer:
    # The oldest have no extension, and Windows runs only what has one.
    name = re.sub(r"([.-]exe)?$", ".exe", posixpath.basename(url), count=1)
    file = download(from_mirror(url, settings), host, settings, checksum, name)
    return silent_installer(file, BY_NVIDIA, ["-s", "-n", *packages], host)


def _build_tools_installer(tools: BuildTools, host: Host, settings: Settings) -> Installer:
    major = tools.channel.split("/")[0]
    file = download(f"{MICROSOFT}/{tools.channel}/vs_buildtools.exe", host, settings, name=f"vs_buildtools_{major}.exe")
    there = [
        studio["path"]
        for studio in details(host).get("visual_studios", ())
        if studio["product"] == BUILD_TOOLS_PRODUCT and studio["version"].startswith(f"{major}.")
    ]
    parts = ["Microsoft.VisualStudio.Workload.VCTools", *filter(None, [tools.component])]
    arguments = ["modify", "--installPath", there[0]] if there else []
    arguments += [word for part in parts for word in ("--add", part)]
    return silent_installer(
        file, BY_MICROSOFT, [*arguments, "--includeRecommended", "--quiet", "--wait", "--norestart"], host
    )


def _lacks_components(toolkit: Toolkit, wanted: list[str], host: Host, settings: Settings) -> bool:
    """The roles' note holds the version and the components, or the version alone until the installer has ended well.

    Of a toolkit that someone else installed nothing is known, so only a name that the user gives counts as lacking.
    """
    recorded = noted(host, f"CUDA {toolkit.cuda}")
    if recorded is None:
        return bool(details(host)) and names_components(settings.options)
    return not set(wanted) <= set(recorded.split()[1:])


def _installation(toolkit: Toolkit, situation: Situation, settings: Settings) -> tuple[Step, Installation] | None:
    host, name = situation.host, f"CUDA {toolkit.cuda}"
    components = read_components(settings.options, toolkit.cuda)
    row = situation.catalog.installers.get((toolkit.version, "windows"))
    if toolkit.installed and not (row and _lacks_components(toolkit, components, host, settings)):
        return None
    before = next((part.version for part in host.toolkits if part.version.series == toolkit.cuda), None)
    todo = (
        step("toolkit", "repair", before, before) if toolkit.installed else change("toolkit", before, toolkit.version)
    )
    if row is None:
        return todo, {}
    installer = _toolkit_installer(
        row.url, row.checksum, [f"{one}_{toolkit.cuda}" for one in components], host, settings
    )
    had = (noted(host, name) or "").split()[1:] if toolkit.installed else []
    return {**todo, "installer": installer["name"]}, {
        "installer": installer,
        # One series has one folder, and an installer skips the components that it takes to be there or newer.
        "uninstall": [] if toolkit.installed else toolkit_uninstallers(toolkit.cuda, host),
        "begun": note(name, " ".join([toolkit.version.text, *had])),
        "ended": note(name, " ".join([toolkit.version.text, *dict.fromkeys([*had, *components])])),
    }


def _installations(planning: Planning) -> Work[ToolkitWork]:
    situation, settings, toolkits = planning.situation, planning.settings, planned_toolkits(planning, managed_only=True)
    rows = [one.row for one in toolkits if one.row and not installed_msvc(one.row, situation)]
    wanted = rows if read_build_tools(settings.options) == "install" else []
    compilers = list(dict.fromkeys(tools for row in wanted if (tools := installable_msvc(row, situation))))
    found = [installation for one in toolkits if (installation := _installation(one, situation, settings))]
    steps = [step("toolkit", "install", None, f"compiler MSVC {toolset_name(tools)}") for tools in compilers]
    tasks: ToolkitWork = {
        "build_tools": [_build_tools_installer(tools, situation.host, settings) for tools in compilers],
        # The last installer makes its toolkit the default.
        "toolkits": [installation for _todo, installation in reversed(found)],
    }
    return Work([*steps, *(todo for todo, _tasks in found)], tasks if compilers or found else None)


def toolkit_work(planning: Planning) -> Work[RoleWork]:
    if not planning.manages("toolkit"):
        return NOTHING
    work = _installations(planning)
    return work if planning.manages("driver") else with_reboot(work, planning.host, planning.settings)


def with_toolsets(plan: Plan, planning: Planning) -> Plan:
    """A what-if names the newest MSVC that nvcc would take; a real host's plan names the one that it will use."""
    if not details(planning.host):
        return plan
    rows = {one.cuda.text: one.row for one in planning.choice.values() if isinstance(one, Toolkit) and one.row}
    toolkits: list[ToolkitEntry] = [
        {**entry, "msvc": planned_toolset(rows[entry["series"]], planning.situation)}
        if entry["series"] in rows
        else entry
        for entry in plan["toolkits"]
    ]
    return {**plan, "toolkits": toolkits}


def installed_toolkits(host: Host) -> dict[str, Version]:
    """By their roots, the newest first."""
    found = {one["path"]: version(one["series"]) for one in host.facts["toolkits"]}
    return dict(sorted(found.items(), key=lambda item: item[1], reverse=True))


def variables_work(planning: Planning) -> Work[VariableChanges]:
    """Installers edit the same variables, so after them the role looks again."""
    host, toolkits = planning.host, planned_toolkits(planning, managed_only=True)
    if not toolkits or "env" not in planning.settings.selected:
        return NOTHING
    planned = {toolkit_root(toolkit, host): toolkit.cuda for toolkit in toolkits}
    todo = step("toolkit", "configure", None, next(iter(planned)))
    if not details(host):
        is_default = toolkits[0].installed and toolkits[0].installed.details.get("default", True)
        return NOTHING if is_default else Work([todo])
    everything = {**installed_toolkits(host), **planned}
    changes = configured(details(host)["variables"], everything, list(planned), folder(host, "programs"))
    if changes:
        return Work([todo], changes)
    installations = _installations(planning).tasks if planning.manages("toolkit") else None
    return Work([todo], {"variables": {}, "path": None}) if installations and installations["toolkits"] else NOTHING
