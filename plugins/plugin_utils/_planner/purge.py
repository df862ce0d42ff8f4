"""Private: lists, by name, all that a purge would remove from a host."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._host import paths as _paths
from ...module_utils._packages.names import driver_release, is_helper, starts_with, toolkit_series
from .._model.errors import InputError
from .._model.facts import Facts
from .._model.spelling import plain, read_choice, read_flag, read_wish
from .._model.version import leading_version
from .._parts.common.exposures import ldconfig_commands, why_unmanaged
from .._parts.common.settings import ROLES, Settings
from .._parts.common.stack_options import read_names
from .._parts.common.work import managed, step
from .._parts.containers.steps import PACKAGES as CONTAINER_PACKAGES
from .._parts.driver.activation import tell_busy
from .._parts.driver.install import WITH_A_DRIVER, package_versions
from .._parts.driver.package_names import kernels
from .._parts.driver.setup import initramfs_command
from .._parts.environments.kept import kept_notes
from .._parts.toolkit.steps import placeholder, series_packages
from .._solver.candidates import Situation
from .._solver.host import Host
from .windows_purge import windows_purge_plan

PARTS = ("driver", "toolkit", "cudnn", "env", "torch", "container_toolkit")
SPELLINGS = {
    **ROLES,
    "toolkits": "toolkit",
    "cuda": "toolkit",
    "pytorch": "torch",
    "container": "container_toolkit",
    "environment": "env",
}
DRIVER_REMAINS = re.compile(
    r"nvidia-(support|kernel-common|installer-cleanup|prime|driver-selinux|driver-local-repo-.*)"
    r"|glx-(alternative-(nvidia|mesa)|diversions)|update-glx"
    r"|linux-signatures-nvidia-.*|libnvidia-egl-.*|nvlsm"
)
FOLLOWING_THE_NEWEST = re.compile(r"cuda(-toolkit(-\d+)?)?")
SHARED_BY_TOOLKITS = re.compile(r"cuda-toolkit(-\d+)?-config-common")
CUDNN_PACKAGE = re.compile(r"(lib)?cudnn.*")


@dataclass
class Removal:
    """Of one part."""

    part: str
    version: str | None = None
    packages: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    trees: list[str] = field(default_factory=list)
    environments: list[str] = field(default_factory=list)
    toolkit_roots: list[str] = field(default_factory=list)
    commands: list[list[str]] = field(default_factory=list)
    uninstallers: list[str] = field(default_factory=list)
    cudnn: list[str] = field(default_factory=list)
    lines: dict[str, str] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)

    @property
    def listed(self) -> list[str]:
        described = [f"what the runfile placed in {root}" for root in self.uninstallers] + [
            f"the cuDNN in {root}" for root in self.cudnn
        ]
        described += [f"our line in {path}" for path in self.lines] + [" ".join(command) for command in self.commands]
        return [*self.packages, *described, *self.others, *self.environments, *self.trees, *self.paths]


def read_parts(value: Any) -> list[str]:
    """Null or empty means the default, which is all."""
    words = [read_choice(word, "cuda_purge_parts", ("all", *PARTS, *SPELLINGS)) for word in read_names(value)]
    return (
        list(PARTS)
        if "all" in words or not words
        else [part for part in PARTS if part in (SPELLINGS.get(word, word) for word in words)]
    )


def read_series(value: Any, situation: Situation) -> list[str] | None:
    """None for all. A bare major stands for each of its series."""
    typed = read_names(re.sub(r"(?i)cuda\s+", "", value) if isinstance(value, str) else value)
    if not typed or "all" in (plain(word, "cuda_purge_versions") for word in typed):
        return None
    known = [row.version for row in situation.catalog.toolkits]
    try:
        wishes = [read_wish(word, "cuda_toolkit_version", lambda: known) for word in typed]
    except InputError as error:
        raise InputError(str(error).replace("cuda_toolkit_version", "cuda_purge_versions")) from error
    if not all(wish.version for wish in wishes):
        raise InputError(f'cuda_purge_versions is {value!r}, but must be all, or toolkits such as ["11.8", "12.4"].')
    return [wish.version.series.text for wish in wishes if wish.version]


def _is_named(series: str, named: list[str] | None) -> bool:
    return named is None or any(starts_with(series, one) for one in named)


def _ours(host: Host, *paths: str) -> list[str]:
    return [path for path in paths if (managed(host)["files"].get(path) or {}).get("ours")]


def _series_files(host: Host, series: str) -> list[str]:
    return _ours(
        host,
        _paths.ACTIVATE.format(series=series),
        *(f"{folder}/cuda/{series}" for folder in managed(host)["module_folders"]),
    )


def _shell_files(host: Host) -> Removal:
    hooks = {path: _paths.SHELL_HOOK for path, hooked in managed(host)["shell_hooks"].items() if hooked}
    return Removal("env", paths=_ours(host, _paths.PROFILE, _paths.FISH_PROFILE), lines=hooks)


def _distro_additions(host: Host) -> list[str]:
    wrapper = _ours(host, _paths.NVCC_WRAPPER)
    return wrapper and wrapper + [
        path for path in _paths.DISTRO_TOOLKIT_LINKS if path not in managed(host)["absent_links"]
    ]


def _driver(host: Host) -> Removal:
    versions = package_versions(host)
    packages = [
        name
        for name, version in versions.items()
        if driver_release(name, version)
        or is_helper(name)
        or DRIVER_REMAINS.fullmatch(name)
        or WITH_A_DRIVER.fullmatch(name)
    ]
    keys = [path for path in managed(host)["installer_keyrings"] if "nvidia-driver" in path]
    removal = Removal(
        "driver", host.driver and host.driver.version.text, sorted(packages), _ours(host, _paths.MODPROBE) + keys
    )
    removal.paths += [_paths.STATE] * bool(managed(host)["state"])
    removal.trees += [_paths.WAY_BACK] * bool((managed(host)["state"] or {}).get("change"))
    removal.others += ["the runfile's driver, through nvidia-uninstall"] * managed(host)["runfile_driver"]
    return removal


def _removable(host: Host) -> list[Facts]:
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
        removal.cudnn += [root] * any(cudnn["path"] == root and cudnn["managed"] for cudnn in host.facts["cudnn"])
        if toolkit["source"] == "distro":
            removal.packages += [name for name, package in packages.items() if package.get("of_toolkit")]
            removal.paths += [*_distro_additions(host), root]
        else:
            if toolkit["host_compiler"]:
                removal.paths += [f"{root}/{_paths.HOST_COMPILER}/{name}" for name in ("gcc", "g++")]
            removal.paths.append(root)
        removal.toolkit_roots.append(root)
        removal.uninstallers += [root] * (toolkit["source"] == "runfile")
        if toolkit["source"] != "nvidia" and root in (managed(host)["toolkit_alternative"] or "").splitlines():
            removal.commands.append(["update-alternatives", "--remove", "cuda", root])
        if toolkit["default"]:
            shell = _shell_files(host)
            removal.paths, removal.lines = removal.paths + shell.paths, shell.lines
    return removal


def _toolkits(host: Host, named: list[str] | None) -> list[Removal]:
    """One whose nvcc is gone is still known by its packages."""
    packaged = set(filter(None, map(toolkit_series, managed(host)["packages"])))
    exposed = {series for series in packaged if why_unmanaged(host.facts, f"/usr/local/cuda-{series}")}
    present = {one["series"] for one in _removable(host)} | packaged
    leaving = sorted(series for series in present - exposed if _is_named(series, named))
    return [_toolkit(series, host, set(leaving) == present and series == leaving[-1]) for series in leaving]


def _cudnn(host: Host, named: list[str] | None) -> Removal:
    roots = {one["path"] for one in host.facts["toolkits"] if _is_named(one["series"], named)}
    merged = [one["path"] for one in host.facts["cudnn"] if one["managed"] and (named is None or one["path"] in roots)]
    packages = [name for name in managed(host)["packages"] if named is None and CUDNN_PACKAGE.fullmatch(name)]
    return Removal("cudnn", packages=sorted(packages), cudnn=merged)


def _env(host: Host, named: list[str] | None) -> Removal:
    if named is not None:
        return Removal(
            "env",
            paths=[
                path
                for one in host.facts["toolkits"]
                if _is_named(one["series"], named)
                for path in _series_files(host, one["series"])
            ],
        )
    removal = _shell_files(host)
    removal.paths += _distro_additions(host) + _ours(
        host, *(path for path in managed(host)["files"] if path not in _paths.MANAGED_FILES)
    )
    return removal


def _torch(host: Host) -> Removal:
    """Only environments that the collection made."""
    others = [one.get("torch_environment") for one in (host.facts.get("environments") or {}).values()]
    paths = [
        one["path"]
        for one in [host.facts["torch_environment"], *others]
        if one and one["ours"] and not one.get("adopted")
    ]
    return Removal("torch", environments=paths)


def _containers(host: Host) -> Removal:
    found = managed(host)["containers"]
    packages = [
        name
        for name in (*CONTAINER_PACKAGES, "nvidia-docker2", "nvidia-container-runtime")
        if name in managed(host)["packages"]
    ]
    has_runtime = (found["engines"].get("docker") or {}).get("configured")
    paths = (
        _ours(host, _paths.DEVICE_LINKS_RULE)
        + [path for path in found["files"] if re.search(r"nvidia\.(yaml|json|toml)$", path)]
        + [path for path in managed(host)["repository_files"] if "nvidia-container" in path]
    )
    paths += [_paths.CONTAINER_KEYRING] * any(path.endswith(".sources") for path in paths)
    return Removal(
        "container_toolkit",
        packages=packages,
        paths=paths,
        others=[f"the nvidia runtime in {_paths.DOCKER_SETTINGS}"] * bool(has_runtime),
    )


def _sources(host: Host, leaving: set[str]) -> Removal:
    """Ours go with the last package that came from them."""
    staying = {
        name: one for name, one in managed(host)["packages"].items() if name not in leaving and "container" not in name
    }
    paths = (
        []
        if any(one["by_nvidia"] for one in staying.values())
        else [
            path
            for path in managed(host)["repository_files"]
            if re.search(r"gpulab-(nvidia(\.\w+)?|(cuda|nvidia-driver)-.*)$", path)
        ]
    )
    if _paths.APT_NVIDIA in paths and "cuda-keyring" not in staying:
        paths += [path for path in managed(host)["vendor_keyrings"] if path == _paths.CUDA_KEYRING]
    if not any(one.get("of_toolkit") or driver_release(name, one["version"]) for name, one in staying.items()):
        paths += [path for path in managed(host)["repository_files"] if path == _paths.APT_COMPONENTS]
    return Removal("source", paths=paths)


def _removals(host: Host, parts: list[str], named: list[str] | None) -> list[Removal]:
    found = {
        "container_toolkit": [_containers(host)],
        "torch": [_torch(host)],
        "cudnn": [_cudnn(host, named)],
        "env": [_env(host, named)],
        "toolkit": _toolkits(host, named),
        "driver": [] if host.embedded else [_driver(host)],
    }
    removals = [removal for part, listed in found.items() if part in parts for removal in listed]
    if {"driver", "toolkit"} & set(parts):
        removals.append(_sources(host, {name for removal in removals for name in removal.packages}))
    return [removal for removal in removals if removal.listed]


def _tasks(removals: list[Removal], situation: Situation, settings: Settings) -> dict[str, Any]:
    def gathered(name: str) -> list[Any]:
        return [item for removal in removals for item in getattr(removal, name)]

    host, parts = situation.host, {removal.part for removal in removals}
    packages = sorted(set(gathered("packages")))
    staying = next(
        (one for one in host.toolkits if one.details["source"] == "distro" and "nvidia-cuda-toolkit" not in packages),
        None,
    )
    rebuilds = (
        [initramfs_command(host, one["release"]) for one in kernels(host) if one["initramfs"]]
        if "driver" in parts
        else []
    )
    removal = {
        "packages": packages,
        "placeholder": placeholder(staying.version.series, None, situation) if staying and "driver" in parts else None,
        "docker": "container_toolkit" in parts,
        "runfile_toolkits": gathered("uninstallers"),
        "runfile_driver": "driver" in parts,
        "lines": {path: line for removal in removals for path, line in removal.lines.items()},
        "commands": gathered("commands"),
        "trees": gathered("trees"),
        "environments": gathered("environments"),
        "toolkit_roots": gathered("toolkit_roots"),
        "cudnn": sorted(set(gathered("cudnn"))),
        "paths": [*gathered("paths"), posixpath.dirname(_paths.ACTIVATE)] + [_paths.DNF_STREAM] * ("driver" in parts),
        "last_commands": [*ldconfig_commands(host.facts), *rebuilds],
        "lock_wait": settings.stack.lock_wait,
    }
    return {"removal": removal}


def _staying_toolkits(host: Host, parts: list[str], named: list[str] | None) -> list[str]:
    notes = []
    for toolkit in (one for one in host.facts["toolkits"] if _is_named(one["series"], named)):
        if {"toolkit", "cudnn"} & set(parts) and (why := why_unmanaged(host.facts, toolkit["path"])):
            notes.append(f"{toolkit['path']} stays with all that it holds, because {why}.")
        elif "toolkit" in parts and not toolkit["source"]:
            notes.append(f"{toolkit['path']} is from no known source, and stays.")
    return notes


def purge_plan(wishes: Mapping[str, Any], situation: Situation, settings: Settings) -> dict[str, Any]:
    host = situation.host
    for name in ("parts", "versions"):
        if wishes.get(name) in ([], "[]"):
            raise InputError(
                f"cuda_purge_{name} is an empty list, which could mean nothing or everything. Name some, or write all."
            )
    parts, named = read_parts(wishes.get("parts")), read_series(wishes.get("versions"), situation)
    confirmed = read_flag(wishes.get("confirm"), "cuda_purge_confirm")
    if not managed(host):
        return {"purge": True, "reasons": ["The host is only described, so there is nothing to list."]}
    if host.windows:
        return windows_purge_plan(host, parts, lambda series: _is_named(series, named), confirmed)
    if not host.facts["package_manager"]:
        raise InputError(f"{host.os_name} uses none of apt, dnf and zypper, so the roles cannot remove anything there.")
    removals = _removals(host, parts, named)
    jobs = [use for use in host.facts["busy"] if use["kind"] == "gpu_job"]
    held = f"Nothing is removed while the host is busy: {tell_busy(jobs)}." if jobs and removals and confirmed else None
    notes = _staying_toolkits(host, parts, named)
    notes += kept_notes(host.facts, [path for removal in removals for path in removal.environments])
    notes += ["Nothing is removed without cuda_purge_confirm: true."] * bool(removals and not confirmed)
    is_loaded = leading_version((host.facts["driver"] or {}).get("loaded_version"))
    notes += ["The driver stays loaded until the next reboot, which gives the cards back to nouveau."] * bool(
        "driver" in parts and is_loaded and not host.wsl
    )
    return {
        "purge": True,
        "steps": [{**step(removal.part, "remove", removal.version), "removes": removal.listed} for removal in removals],
        "warnings": notes,
        "deferred": held,
        "work": {"cuda_purge": _tasks(removals, situation, settings)} if removals and confirmed and not held else {},
    }
