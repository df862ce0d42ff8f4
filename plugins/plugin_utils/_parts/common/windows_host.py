"""Private: the places and records of a Windows host. A described host gets the usual ones."""

from __future__ import annotations

import ntpath
from collections.abc import Mapping
from typing import Any

from ..._solver.candidates import Toolkit
from ..._solver.host import Host

STATE_KEY = r"HKLM:\SOFTWARE\gpulab\format1"
UNINSTALLER = "{B2FE1952-0186-46C3-BAEC-A80AA35AC5B8}_"


def details(host: Host) -> Mapping[str, Any]:
    """Empty for a described host."""
    return host.facts.get("managed") or {}


def folder(host: Host, name: str) -> str:
    usual = {"programs": r"C:\Program Files", "system": r"C:\Windows\System32"}
    return str(details(host).get("folders", usual)[name])


def own_folder(host: Host) -> str:
    """Not under ProgramData, where any user could put a file in an installer's place."""
    return rf"{folder(host, 'programs')}\gpulab"


def toolkit_root(toolkit: Toolkit, host: Host) -> str:
    known = toolkit.installed.details.get("path") if toolkit.installed else None
    return str(
        known
        if known and ntpath.splitdrive(known)[0]
        else rf"{folder(host, 'programs')}\NVIDIA GPU Computing Toolkit\CUDA\v{toolkit.cuda}"
    )


def note(name: str, text: str) -> dict[str, str]:
    """A value that the roles keep in the host's registry."""
    return {"key": STATE_KEY, "name": name, "text": text}


def noted(host: Host, name: str) -> str | None:
    text: str | None = details(host).get("state", {}).get(name)
    return text


def toolkit_uninstallers(series: object, host: Host) -> list[str]:
    """The toolkit's own entry comes first, since it takes most others with it."""
    names = [name for name in details(host).get("uninstallers", ()) if name.endswith(f"_{series}")]
    return sorted(names, key=lambda name: ("_CUDAToolkit_" not in name, name))
