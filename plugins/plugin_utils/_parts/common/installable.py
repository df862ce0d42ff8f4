"""Private: where the roles can install. A what-if may plan anything; a real host is held to these rules."""

from __future__ import annotations

from ..._model.errors import listing
from ..._solver.candidate import Candidate
from ..._solver.problem import Objection, Objections
from .host import Host
from .rules import Rule
from .situation import Situation

PLATFORMS = ("linux-x86_64", "linux-aarch64")
# Ubuntu 16.04 has no Python 3.6, and Enterprise Linux 7 no dnf.
TOO_OLD = {("ubuntu", "16.04"), ("rhel", "7")}
SUPPORTED = (
    "Ubuntu from 18.04 with Mint and Pop!_OS, Debian from 11, Enterprise Linux from 8, Fedora, Amazon Linux and SUSE"
)
TOO_OLD_WINDOWS = ("7", "8.1", "2012")


def is_supported(host: Host) -> bool:
    system = host.system
    return bool(system and (system.id, system.version.text) not in TOO_OLD and host.platform in PLATFORMS)


def refusal(host: Host) -> str:
    where = host.os_name or "a system with no os-release"
    return f"the roles install on {SUPPORTED}, for x86_64 and Arm, and not on {where} ({host.platform})"


def on_linux(*sources: str) -> Rule[Candidate]:
    """With no sources named, the roles install from any."""

    def roles_install_it(candidate: Candidate, situation: Situation) -> Objections:
        part, host = candidate.part, situation.host
        if candidate.installed:
            return
        if not is_supported(host):
            yield Objection(f"os {part}", refusal(host), topic="system")
        elif sources and candidate.source not in sources:
            yield Objection(f"source {part}", f"the roles install a {part} only from {listing(sources, 'or')}")

    return roles_install_it


def on_windows(*sources: str) -> Rule[Candidate]:
    def roles_install_it(candidate: Candidate, situation: Situation) -> Objections:
        part, host = candidate.part, situation.host
        if candidate.installed:
            return
        if host.facts.get("arch", "x86_64") != "x86_64" or (host.os_name or "").split()[-1] in TOO_OLD_WINDOWS:
            message = "the roles install only on x86_64 Windows from 10 and Server 2016"
            yield Objection(f"os {part}", message, topic="system")
        elif candidate.offered and candidate.source not in sources:
            message = f"on Windows the roles install a {part} only from {listing(sources, 'or')}"
            yield Objection(f"source {part}", message)

    return roles_install_it
