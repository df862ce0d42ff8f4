"""Private: the places and records of a Windows host. A described host gets the usual ones."""

from __future__ import annotations

from typing import TypedDict

from ..._model.facts import WindowsManaged, windows_managed
from ..._model.plan import RoleWork
from .host import Host

STATE_KEY = r"HKLM:\SOFTWARE\gpulab\format1"
UNINSTALLER = "{B2FE1952-0186-46C3-BAEC-A80AA35AC5B8}_"


class RegistryNote(TypedDict):
    key: str
    name: str
    text: str


class MachinePath(TypedDict):
    key: str
    text: str


class VariableChanges(RoleWork):
    # An empty value removes its variable.
    variables: dict[str, str]
    path: MachinePath | None


def details(host: Host) -> WindowsManaged:
    """Empty for a described host."""
    return windows_managed(host.facts)


def folder(host: Host, name: str) -> str:
    usual = {"programs": r"C:\Program Files", "system": r"C:\Windows\System32"}
    return details(host).get("folders", usual)[name]


def own_folder(host: Host) -> str:
    """Not under ProgramData, where any user could put a file in an installer's place."""
    return rf"{folder(host, 'programs')}\gpulab"


def note(name: str, text: str) -> RegistryNote:
    """A value that the roles keep in the host's registry."""
    return {"key": STATE_KEY, "name": name, "text": text}


def noted(host: Host, name: str) -> str | None:
    return details(host).get("state", {}).get(name)


def why_no_administrator(host: Host) -> str | None:
    account = details(host)["account"]
    if account["elevated"]:
        return None
    return f"{account['name']} has no administrator's rights here. Connect as an administrator."
