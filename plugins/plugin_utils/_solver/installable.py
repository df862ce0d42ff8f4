"""Private: what the roles can install. A what-if may plan anything; a real host is held to these rules."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._host import paths as _paths
from .._model.errors import listing
from .._model.spelling import AUTO
from .._parts.common.exposures import why_unmanaged
from .._parts.common.windows_installable import WINDOWS_RULES
from .candidates import Candidate, Driver, Situation, Toolkit
from .host import Host
from .installable_libraries import LIBRARY_RULES, LIBRARY_SOURCES
from .rules import Objection, Objections, Rule
from .tools import gcc_for

PLATFORMS = ("linux-x86_64", "linux-aarch64")
# Ubuntu 16.04 has no Python 3.6, and Enterprise Linux 7 no dnf.
TOO_OLD = {("ubuntu", "16.04"), ("rhel", "7")}
SUPPORTED = (
    "Ubuntu from 18.04 with Mint and Pop!_OS, Debian from 11, Enterprise Linux from 8, Fedora, Amazon Linux and SUSE"
)
# The kernels that Ubuntu builds signed NVIDIA modules for.
SIGNED_FLAVOURS = ("generic", "lowlatency", "aws", "azure", "gcp", "oracle", "nvidia", "oem")
# SUSE's packages have today's names from this branch.
OLDEST_ON_SUSE = (560,)


def is_supported(host: Host) -> bool:
    system = host.system
    return bool(system and (system.id, system.version.text) not in TOO_OLD and host.platform in PLATFORMS)


def refusal(host: Host) -> str:
    where = host.os_name or "a system with no os-release"
    return f"the roles install on {SUPPORTED}, for x86_64 and Arm, and not on {where} ({host.platform})"


def kernel_flavour(release: str) -> str:
    return release.removesuffix("-64k").rpartition("-")[2]


def has_signed_module(driver: Driver, host: Host) -> bool:
    """Whether the distribution ships this driver's module, signed with a key that Secure Boot already trusts."""
    family = host.system.family if host.system else None
    if family == "ubuntu":
        return driver.source == "distro" and kernel_flavour(str(host.facts.get("kernel", "generic"))) in SIGNED_FLAVOURS
    # SUSE signs the open module of the production branches.
    return family == "suse" and (driver.source, driver.module) == ("nvidia", "open") and driver.row.kind != "feature"


def roles_install_it(candidate: Candidate, situation: Situation) -> Objections:
    part, host = type(candidate).__name__.lower(), situation.host
    if candidate.installed:
        return
    if not is_supported(host):
        yield Objection(f"os {part}", refusal(host), topic="system")
    elif part in LIBRARY_SOURCES and candidate.source not in LIBRARY_SOURCES[part]:
        yield Objection(
            f"source {part}", f"the roles install a {part} only from {listing(LIBRARY_SOURCES[part], 'or')}"
        )


def module_will_be_accepted(driver: Driver, situation: Situation) -> Objections:
    host = situation.host
    if driver.installed or not host.facts.get("secure_boot") or has_signed_module(driver, host):
        return
    if driver.source == "runfile":
        yield Objection("os source driver", "Secure Boot would reject a runfile's module", topic="runfile")
    elif not host.facts.get("dkms_key_enrolled"):
        is_ubuntu = bool(host.system and host.system.family == "ubuntu")
        make = "update-secureboot-policy --new-key" if is_ubuntu else "dkms generate_mok"
        key = "/var/lib/shim-signed/mok/MOK.der" if is_ubuntu else "/var/lib/dkms/mok.pub"
        message = (
            "Secure Boot would reject a module built on the host until DKMS's key is "
            "enrolled (install dkms and mokutil; "
            f"`{make}`; `mokutil --import {key}`; reboot, choose Enroll MOK at the console, and run again)"
        )
        yield Objection("os driver", message)


def source_has_fabric_manager(driver: Driver, situation: Situation) -> Objections:
    host = situation.host
    has_none = driver.source == "runfile" or (
        driver.source == "distro" and host.system and host.system.family == "debian"
    )
    if not driver.installed and host.facts.get("nvswitch") and has_none:
        yield Objection(
            "gpu source driver", f"the host's NVSwitch needs Fabric Manager, which the source {driver.source} lacks"
        )


def names_are_known(driver: Driver, situation: Situation) -> Objections:
    system = situation.host.system
    if driver.installed:
        return
    if driver.source in ("runfile", "local_installer") and driver.exact is None:
        yield Objection(
            "source driver",
            f"a {driver.source} of {driver} needs a full version in nvidia_driver_version",
            topic="version",
        )
    if system and system.family == "suse" and driver.source != "runfile" and driver.row.branch < OLDEST_ON_SUSE:
        yield Objection(
            "os source driver", f"on SUSE the roles install packages from driver {OLDEST_ON_SUSE[0]} on", topic="suse"
        )


def jetpack_owns_it(toolkit: Toolkit, situation: Situation) -> Objections:
    if situation.host.embedded and not toolkit.installed:
        yield Objection("gpu toolkit", "a Jetson's toolkit must match its JetPack (apt install nvidia-jetpack)")


def its_folder_is_roots(toolkit: Toolkit, situation: Situation) -> Objections:
    root = _paths.DISTRO_TOOLKIT if toolkit.source == "distro" else f"/usr/local/cuda-{toolkit.cuda}"
    if not toolkit.installed and (why := why_unmanaged(situation.host.facts, root)):
        yield Objection("toolkit", f"root installs nothing in {root}, because {why}", topic=why)


def nvcc_picks_that_gcc(toolkit: Toolkit, situation: Situation) -> Objections:
    """Debian's nvcc takes the newest gcc that it accepts."""
    wished = situation.wishes.gcc
    if toolkit.source == "distro" and toolkit.row and wished.version:
        unaided = situation._replace(wishes=replace(situation.wishes, gcc=AUTO))
        if (own := gcc_for(toolkit.row, unaided)) != wished.version:
            yield Objection("source toolkit compiler", f"the distribution's {toolkit} is set up for gcc {own}")


REACH_RULES: dict[str, tuple[Rule, ...]] = {
    "driver": (roles_install_it, module_will_be_accepted, source_has_fabric_manager, names_are_known),
    "toolkit": (roles_install_it, jetpack_owns_it, its_folder_is_roots, nvcc_picks_that_gcc),
    **{part: (roles_install_it, *rules) for part, rules in LIBRARY_RULES.items()},
}


def reach_rules(part: str, situation: Situation) -> tuple[Rule, ...]:
    rules = WINDOWS_RULES if situation.host.windows else REACH_RULES
    return rules[part] if situation.installable_only else ()
