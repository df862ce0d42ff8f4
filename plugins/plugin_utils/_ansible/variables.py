"""Private: gathers a host's wishes from its variables, as the arguments of cuda_matrix.

A task with a template for each of them would cost more than making the plan.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._parts.common.wishes import VARIABLES
from .._parts.table import ROLES
from .action import Arguments

# Gives a variable's value, with its templates filled in, or None.
Reader = Callable[[str], Any]

ARGUMENTS = {
    **VARIABLES,
    **{name: name for name in ("torch_path", "torch_packages", "torch_extensions")},
    **{
        name: f"gpu_{name}"
        for name in ("mirrors", "reboot", "assume_cards", "catalog", "lock_file", "lock_host", "lock_update")
    },
}
OPTIONS = (
    *("cudnn_archive", "cudnn_checksum", "cudnn_by_toolkit"),
    *("torch_owner", "torch_environments", "torch_wheelhouse", "torch_conda_channels"),
    *("torch_build_sources", "torch_build_environment", "torch_build_wheels"),
    *("cuda_toolkit_components", "cuda_toolkit_build_tools", "gpu_windows_downloads", "gpu_proxy", "gpu_no_proxy"),
)
STACK_OPTIONS = (
    *(f"nvidia_driver_{name}" for name in ("packages", "hold", "fabric_manager", "reload", "options")),
    *(f"container_toolkit_{name}" for name in ("version", "engines", "docker", "users", "restart", "image")),
    *("cuda_toolkit_packages", "gpu_keys", "gpu_checksums", "gpu_package_lock_wait", "gpu_busy_wait"),
    *("gpu_drain", "gpu_drain_timeout", "gpu_before_change_tasks", "gpu_after_change_tasks"),
    *("gpu_verify_level", "gpu_serial", "gpu_max_failures"),
)


def _selected_roles(read: Reader) -> list[str]:
    run = read("__gpu_run") or {}
    if not run.get("orchestrated"):
        return list(run.get("alone") or ROLES)
    chosen, skipped = read("ansible_run_tags"), read("ansible_skip_tags")
    return [role for role in ROLES if ("all" in chosen or role in chosen) and role not in skipped]


def read_request(read: Reader) -> Arguments:
    described = read("gpu_host_description") or ""
    run = read("__gpu_run") or {}
    purge = ("parts", "versions", "confirm") if run.get("purging") else ()
    return {
        **{name: read(variable) for name, variable in ARGUMENTS.items()},
        "host": described,
        "installable_only": not described,
        "as_found": bool(run.get("as_found")),
        "roles": _selected_roles(read),
        "options": {name: read(name) for name in OPTIONS},
        "stack_options": {name: read(name) for name in STACK_OPTIONS},
        "purge": {name: read(f"cuda_purge_{name}") for name in purge},
    }
