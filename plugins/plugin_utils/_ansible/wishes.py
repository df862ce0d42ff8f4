"""Private: declares every variable that a site may set, and gathers a host's as the arguments of cuda_matrix.

A task with a template for each of them would cost more than making the plan.
"""

from __future__ import annotations

from typing import cast

from .._model.arguments import Arguments, PurgeWishes
from .._model.spelling import read_choice
from .._parts.common.stack_options import read_names
from .._parts.common.wishes import VARIABLES
from .._parts.table import ROLES
from .variables import Variables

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
    *("gpu_settings", "gpu_slurm", "dcgm_version", "dcgm_exporter_listen", "nvidia_peermem"),
    *("gpu_environments", "torch_owner", "torch_environments", "torch_wheelhouse", "torch_conda_channels"),
    *("torch_build_sources", "torch_build_environment", "torch_build_wheels"),
    *("cuda_toolkit_components", "cuda_toolkit_build_tools", "gpu_windows_downloads", "gpu_proxy", "gpu_no_proxy"),
)
STACK_OPTIONS = (
    *(f"nvidia_driver_{name}" for name in ("packages", "hold", "fabric_manager", "reload", "options")),
    *(f"container_toolkit_{name}" for name in ("version", "engines", "docker", "users", "restart", "image")),
    *("cuda_toolkit_packages", "gpu_keys", "gpu_checksums", "gpu_package_lock_wait", "gpu_busy_wait"),
    *("gpu_drain", "gpu_drain_timeout", "gpu_before_change_tasks", "gpu_after_change_tasks"),
    *("gpu_when_busy", "gpu_idle_login", "gpu_window", "gpu_keep_draining", "gpu_patch_kernel"),
    *("gpu_verify_level", "gpu_serial", "gpu_max_failures"),
)
PATCHED_ROLES = ("nvidia_driver", "container_toolkit")
PURGE = {name: f"cuda_purge_{name}" for name in ("parts", "versions", "confirm")}
CACHE = {name: f"gpu_cache_{name}" for name in ("address", "port", "listen", "clients", "dir", "size")}
# Actions, tasks and playbooks read these for themselves.
OUTSIDE_THE_PLAN = (
    *(
        "gpu_hosts",
        "gpu_skip_roles",
        "gpu_question",
        "gpu_host_description",
        "gpu_uniform_group",
        "gpu_idle_command",
        "gpu_removed_cards",
    ),
    *("gpu_bundle", "gpu_bundle_gatherer", "gpu_cache", "gpu_verify_user", "gpu_fail_on"),
    *("gpu_drain_from", "gpu_drain_node", "nvidia_driver_reboot_timeout", "gpu_burn_in_minutes"),
    *(f"gpu_report_{name}" for name in ("dir", "prometheus", "publish_dir", "publish_host")),
)
WISHES = frozenset((*ARGUMENTS.values(), *OPTIONS, *STACK_OPTIONS, *PURGE.values(), *CACHE.values(), *OUTSIDE_THE_PLAN))
# These may hold a URL with a login.
URL_VARIABLES = (
    *("gpu_mirrors", "gpu_catalog", "gpu_windows_downloads", "cudnn_archive", "cudnn_by_toolkit"),
    *("gpu_environments", "torch_wheelhouse", "torch_environments", "torch_packages", "torch_conda_channels"),
    *("torch_build_sources", "torch_build_environment"),
)


def _selected_roles(variables: Variables) -> list[str]:
    if not variables.run.get("orchestrated"):
        return list(variables.run.get("alone") or ROLES)
    chosen, skipped = variables.names("ansible_run_tags"), variables.names("ansible_skip_tags")
    skipped += [
        read_choice(one, "gpu_skip_roles", tuple(ROLES)) for one in read_names(variables.read("gpu_skip_roles"))
    ]
    roles = PATCHED_ROLES if variables.run.get("patching") else ROLES
    return [role for role in roles if ("all" in chosen or role in chosen) and role not in skipped]


def read_request(variables: Variables) -> Arguments:
    read, run = variables.read, variables.run
    described = read("gpu_host_description") or ""
    purge = {name: read(variable) for name, variable in PURGE.items()} if run.get("purging") else {}
    return {
        **cast(Arguments, {name: read(variable) for name, variable in ARGUMENTS.items()}),
        "host": described,
        "installable_only": not described,
        "as_found": bool(run.get("as_found")),
        "roles": _selected_roles(variables),
        "options": {name: read(name) for name in OPTIONS},
        "stack_options": {
            **{name: read(name) for name in STACK_OPTIONS},
            "patching": bool(run.get("patching")),
            "has_bundle": bool(str(read("gpu_bundle") or "").strip()),
        },
        "purge": cast(PurgeWishes, purge),
    }
