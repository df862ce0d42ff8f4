"""Private: the difference between a Windows host's toolkits, compiler and variables, and the planned ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._model.version import Version, version
from ..._solver.candidates import Situation, Toolkit
from ..._solver.host import Host
from ..common.settings import Settings
from ..common.windows_host import details, folder, note, noted, toolkit_root, toolkit_uninstallers
from ..common.windows_installers import build_tools_installer, toolkit_installer
from ..common.windows_options import names_components, read_build_tools, read_components
from ..common.work import NOTHING, Step, Work, change, step
from .msvc import installable_msvc, installed_msvc, toolset_name
from .windows_variables import configured


def _lacks_components(toolkit: Toolkit, wanted: list[str], host: Host, settings: Settings) -> bool:
    """The roles' note holds the version and the components, or the version alone until the installer has ended well.

    Of a toolkit that someone else installed nothing is known, so only a name that the user gives counts as lacking.
    """
    recorded = noted(host, f"CUDA {toolkit.cuda}")
    if recorded is None:
        return bool(details(host)) and names_components(settings.options)
    return not set(wanted) <= set(recorded.split()[1:])


def _installation(toolkit: Toolkit, situation: Situation, settings: Settings) -> tuple[Step, dict[str, Any]] | None:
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
    installer = toolkit_installer(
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


def toolkit_work(toolkits: Sequence[Toolkit], situation: Situation, settings: Settings) -> Work:
    rows = [one.row for one in toolkits if one.row and not installed_msvc(one.row, situation)]
    wanted = rows if read_build_tools(settings.options) == "install" else []
    compilers = list(dict.fromkeys(tools for row in wanted if (tools := installable_msvc(row, situation))))
    found = [installation for one in toolkits if (installation := _installation(one, situation, settings))]
    steps = [step("toolkit", "install", None, f"compiler MSVC {toolset_name(tools)}") for tools in compilers]
    tasks = {
        "build_tools": [build_tools_installer(tools, situation.host, settings) for tools in compilers],
        # The last installer makes its toolkit the default.
        "toolkits": [installation for _todo, installation in reversed(found)],
    }
    return Work([*steps, *(todo for todo, _tasks in found)], tasks if compilers or found else None)


def installed_toolkits(host: Host) -> dict[str, Version]:
    """By their roots, the newest first."""
    found = {one["path"]: version(one["series"]) for one in host.facts["toolkits"]}
    return dict(sorted(found.items(), key=lambda item: item[1], reverse=True))


def environment_work(toolkits: Sequence[Toolkit], host: Host, installers_run: bool) -> Work:
    """Installers edit the same variables, so after them the role looks again."""
    planned = {toolkit_root(toolkit, host): toolkit.cuda for toolkit in toolkits}
    todo = step("toolkit", "configure", None, next(iter(planned)))
    if not details(host):
        is_default = toolkits[0].installed and toolkits[0].installed.details.get("default", True)
        return NOTHING if is_default else Work([todo])
    everything = {**installed_toolkits(host), **planned}
    changes = configured(details(host)["variables"], everything, list(planned), folder(host, "programs"))
    return Work([todo], changes or {"variables": {}, "path": None}) if changes or installers_run else NOTHING
