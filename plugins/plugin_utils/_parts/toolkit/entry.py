"""Private: a toolkit as a plan names it, with the installer that brings it."""

from __future__ import annotations

from ..._model.facts import ToolkitFacts
from ..._model.plan import ToolkitEntry
from ..._model.version import spelled
from ..common.situation import Situation
from .candidates import Toolkit
from .compilers import gcc_for, msvc_for

DEB_ARCHITECTURES = {"linux-x86_64": "amd64", "linux-aarch64": "arm64"}


def local_installer_name(toolkit: Toolkit, situation: Situation) -> str | None:
    """The names of CUDA 8 to 10.1 follow no pattern, and no source lists them."""
    system, row, platform = situation.host.system, toolkit.row, situation.host.platform
    if not system or not row or toolkit.cuda < (10, 2):
        return None
    stem = f"cuda-repo-{system.nvidia_tag}-{toolkit.cuda[0]}-{toolkit.cuda[1]}-local"
    is_deb = system.family in ("debian", "ubuntu")
    ending = f"_{DEB_ARCHITECTURES[platform]}.deb" if is_deb else f".{platform.removeprefix('linux-')}.rpm"
    if toolkit.cuda < (11,):
        return f"{stem}-{row.version}-{row.bundled_driver}{'_' if is_deb else '-'}1.0-1{ending}"
    before_version, before_driver = "_-" if is_deb else "-_"
    driver = f"{before_driver}{row.bundled_driver}" if row.bundled_driver else ""
    return f"{stem}{before_version}{row.version}{driver}-1{ending}"


def _with_installer(entry: ToolkitEntry, toolkit: Toolkit, situation: Situation) -> ToolkitEntry:
    host = situation.host
    row = situation.catalog.installers.get((toolkit.version, host.platform))
    if toolkit.installed or not row or toolkit.source not in ("runfile", "local_installer"):
        return entry
    folder, _slash, name = row.url.rpartition("/")
    if toolkit.source == "runfile" or host.windows:
        return {**entry, "installer": name, "url": row.url, "checksum": row.checksum or None}
    package = local_installer_name(toolkit, situation)
    return {**entry, "installer": package, "url": package and f"{folder}/{package}", "checksum": None}


def exact_version(toolkit: Toolkit) -> str | None:
    return toolkit.version.text if len(toolkit.version) > 2 else None


def toolkit_entry(toolkit: Toolkit, situation: Situation) -> ToolkitEntry:
    row, windows = toolkit.row, situation.host.windows
    entry: ToolkitEntry = {
        "series": toolkit.cuda.text,
        "version": exact_version(toolkit),
        "gcc": spelled(gcc_for(row, situation)) if row and not windows else None,
        "source": toolkit.source,
    }
    if row and windows and (number := msvc_for(row, situation)):
        entry["msvc"] = f"14.{number - 1900}"
    return _with_installer(entry, toolkit, situation)


def installed_entry(toolkit: ToolkitFacts) -> ToolkitEntry:
    return {"series": toolkit["series"], "version": toolkit["version"], "gcc": None, "source": toolkit["source"]}
