"""Private: how an action plugin reaches a Windows host.

The PowerShell modules have names of their own: Ansible would send gpu_facts.ps1 to Linux in place of gpu_facts.py.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .._catalog.tables import Catalog
from .._model.errors import InputError
from .._parts.common.windows_options import read_windows_torch_path
from .._planner.windows_facts import interpret_windows
from .action import Arguments, Result, Variables, plain_data

KERNEL = Path("/proc/sys/kernel/osrelease")
NO_COLLECTION = (
    "This is a Windows host, and the controller lacks the collection ansible.windows. "
    "Install it with: ansible-galaxy collection install ansible.windows"
)


def is_windows(action: Any) -> bool:
    return bool(getattr(action._connection._shell, "_IS_WINDOWS", False))


def _is_under_the_controller(name: str) -> bool:
    """A controller in WSL bears the name of the Windows that it runs on."""
    in_wsl = KERNEL.exists() and "microsoft" in KERNEL.read_text().lower()
    return in_wsl and KERNEL.with_name("hostname").read_text().strip().lower() == name.lower()


def observe_windows(action: Any, arguments: Arguments, variables: Variables, catalog: Catalog) -> Result:
    if not action._shared_loader_obj.module_loader.has_plugin("ansible.windows.win_package"):
        raise InputError(NO_COLLECTION)
    options = {name: arguments.get(name) for name in ("timeout", "idle_command")}
    options["torch_path"] = read_windows_torch_path(arguments.get("torch_path"))
    given = {name: value for name, value in options.items() if value}
    result: Result = action._execute_module("gpulab.cuda.win_gpu_facts", module_args=given, task_vars=variables)
    if result.get("failed"):
        return result
    readings = plain_data(result.pop("readings"))
    facts = {**interpret_windows(readings, catalog), "controller": _is_under_the_controller(readings["system"]["name"])}
    return {**result, "ansible_facts": {**result.get("ansible_facts", {}), "gpu": facts}}
