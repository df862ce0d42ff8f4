"""Private: the variables that only Windows hosts read."""

from __future__ import annotations

import ntpath
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from ..._catalog.windows import components
from ..._model.arguments import Arguments
from ..._model.errors import InputError, did_you_mean, listing
from ..._model.spelling import plain, read_choice, read_list
from ..._model.version import Version

Options = Mapping[str, Any]
SETS = {"minimal": ("minimal",), "auto": ("minimal", "auto")}
LINUX_DEFAULT = "/opt/torch"
SHARED_FOLDERS = r"(windows(\\.*)?|program files( \(x86\))?|programdata|users(\\[^\\]+)?|)"


def read_build_tools(options: Options) -> str:
    word = plain(options.get("cuda_toolkit_build_tools"), "cuda_toolkit_build_tools")
    word = {"true": "install", "yes": "install", "false": "check", "no": "check"}.get(word, word)
    return read_choice(word, "cuda_toolkit_build_tools", ("check", "install", "ignore"))


def _component_words(options: Options) -> list[str]:
    typed = read_list(options.get("cuda_toolkit_components"), r"[,;\s]+")
    words = [plain(word, "cuda_toolkit_components") for word in typed]
    return [re.sub(r"_\d+\.\d+$", "", word.replace("-", "_")) for word in words if word] or ["auto"]


def names_components(options: Options) -> bool:
    return not set(_component_words(options)) <= SETS.keys()


def read_components(options: Options, cuda: Version) -> list[str]:
    """Never empty and never the driver: given no names, the installer would also install its own, older driver."""
    words = _component_words(options)
    known = [*SETS, *(row.name for row in components())]
    for word in words:
        if word == "display.driver":
            raise InputError("cuda_toolkit_components names the driver. Choose that with nvidia_driver_version.")
        if word not in known:
            hint = did_you_mean(word, known) or f" Known are {listing(known)}."
            raise InputError(f"cuda_toolkit_components has the unknown name {word!r}.{hint}")
    sets = {"minimal", *(name for word in words for name in SETS.get(word, ()))}
    return [row.name for row in components() if row.is_in(cuda) and (row.set in sets or row.name in words)]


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


def read_windows_torch_path(value: Any) -> str | None:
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
