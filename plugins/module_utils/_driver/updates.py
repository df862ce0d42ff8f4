"""Private: raw readings of what is out of date: newer drivers in the package lists, and kernels left without one."""

import os
from typing import Dict, List, Mapping

from .._host.machine import Machine
from .._host.typed import TypedDict
from .._packages.listed import listed_versions
from .._packages.names import MODULE_PACKAGE, driver_release
from .._packages.observed import Package
from .dkms import stale_trees
from .kernels import CORE_MODULE, module_files


class UpdateReadings(TypedDict):
    listed: Dict[str, List[str]]  # the versions of the driver's packages, by source
    asks_for_reboot: bool
    bare_kernels: List[str]
    stale_dkms: List[str]


def read_updates(machine: Machine, packages: Mapping[str, Package]) -> UpdateReadings:
    """A prebuilt module's package has the kernel's version, so there the libraries tell."""
    versioned = sorted(name for name, one in packages.items() if "." in (driver_release(name, one["version"]) or ""))
    names = list(filter(MODULE_PACKAGE.fullmatch, versioned)) or [one for one in versioned if "-utils-" in one][:1]
    listed = [listed_versions(machine, name) for name in names]
    images = [path[len("/boot/vmlinuz-") :] for path in machine.glob("/boot/vmlinuz-[0-9]*") if "rescue" not in path]
    return {
        "listed": {source: [version for one in listed for version in one[source]] for source in ("nvidia", "distro")},
        "asks_for_reboot": machine.exists("/run/reboot-required") or machine.exists("/run/reboot-needed"),
        "bare_kernels": [
            release
            for release in images
            if not any(CORE_MODULE.fullmatch(os.path.basename(path)) for path in module_files(machine, release))
        ],
        "stale_dkms": stale_trees(machine),
    }
