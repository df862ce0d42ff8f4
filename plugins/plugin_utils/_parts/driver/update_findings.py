"""Private: what is out of date about a host's driver and kernel."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ....module_utils._tasks.observed import Readings
from ..._catalog.tables import Catalog
from ..._model.errors import listing
from ..._model.facts import DriverFacts, Facts
from ..._model.finding import Finding
from ..._model.version import leading_version, version
from . import finding_kinds as kinds


def _branch(driver: DriverFacts, readings: Readings, catalog: Catalog) -> Iterator[Finding]:
    installed = version(driver["version"])
    if (row := catalog.branch(installed, False)) and not row.supported:
        fix = "Name a supported branch in nvidia_driver_version, if the cards have one, and run site.yml."
        yield kinds.DRIVER_UNSUPPORTED.found(f"NVIDIA no longer fixes branch {row.branch} of the driver.", fix)
    listed = readings["updates"]["listed"].get(driver["source"] or "", ())
    releases = filter(None, (leading_version(one.split(":")[-1]) for one in listed))
    if newest := max((one for one in releases if one.major == installed.major and one > installed), default=None):
        message = f"Driver {installed} is installed, and the package lists have {newest}."
        yield kinds.DRIVER_OUTDATED.found(message, "Run patch.yml.")


def _kernels(readings: Readings) -> Iterator[Finding]:
    running, *coming = used = [kernel["release"] for kernel in readings["kernels"]]
    if (kept := readings["boot_loader"]["kept"]) and "change" not in (readings["state"] or {}):
        message = f"GRUB keeps Linux {kept} as its default, because a newer kernel was not proven."
        fix = "Run patch.yml to try the newest again, or delete the block gpulab.cuda from GRUB's custom.cfg."
        yield kinds.KERNEL_HELD_BACK.found(message, fix)
    elif coming:
        message = f"Linux {coming[0]} is installed, and {running} is running."
        yield kinds.REBOOT_PENDING.found(message, "Run patch.yml, or reboot.")
    elif readings["updates"]["asks_for_reboot"]:
        yield kinds.REBOOT_PENDING.found("An update waits for a reboot.", "Reboot.", "its package said so in /run")
    if bare := [release for release in readings["updates"]["bare_kernels"] if release not in used]:
        message = f"Linux {listing(bare)} can be booted, and the cards would have no driver."
        fix = "Remove that kernel, or install its headers and run: dkms autoinstall -k " + bare[-1]
        yield kinds.KERNEL_WITHOUT_MODULE.found(message, fix)
    if stale := readings["updates"]["stale_dkms"]:
        releases = listing(tree.removeprefix("/var/lib/dkms/") for tree in stale)
        message = f"DKMS lists {releases}, whose source is gone, so it will build no module for the next kernel."
        yield kinds.DKMS_STALE.found(message, f"Run: {shlex.join(['rm', '-r', *stale])}")


def update_findings(facts: Facts, readings: Readings, catalog: Catalog) -> Iterator[Finding]:
    if (driver := facts["driver"]) and driver["on_disk"] and not facts["wsl"]:
        yield from _branch(driver, readings, catalog)
        yield from _kernels(readings)
