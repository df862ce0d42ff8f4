"""Private: what a purge removes of the toolkits and of their shell drop-ins."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ....module_utils._host import paths as _paths
from ....module_utils._packages.names import starts_with, toolkit_series
from ..._model.facts import ToolkitFacts
from ..common.exposures import why_unmanaged
from ..common.host import Host
from ..common.packages import package_versions
from ..common.purge import NoteKind, Purge, PurgeNote, Removal, our_files
from ..common.work import managed
from .steps import series_packages

FOLLOWING_THE_NEWEST = re.compile(r"cuda(-toolkit(-\d+)?)?")
SHARED_BY_TOOLKITS = re.compile(r"cuda-toolkit(-\d+)?-config-common")


def _series_files(host: Host, series: str) -> list[str]:
    return our_files(
        host,
        _paths.ACTIVATE.format(series=series),
        *(f"{folder}/cuda/{series}" for folder in managed(host)["module_folders"]),
    )


def _shell_files(host: Host) -> Removal:
    hooks = {path: _paths.SHELL_HOOK for path, hooked in managed(host)["shell_hooks"].items() if hooked}
    return Removal("env", paths=our_files(host, _paths.PROFILE, _paths.FISH_PROFILE), lines=hooks)


def _distro_additions(host: Host) -> list[str]:
    wrapper = our_files(host, _paths.NVCC_WRAPPER)
    return wrapper and wrapper + [
        path for path in _paths.DISTRO_TOOLKIT_LINKS if path not in managed(host)["absent_links"]
    ]


def _removable(host: Host) -> list[ToolkitFacts]:
    return [one for one in host.facts["toolkits"] if one["source"] and not why_unmanaged(host.facts, one["path"])]


def _toolkit(series: str, host: Host, is_last: bool) -> Removal:
    versions, packages = package_versions(host), managed(host)["packages"]
    removal = Removal("toolkit", series, series_packages(host, series), _series_files(host, series))
    local = re.compile(rf"cuda-repo-.*-{series.replace('.', '-')}-local.*")
    removal.packages += [
        name
        for name, version in versions.items()
        if local.fullmatch(name)
        or (FOLLOWING_THE_NEWEST.fullmatch(name) and starts_with(version, series))
        or (is_last and SHARED_BY_TOOLKITS.fullmatch(name))
        or name == f"cuda-toolkit-{series.replace('.', '-')}-config-common"
    ]
    removal.paths += [path for path in managed(host)["installer_keyrings"] if is_last and "/cuda-" in path]
    for toolkit in (one for one in _removable(host) if one["series"] == series):
        root = toolkit["path"]
        if any(cudnn["path"] == root and cudnn["managed"] for cudnn in host.facts["cudnn"]):
            removal.cudnn.append(root)
        if toolkit["source"] == "distro":
            removal.packages += [name for name, package in packages.items() if package.get("of_toolkit")]
            removal.paths += [*_distro_additions(host), root]
        else:
            if toolkit["host_compiler"]:
                removal.paths += [f"{root}/{_paths.HOST_COMPILER}/{name}" for name in ("gcc", "g++")]
            removal.paths.append(root)
        removal.toolkit_roots.append(root)
        if toolkit["source"] == "runfile":
            removal.runfile_toolkits.append(root)
        if toolkit["source"] != "nvidia" and root in (managed(host)["toolkit_alternative"] or "").splitlines():
            removal.commands.append(["update-alternatives", "--remove", "cuda", root])
        if toolkit["default"]:
            shell = _shell_files(host)
            removal.paths, removal.lines = removal.paths + shell.paths, shell.lines
    return removal


def removals(purge: Purge, _earlier: Sequence[Removal]) -> list[Removal]:
    """One whose nvcc is gone is still known by its packages."""
    host = purge.host
    packaged = set(filter(None, map(toolkit_series, managed(host)["packages"])))
    exposed = {series for series in packaged if why_unmanaged(host.facts, f"/usr/local/cuda-{series}")}
    present = {one["series"] for one in _removable(host)} | packaged
    leaving = sorted(series for series in present - exposed if purge.names(series))
    return [_toolkit(series, host, set(leaving) == present and series == leaving[-1]) for series in leaving]


def shell_removals(purge: Purge, _earlier: Sequence[Removal]) -> list[Removal]:
    host = purge.host
    if purge.series is not None:
        named = [one["series"] for one in host.facts["toolkits"] if purge.names(one["series"])]
        return [Removal("env", paths=[path for series in named for path in _series_files(host, series)])]
    removal = _shell_files(host)
    choosers = [path for path in managed(host)["files"] if path not in _paths.MANAGED_FILES]
    removal.paths += _distro_additions(host) + our_files(host, *choosers)
    return [removal]


def notes(purge: Purge, _removals: Sequence[Removal]) -> Iterator[PurgeNote]:
    for toolkit in (one for one in purge.host.facts["toolkits"] if purge.names(one["series"])):
        if {"toolkit", "cudnn"} & set(purge.parts) and (why := why_unmanaged(purge.host.facts, toolkit["path"])):
            yield PurgeNote(NoteKind.STAYS, f"{toolkit['path']} stays with all that it holds, because {why}.")
        elif "toolkit" in purge.parts and not toolkit["source"]:
            yield PurgeNote(NoteKind.STAYS, f"{toolkit['path']} is from no known source, and stays.")
