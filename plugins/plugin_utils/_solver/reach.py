"""Private: what the roles can install. A what-if may plan anything; a real host is held to these rules."""

from __future__ import annotations

from dataclasses import replace

from .._errors import listing
from .candidates import Candidate, Driver, Situation, Toolkit
from .library_reach import LIBRARY_RULES, LIBRARY_SOURCES
from .rules import Objection, Objections, Rule
from .spelling import AUTO
from .tools import gcc_for

FAMILIES = ("debian",)
SOURCES = {"driver": ("distro",), "toolkit": ("distro",), **LIBRARY_SOURCES}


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


REACH_RULES: dict[str, tuple[Rule, ...]] = {
    "driver": (roles_install_it, module_will_be_accepted),
    "toolkit": (roles_install_it, nvcc_picks_that_gcc),
    **{part: (roles_install_it, *rules) for part, rules in LIBRARY_RULES.items()},
}
