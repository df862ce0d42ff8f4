"""Private: finds variables that were meant to be ours. Ansible would pass over them, and a default would apply."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator

from .wishes import WISHES

# What the playbooks leave behind.
LEFT_BEHIND = ("gpu", "gpu_report")
SURVEY = "gpu_survey_"
# Below this, a site's own names, such as gpu_count and torch_home, would match.
MIN_LIKENESS = 0.86
# Likely guesses, and the variables of NVIDIA's own driver role.
OTHER_NAMES = {
    "cuda_version": "cuda_toolkit_version",
    "nvidia_version": "nvidia_driver_version",
    "nvidia_driver_branch": "nvidia_driver_version",
    "nvidia_driver_package_version": "nvidia_driver_version",
    "nvidia_driver_rhel_branch": "nvidia_driver_version",
    "nvidia_driver_ubuntu_branch": "nvidia_driver_version",
    "nvidia_driver_ubuntu_install_from_cuda_repo": "nvidia_driver_source",
    "nvidia_driver_module_params": "nvidia_driver_options",
    "nvidia_driver_skip_reboot": "gpu_reboot",
    "nvidia_driver_reboot": "gpu_reboot",
    "purge_parts": "cuda_purge_parts",
    "purge_versions": "cuda_purge_versions",
}


def _meant(name: str, ours: set[str]) -> str | None:
    tidied = name.strip("\ufeff").lower().replace("-", "_")
    near = difflib.get_close_matches(tidied, ours, n=1, cutoff=MIN_LIKENESS)
    return next((meant for meant in [OTHER_NAMES.get(tidied), *near] if meant in ours), None)


def misspelt_variables(names: Iterable[object], among: str = "") -> Iterator[str]:
    """`among` is how the variables that may have been meant start."""
    ours = {name for name in WISHES if name.startswith(among)}
    for name in sorted({str(name).removeprefix(SURVEY) for name in names} - WISHES - set(LEFT_BEHIND)):
        if not name.startswith(("_", "ansible_")) and not name.endswith("_result") and (meant := _meant(name, ours)):
            yield f"gpulab.cuda does not read the variable {name!r}. Did you mean {meant}?"
