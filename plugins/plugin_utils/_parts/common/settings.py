"""Private: the arguments of cuda_matrix that say how to install, not what."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ....module_utils._host.observed import Run
from ..._model.arguments import Arguments, Options
from ..._model.errors import InputError, did_you_mean, listing
from ..._model.packaging import Requirement
from ..._model.spelling import plain, read_choice
from .requirements import read_torch_packages
from .stack_options import StackOptions, read_stack_options
from .wishes import TypedWishes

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
    options: Options
    stack: StackOptions
    proves_devices: bool
    # Which run this is, what it has already done to the driver, and why it may not go on.
    run: Run
    done: tuple[str, ...]
    held: str | None
    scheduler_jobs: tuple[str, ...]
    # Why no outage may begin now. One that has begun is brought to its end.
    closed_window: str | None = None
    is_under_way: bool = False
    has_bundle: bool = False

    def under_way(self) -> Settings:
        return replace(self, closed_window=None, is_under_way=True)

    def when_idle_has_come(self) -> Settings:
        return replace(self, reboot="when_needed") if self.reboot == "when_idle" else self


def read_torch_path(value: object) -> str:
    path = posixpath.normpath(str(value or "").strip() or DEFAULT_TORCH_PATH)
    if not path.startswith("/") or path.strip("/") in ("", "usr", "usr/local", "opt", "home"):
        raise InputError(
            f"torch_path is {value!r}, but must be the absolute path of a folder of its own, such as /opt/torch."
        )
    return path


def _mirrors(value: object) -> dict[str, str]:
    given = value or {}
    if not isinstance(given, Mapping):
        raise InputError(f"gpu_mirrors is {value!r}, but must map {listing(MIRRORS, 'or')} to a URL.")
    mirrors = {}
    for name, url in given.items():
        if name not in MIRRORS:
            raise InputError(
                f"gpu_mirrors has {name!r}, but knows only {listing(MIRRORS)}.{did_you_mean(str(name), MIRRORS)}"
            )
        if url and not str(url).strip().startswith(("https://", "http://", "file://")):
            raise InputError(f"gpu_mirrors.{name} must be a URL that starts with https://, http:// or file://.")
        if url:
            mirrors[name] = str(url).strip().rstrip("/")
    return mirrors


def read_settings(arguments: Arguments, selected: frozenset[str]) -> Settings:
    for name, value in (arguments.get("unsupported") or {}).items():
        if plain(value, name) not in ("", "none", "false"):
            raise InputError(f"{name} is set, and the roles cannot act on it. Remove it, and set that part up by hand.")
    stack = arguments.get("stack_options") or {}
    stack_options, now = read_stack_options(stack), arguments.get("now")
    return Settings(
        selected=selected,
        reboot=read_choice(arguments.get("reboot"), "gpu_reboot", REBOOT_CHOICES),
        torch_path=read_torch_path(arguments.get("torch_path")),
        torch_packages=read_torch_packages(TypedWishes().under(arguments).torch_packages),
        mirrors=_mirrors(arguments.get("mirrors")),
        options=arguments.get("options") or {},
        stack=stack_options,
        proves_devices=plain(stack.get("gpu_verify_level"), "gpu_verify_level") in ("", "device"),
        run=arguments.get("run") or {},
        done=tuple(arguments.get("done") or ()),
        held=arguments.get("held") or None,
        scheduler_jobs=tuple(arguments.get("scheduler_jobs") or ()),
        closed_window=stack_options.window.why_closed(now) if stack_options.window and now else None,
        has_bundle=bool(stack.get("has_bundle")),
    )
