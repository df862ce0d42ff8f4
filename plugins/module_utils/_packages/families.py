"""Private: the families of distributions, one row for each package manager."""

import re
from typing import Callable, NamedTuple, Optional, Type

from .._host.errors import HostError
from .._host.machine import Machine
from .._host.system import read_os
from .apt import Apt
from .dnf import Dnf
from .dpkg import read_dpkg_packages
from .manager import LOCK_SECONDS, Manager
from .observed import PackageReadings
from .rpm_database import read_rpm_packages
from .shapes import TransactionOptions
from .zypper import Zypper


class Family(NamedTuple):
    manager: Type[Manager]
    systems: str  # a pattern for the ID or ID_LIKE in os-release
    read_packages: Callable[[Machine, str], PackageReadings]  # is given the running kernel


FAMILIES = (
    Family(Apt, "debian|ubuntu", read_dpkg_packages),
    Family(Zypper, "suse|sles", read_rpm_packages),
    Family(Dnf, "rhel|fedora|centos|amzn", read_rpm_packages),
)


def _family(machine: Machine) -> Optional[Family]:
    system = read_os(machine)
    return next((one for one in FAMILIES if re.search(one.systems, f"{system['id']} {system['like']}")), None)


def package_manager(machine: Machine) -> Optional[str]:
    family = _family(machine)
    return family.manager.NAME if family else None


def read_packages(machine: Machine, kernel: str) -> PackageReadings:
    family = _family(machine)
    return family.read_packages(machine, kernel) if family else read_dpkg_packages(machine, kernel)


def open_manager(machine: Machine, options: TransactionOptions) -> Manager:
    family, wait = _family(machine), options.get("lock_wait")
    if family is None:
        raise HostError("The host's distribution uses none of apt, dnf and zypper.")
    return family.manager(machine, LOCK_SECONDS if wait is None else wait, options.get("environment"))
