"""Private: what the roles can install. A what-if may plan anything; a real host is held to these rules."""

from __future__ import annotations

from dataclasses import replace

from .._errors import listing
from .._version import leading_version
from .candidates import Candidate, Driver, Situation, Toolkit, Torch
from .rules import Objection, Objections, Rule
from .spelling import AUTO
from .tools import gcc_for, python_for

FAMILIES = ("debian",)
SOURCES = {"driver": ("distro",), "toolkit": ("distro",), "cudnn": ("archive", "pypi"), "torch": ("pypi", "pytorch")}


def roles_install_it(candidate: Candidate, situation: Situation) -> Objections:
    part, host = type(candidate).__name__.lower(), situation.host
    if candidate.installed:
        return
    if not host.system or host.system.family not in FAMILIES:
        systems = listing(system.name for system in situation.catalog.systems if system.family in FAMILIES)
        yield Objection(f"os {part}", f"the roles install only on {systems}, not on {host.os_name}", topic="system")
    elif candidate.source not in SOURCES[part]:
        yield Objection(f"source {part}", f"the roles install a {part} only from {listing(SOURCES[part], 'or')}")


def module_will_be_accepted(driver: Driver, situation: Situation) -> Objections:
    facts = situation.host.facts
    if not driver.installed and facts.get("secure_boot") and not facts.get("dkms_key_enrolled"):
        message = (
            "Secure Boot would reject the module until DKMS's key is enrolled "
            "(mokutil --import /var/lib/dkms/mok.pub, confirmed at the console)"
        )
        yield Objection("os driver", message)


def nvcc_picks_that_gcc(toolkit: Toolkit, situation: Situation) -> Objections:
    """Debian's nvcc takes the newest gcc that it accepts."""
    wished = situation.wishes.gcc
    if toolkit.source == "distro" and toolkit.row and wished.version:
        unaided = situation._replace(wishes=replace(situation.wishes, gcc=AUTO))
        if (own := gcc_for(toolkit.row, unaided)) != wished.version:
            yield Objection("source toolkit compiler", f"the distribution's {toolkit} is set up for gcc {own}")


def host_has_the_python(torch: Torch, situation: Situation) -> Objections:
    pythons = situation.host.pythons
    python = python_for(torch.row, situation) if torch.row else None
    if torch.installed:
        # Our own environments run on the system's Python, which a release upgrade takes away.
        is_ours = (situation.host.facts.get("torch_environment") or {}).get("ours")
        python = leading_version(torch.installed.details.get("python")) if is_ours else None
    if python and python not in pythons:
        yield Objection("os python torch", f"{torch} would need Python {python}, and the host has {listing(pythons)}")


def environment_is_ours(torch: Torch, situation: Situation) -> Objections:
    environment = situation.host.facts.get("torch_environment")
    if not torch.installed and environment and not environment["ours"]:
        yield Objection("torch", f"{environment['path']} holds someone else's files (choose another torch_path)")


REACH_RULES: dict[str, tuple[Rule, ...]] = {
    "driver": (roles_install_it, module_will_be_accepted),
    "toolkit": (roles_install_it, nvcc_picks_that_gcc),
    "cudnn": (roles_install_it,),
    "torch": (environment_is_ours, roles_install_it, host_has_the_python),
}
