"""Private: what is wrong with a host's packages and their sources."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ....module_utils._packages.names import driver_set, is_helper
from ..._model.errors import listing
from ..._model.facts import Facts
from ..._model.finding import RUN_SITE, Finding, new_finding

RETIRED_KEY = "AE09FE4BBD223A84B2CCFCE3F60F4B3D7FA2AF80"
# Each release keeps these of its own, and old ones stay behind without harm.
SIDE_BY_SIDE = re.compile(
    r"nvidia-firmware-.*|linux-(modules|objects)-nvidia-.*|nvidia-driver-(pinning|local-repo)-.*|.*-kmp-.*|kmod-nvidia-\d.*|.*fabric.*|.*nscq.*"
)
START_AFRESH = "Run purge.yml with cuda_purge_parts=driver, then site.yml."


def _damage(readings: Facts) -> Iterator[Finding]:
    wording = {"state": "is {}", "file": "has lost {}", "dependency": "lacks the package {}"}
    for part in ("driver", "toolkit", "cudnn"):
        faults = [
            fault for fault in readings["damaged_packages"] if fault["part"] == part and fault["fault"] in wording
        ]
        if faults:
            told = "; ".join(
                f"{fault['package']} {wording[fault['fault']].format(fault['detail'])}" for fault in faults[:3]
            )
            yield new_finding(
                "package_damaged",
                "error",
                part,
                f"Of the {part}'s packages, {told}.",
                RUN_SITE,
                f"{len(faults)} faults in all",
            )


def corrupt_files(readings: Facts, part: str) -> list[str]:
    faults = (fault for fault in readings["damaged_packages"] if (fault["part"], fault["fault"]) == (part, "content"))
    return sorted({*readings["binaries"]["corrupt"][part], *(fault["detail"] for fault in faults)})


def _corruption(facts: Facts, readings: Facts) -> Iterator[Finding]:
    fix = "Run site.yml, which reinstalls a package. What came from an installer or a copy, install again that way."
    for part in ("driver", "toolkit", "cudnn", "torch"):
        # An image that was saved from a container has empty files where its host's driver was mounted.
        if (paths := corrupt_files(readings, part)) and (part != "driver" or facts["driver"] or facts["jetson"]):
            message = f"Cut short or overwritten: {listing(paths[:3])}."
            yield new_finding(
                "file_corrupt", "error", part, message, fix, f"{len(paths)} file(s) are no whole ELF file"
            )


def _driver_packages(facts: Facts, readings: Facts) -> Iterator[Finding]:
    packages = readings["packages"]
    own = {
        name: release
        for name, release in driver_set({name: one["version"] for name, one in packages.items()}).items()
        if not is_helper(name) and not SIDE_BY_SIDE.fullmatch(name)
    }
    if own and facts["wsl"]:
        fix = "Run purge.yml with cuda_purge_parts=driver, and restart WSL from Windows."
        yield new_finding(
            "wsl_linux_driver",
            "error",
            "driver",
            "Linux driver packages hide the driver that Windows provides.",
            fix,
            listing(sorted(own)[:4]),
        )
    if own and readings["runfile_driver"]:
        message = "A driver from a runfile and driver packages are both installed, and overwrite each other."
        yield new_finding(
            "runfile_and_packages",
            "error",
            "driver",
            message,
            START_AFRESH,
            f"/usr/bin/nvidia-uninstall, beside {min(own)}",
        )
    # Debian's own branches are made to stand side by side.
    branches = bool(readings["alternatives"].get("nvidia"))
    kinds = {("" if branches else release, packages[name]["by_nvidia"]): name for name, release in sorted(own.items())}
    if len(kinds) > 1:
        told = (
            f"{name} {packages[name]['version']} from {'NVIDIA' if by_nvidia else 'the distribution'}"
            for (_release, by_nvidia), name in kinds.items()
        )
        message = "The driver's packages are from different repositories or versions, so the next upgrade may break it."
        yield new_finding("driver_packages_mixed", "warning", "driver", message, START_AFRESH, listing(told))


def _sources(readings: Facts) -> Iterator[Finding]:
    entries = readings["vendor_entries"]
    for place in sorted({entry["place"] for entry in entries}):
        same = [entry for entry in entries if entry["place"] == place]
        files = listing(sorted({entry["file"] for entry in same}))
        fix = "For this system's CUDA repository, run site.yml. Otherwise remove the faulty entry by hand."
        if len({entry["signed_by"] for entry in same}) > 1:
            message = "apt cannot read its sources: one repository is listed with different keys."
            yield new_finding("repository_signed_by_conflict", "error", "driver", message, fix, f"{place} in {files}")
        elif (
            same[0]["keys"] is not None
            and RETIRED_KEY in same[0]["keys"]
            and not any(key.endswith("3BF863CC") for key in same[0]["keys"])
        ):
            message = (
                "NVIDIA's repository is trusted only with the key that was retired in 2022, so apt-get update fails."
            )
            yield new_finding("repository_key_stale", "warning", "driver", message, fix, f"{place} in {files}")


def _aftermath(readings: Facts) -> Iterator[Finding]:
    if purge := readings["glob_purge"]:
        message = f"A purge by pattern also removed {listing(purge['lost'][:6])}."
        fix = (
            "Install those again before the next reboot, if they are still wanted: /var/log/apt/history.log lists all."
        )
        yield new_finding("purge_removed_too_much", "warning", "driver", message, fix, purge["command"])
    for space in readings["boot_space"]:
        if space["free"] < space["needed"]:
            message = (
                f"{space['path']} is too full for a new initramfs, so a driver or kernel update would stop halfway."
            )
            fix = "Remove old kernels with the package manager, keeping the running one and the newest."
            yield new_finding(
                "boot_full",
                "warning",
                "driver",
                message,
                fix,
                f"{space['free'] >> 20} MB free, {space['needed'] >> 20} MB needed",
            )


def package_findings(facts: Facts, readings: Facts) -> Iterator[Finding]:
    yield from _damage(readings)
    yield from _corruption(facts, readings)
    if facts["gpus"] or facts["wsl"]:
        yield from _driver_packages(facts, readings)
        yield from _sources(readings)
        yield from _aftermath(readings)
