"""Private: the variables that only Windows hosts read."""

from __future__ import annotations

import ntpath
import re
from collections.abc import Mapping
from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from ..._model.arguments import Arguments, Options
from ..._model.errors import InputError
from ..._model.spelling import read_list

LINUX_DEFAULT = "/opt/torch"
SHARED_FOLDERS = r"(windows(\\.*)?|program files( \(x86\))?|programdata|users(\\[^\\]+)?|)"


def read_downloads(options: Options) -> dict[str, str]:
    given = options.get("gpu_windows_downloads") or {}
    if not isinstance(given, Mapping):
        raise InputError(f"gpu_windows_downloads is {given!r}, but must map file names to URLs.")
    for name, url in given.items():
        if not str(url).strip().startswith(("https://", "http://", "file://")):
            raise InputError(
                f"gpu_windows_downloads gives {name} no URL that starts with https://, http:// or file://."
            )
    return {str(name).strip().lower(): str(url).strip() for name, url in given.items()}


def proxy_for(url: str, options: Options) -> str:
    """Windows programs do not read http_proxy and no_proxy, so each download is told."""
    direct = ",".join(map(str, read_list(options.get("gpu_no_proxy"))))
    is_direct = proxy_bypass_environment(urlsplit(url).netloc.rpartition("@")[2], {"no": direct})
    return "" if is_direct else str(options.get("gpu_proxy") or "").strip()


def read_windows_torch_path(value: object) -> str | None:
    """None stands for the default, which depends on where the host has Program Files."""
    typed = str(value or "").strip().strip('"')
    if typed.rstrip("/") in ("", LINUX_DEFAULT) and typed != "/":
        return None
    path = ntpath.normpath(typed)
    found = re.fullmatch(r'[A-Za-z]:\\([^<>:"|?*%;\x00-\x1f]*)', path)
    if not found or re.fullmatch(SHARED_FOLDERS, found.group(1).lower()):
        raise InputError(
            f"torch_path is {value!r}, but on Windows must be the full path of a folder of its own, such as "
            "'D:\\torch'. In YAML, put it in single quotes."
        )
    return path


def without_windows_path(arguments: Arguments) -> Arguments:
    """A Windows host's torch_path is checked here, and reaches its steps through the facts."""
    facts = arguments.get("host")
    if not (isinstance(facts, Mapping) and "windows" in str(facts.get("os")).lower()):
        return arguments
    read_windows_torch_path(arguments.get("torch_path"))
    return {**arguments, "torch_path": None}
