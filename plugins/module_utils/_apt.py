"""Private: one apt transaction: simulated, refused if it does more than was planned, and undone if it fails."""

import os
import re
import tempfile
import time
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence, Set

from . import _paths
from ._apt_sources import components_drop_in
from ._dpkg import DRIVER_SOURCES, Database, source_of, stanzas
from ._errors import HostError
from ._machine import Machine, write_atomically
from ._process import Outcome
from ._read_system import read_os

ENVIRONMENT = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1", "APT_LISTCHANGES_FRONTEND": "none"}
LOCK_SECONDS = 600
APT_GET = ["apt-get", "--yes", "--quiet", "--no-install-recommends", "-o", "Acquire::Retries=3"]
APT_GET += ["-o", f"DPkg::Lock::Timeout={LOCK_SECONDS}", "-o", "APT::Get::AutomaticRemove=false"]
APT_GET += [f"-oDpkg::Options::=--force-{choice}" for choice in ("confdef", "confold", "confmiss")]


class Change(NamedTuple):
    package: str
    old: Optional[str]
    new: Optional[str]


def parse_simulation(output: str) -> List[Change]:
    lines = re.findall(r"^(Inst|Remv|Purg) (\S+)(?: \[([^\]]+)\])?(?: \((\S+))?", output, re.M)
    return [Change(name, old or None, new if verb == "Inst" else None) for verb, name, old, new in lines]


def unplanned(changes: Sequence[Change], sources: Mapping[str, str], driver: Optional[str]) -> List[str]:
    """`driver` is the branch or version whose packages may be added; None allows none."""
    found = []
    for package, old, new in changes:
        if new is None:
            found.append(f"remove {package}")
        elif DRIVER_SOURCES.fullmatch(sources.get(package.split(":")[0], "")):
            if old and old.split("-")[0] != new.split("-")[0]:
                found.append(f"change the installed driver's {package} from {old} to {new}")
            elif not old and not (driver and re.match(re.escape(driver) + r"\D", new)):
                found.append(f"add {package} {new}, which is not of the planned driver ({driver or 'none'})")
    return found


class Apt:
    def __init__(self, machine: Machine, driver: Optional[str]) -> None:
        self._machine = machine
        self._driver = driver

    def _run(self, *command: str) -> Outcome:
        return self._machine.run(command, None, ENVIRONMENT)

    def add_components(self, wanted: Sequence[str]) -> bool:
        text = components_drop_in(self._machine, read_os(self._machine)["codename"] or "", wanted)
        if text == (self._machine.read(_paths.APT_COMPONENTS) or ""):
            return False
        path = self._machine.root + _paths.APT_COMPONENTS
        if text:
            write_atomically(path, text)
        else:
            os.unlink(path)
        return True

    def update(self) -> Optional[str]:
        """Returns what went wrong. Someone else's broken source need not stop us: the simulation decides."""
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            outcome = self._run(*APT_GET, "update")
            if "Could not get lock" not in outcome.stderr or time.monotonic() > deadline:
                return outcome.stderr.strip() or None
            time.sleep(5)

    def install_placeholder(self, name: str, provides: Sequence[str]) -> bool:
        if name in Database(self._machine).packages:
            return False
        with tempfile.TemporaryDirectory() as folder:
            os.chmod(folder, 0o755)
            write_atomically(
                folder + "/package/DEBIAN/control",
                f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: gpulab.cuda\n"
                f"Provides: {', '.join(provides)}\nDescription: keeps CUDA from pulling in another driver\n",
            )
            built = self._run("dpkg-deb", "--build", folder + "/package", folder + "/package.deb")
            outcome = self._run(*APT_GET, "--no-remove", "install", folder + "/package.deb") if built.rc == 0 else built
            # apt does nothing while a dependency is unmet, and this package may be the very one that is missing.
            if outcome.rc != 0 and "Unmet dependencies" in outcome.tail(50):
                outcome = self._run("dpkg", "--install", folder + "/package.deb")
        if outcome.rc != 0:
            raise HostError(f"Could not install the placeholder package {name}:\n{outcome.tail()}")
        return True

    def _simulate(self, *arguments: str) -> List[Change]:
        outcome = self._run(*APT_GET, "--simulate", *arguments)
        if outcome.rc != 0:
            gone = re.search(r"(?:Unable to locate package|Package ')\s*(linux-headers-[^\s']+)", outcome.stderr)
            advice = f"\nThe archive has no {gone.group(1)}: upgrade the kernel, reboot, and run again." if gone else ""
            if not gone and re.search("Unable to locate|no installation candidate", outcome.stderr):
                advice = "\nThe host's apt sources need a Debian mirror with main, contrib and non-free."
            raise HostError(f"apt cannot {' '.join(arguments)}. No package was changed.\n{outcome.tail()}{advice}")
        changes = parse_simulation(outcome.stdout)
        shown = self._run("apt-cache", "show", *(change.package for change in changes)).stdout if changes else ""
        extras = unplanned(changes, {entry["package"]: source_of(entry) for entry in stanzas(shown)}, self._driver)
        if extras:
            raise HostError(
                f"apt would also {'; '.join(extras[:5])}. That was not planned, so no package was changed. "
                f"See it with: apt-get --simulate --no-install-recommends {' '.join(arguments)}"
            )
        return changes

    def _build_log(self, output: str) -> str:
        log = re.search(r"Consult (\S+make\.log)", output)
        lines = (self._machine.read(log.group(1)) or "").splitlines() if log else []
        decisive = [line for line in lines if re.search(r"error\b|\*\*\*", line, re.I)][:6] or lines[-6:]
        return "\nThe module's build log says:\n" + "\n".join(decisive) if lines else ""

    def _undo(self, changes: Sequence[Change], configured: Set[str]) -> str:
        """`configured` packages had left their settings behind before, and keep them."""
        present = Database(self._machine).packages
        added = [change.package for change in changes if not change.old and change.package.split(":")[0] in present]
        if not added:
            return "No package was added."
        removals = parse_simulation(self._run(*APT_GET, "--simulate", "remove", *added).stdout)
        if all(change.package in added for change in removals) and self._run(*APT_GET, "remove", *added).rc == 0:
            self._run("dpkg", "--purge", *(name for name in added if name not in configured))
            return f"The {len(added)} packages that were added have been removed again."
        return f"These packages were added and could not be removed again: {' '.join(added)}"

    def _transact(self, *arguments: str) -> List[Change]:
        changes, configured = self._simulate(*arguments), Database(self._machine).configured
        outcome = self._run(*APT_GET, "--no-remove", *arguments)
        if "dpkg was interrupted" in outcome.stderr:
            self._run("dpkg", "--force-confold", "--configure", "--pending")
            changes = self._simulate(*arguments)
            outcome = self._run(*APT_GET, "--no-remove", *arguments)
        if outcome.rc != 0:
            build_log = self._build_log(outcome.stdout + outcome.stderr)
            raise HostError(
                f"apt failed. {self._undo(changes, configured)}{build_log}\napt ended with:\n{outcome.tail(8)}"
            )
        return changes

    def install(self, packages: Sequence[str], reinstall: Sequence[str], mend: bool) -> List[Change]:
        changes: List[Change] = []
        if mend:
            # All is named: left to itself, apt would fill a gap with the default driver branch.
            named = [*packages, *Database(self._machine).lost_dependencies()]
            changes += self._transact("--fix-broken", "install", *named)
        if reinstall:
            changes += self._transact("install", "--reinstall", *reinstall)
        if packages:
            changes += self._transact("install", *packages)
        return changes


def apply_transaction(machine: Machine, options: Mapping[str, Any]) -> Dict[str, Any]:
    apt = Apt(machine, options["driver"])
    changed = bool(options["components"]) and apt.add_components(options["components"])
    update_trouble = apt.update()
    try:
        if options["placeholder"]:
            changed |= apt.install_placeholder(options["placeholder"]["name"], options["placeholder"]["provides"])
        changes = apt.install(options["packages"], options["reinstall"], options["mend"])
    except HostError as error:
        raise HostError(f"{error}\napt-get update said:\n{update_trouble}" if update_trouble else str(error)) from error
    return {"changed": changed or bool(changes), "installed": sorted({change.package for change in changes})}
