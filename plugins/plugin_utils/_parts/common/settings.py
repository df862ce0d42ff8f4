"""Private: the arguments of cuda_matrix that say how to install, not what."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..._model.errors import InputError, did_you_mean, listing
from ..._model.packaging import InvalidRequirement, Requirement
from ..._model.spelling import plain, read_choice, read_list
from .stack_options import StackOptions, read_stack_options

ROLES = {
    "nvidia_driver": "driver",
    "cuda_toolkit": "toolkit",
    "cudnn": "cudnn",
    "cuda_env": "env",
    "torch": "torch",
    "container_toolkit": "container_toolkit",
}
MIRRORS = ("nvidia", "pytorch", "pypi", "conda", "nvidia_drivers", "nvidia_container", "docker")
DEFAULT_TORCH_PATH = "/opt/torch"
REBOOT_CHOICES = ("never", "when_idle", "when_needed")


@dataclass(frozen=True)
class Settings:
    selected: frozenset[str]
    reboot: str
    torch_path: str
    torch_packages: tuple[Requirement, ...]
    mirrors: Mapping[str, str]
    # As they were typed. Each part reads those that only it knows.
    options: Mapping[str, Any]
    stack: StackOptions
    proves_devices: bool
    # Which run this is, what it has already done to the driver, and why it may not go on.
    run: Mapping[str, Any]
    done: tuple[str, ...]
    held: str | None
    scheduler_jobs: tuple[str, ...]

    def when_idle_has_come(self) -> Settings:
        return replace(self, reboot="when_needed") if self.reboot == "when_idle" else self


def unselected_parts(arguments: Mapping[str, Any]) -> frozenset[str]:
    """`roles` names the roles that will run; by default all do."""
    if arguments.get("roles") is None:
        return frozenset()
    roles = [read_choice(role, "roles", tuple(ROLES)) for role in read_list(arguments["roles"])]
    return frozenset(part for role, part in ROLES.items() if role not in roles)


def read_torch_path(value: Any) -> str:
    path = posixpath.normpath(str(value or "").strip() or DEFAULT_TORCH_PATH)
    if not path.startswith("/") or path.strip("/") in ("", "usr", "usr/local", "opt", "home"):
        raise InputError(
            f"torch_path is {value!r}, but must be the absolute path of a folder of its own, such as /opt/torch."
        )
    return path


def _requirement(text: Any) -> Requirement:
    try:
        requirement = Requirement(str(text).strip())
    except InvalidRequirement as error:
        raise InputError(f'torch_packages has {text!r}, which is no requirement such as "scipy>=1.11".') from error
    if requirement.name.lower() == "torch":
        raise InputError(f"torch_packages has {text!r}: choose torch itself with torch_version.")
    return requirement


def _mirrors(value: Any) -> dict[str, str]:
    if not isinstance(value or {}, Mapping):
        raise InputError(f"gpu_mirrors is {value!r}, but must map {listing(MIRRORS, 'or')} to a URL.")
    mirrors = {}
    for name, url in (value or {}).items():
        if name not in MIRRORS:
            raise InputError(
                f"gpu_mirrors has {name!r}, but knows only {listing(MIRRORS)}.{did_you_mean(str(name), MIRRORS)}"
            )
        if url and not str(url).strip().startswith(("https://", "http://", "file://")):
            raise InputError(f"gpu_mirrors.{name} must be a URL that starts with https://, http:// or file://.")
        if url:
            mirrors[name] = str(url).strip().rstrip("/")
    return mirrors


def read_settings(arguments: Mapping[str, Any]) -> Settings:
    for name, value in (arguments.get("unsupported") or {}).items():
        if plain(value, name) not in ("", "none", "false"):
            raise InputError(f"{name} is set, and the roles cannot act on it. Remove it, and set that part up by hand.")
    # A comma before a name starts a requirement; one before an operator continues a range.
    packages = read_list(arguments.get("torch_packages"), r",(?=\s*[A-Za-z])(?![^\[]*\])|\n")
    stack = arguments.get("stack_options") or {}
    return Settings(
        selected=frozenset(ROLES.values()) - unselected_parts(arguments),
        reboot=read_choice(arguments.get("reboot"), "gpu_reboot", REBOOT_CHOICES),
        torch_path=read_torch_path(arguments.get("torch_path")),
        torch_packages=tuple(map(_requirement, packages)),
        mirrors=_mirrors(arguments.get("mirrors")),
        options=arguments.get("options") or {},
        stack=read_stack_options(stack),
        proves_devices=plain(stack.get("gpu_verify_level"), "gpu_verify_level") in ("", "device"),
        run=arguments.get("run") or {},
        done=tuple(arguments.get("done") or ()),
        held=arguments.get("held") or None,
        scheduler_jobs=tuple(arguments.get("scheduler_jobs") or ()),
    )
