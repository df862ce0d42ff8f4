"""Private: finds variables that were meant to be ours. Ansible would pass over them, and a default would apply."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml

ROLES = Path(__file__).parents[3] / "roles"
# What the playbooks read, and what they leave behind: no role takes these.
OF_THE_PLAYBOOKS = ("gpu_hosts", "gpu_serial", "gpu_max_failures")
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


def our_variables() -> set[str]:
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    specs = [yaml.load(path.read_bytes(), loader) for path in ROLES.glob("*/meta/argument_specs.yml")]
    entries = [entry for spec in specs for entry in spec["argument_specs"].values()]
    return {*OF_THE_PLAYBOOKS, *(name for entry in entries for name in entry.get("options") or ())}


def _meant(name: str, ours: set[str]) -> str | None:
    tidied = name.strip("\ufeff").lower().replace("-", "_")
    near = difflib.get_close_matches(tidied, ours, n=1, cutoff=MIN_LIKENESS)
    return next((meant for meant in [OTHER_NAMES.get(tidied), *near] if meant in ours), None)


def misspelt_variables(names: Iterable[object], among: str = "") -> Iterator[str]:
    """`among` is how the variables that may have been meant start."""
    known = our_variables()
    ours = {name for name in known if name.startswith(among) and not name.startswith("_")}
    for name in sorted({str(name).removeprefix(SURVEY) for name in names} - known - set(LEFT_BEHIND)):
        if not name.startswith(("_", "ansible_")) and not name.endswith("_result") and (meant := _meant(name, ours)):
            yield f"gpulab.cuda does not read the variable {name!r}. Did you mean {meant}?"
