"""Private: what an action plugin must know of a Windows host."""

from __future__ import annotations

from pathlib import Path

from ansible.plugins.action import ActionBase

from .._model.errors import InputError

KERNEL = Path("/proc/sys/kernel/osrelease")
NO_COLLECTION = (
    "This is a Windows host, and the controller lacks the collection ansible.windows. "
    "Install it with: ansible-galaxy collection install ansible.windows"
)


def is_windows(action: ActionBase) -> bool:
    return bool(getattr(action._connection._shell, "_IS_WINDOWS", False))


def is_under_the_controller(name: str) -> bool:
    """A controller in WSL bears the name of the Windows that it runs on."""
    in_wsl = KERNEL.exists() and "microsoft" in KERNEL.read_text().lower()
    return in_wsl and KERNEL.with_name("hostname").read_text().strip().lower() == name.lower()


def require_windows_collection(action: ActionBase) -> None:
    if not action._shared_loader_obj.module_loader.has_plugin("ansible.windows.win_package"):
        raise InputError(NO_COLLECTION)
