"""Private: rpm's database, and what dnf and zypper have in common."""

import configparser
import os
import re
import tempfile
from typing import Any, Dict, List, Optional, Sequence, Set

from . import _paths
from ._download import download_key
from ._machine import Machine
from ._manager import Manager, Repository, natural
from ._openpgp import armoured, read_keys
from ._package_names import CUDNN_LIBRARY, OF_INTEREST, driver_set, toolkit_series
from ._process import Outcome

LOCK_LISTS = ("/etc/dnf/plugins/versionlock.list", "/etc/dnf/versionlock.toml", "/etc/zypp/locks")
LOCKED_NAME = re.compile(r'^(?:name = "(\S+)"|solvable_name: (\S+)|(?:\d+:)?([^#!\s]\S*)-[^-\s]+-[^-\s]+\*)$', re.M)
# Bits of a file's flags: documentation, a ghost, a licence, or marked as optional.
OPTIONAL_FILE = 2 | 8 | 64 | 128


def _query(machine: Machine) -> List[List[str]]:
    """Oldest first, so that of several kernels the newest counts."""
    listed = machine.run(
        ["rpm", "--query", "--all", "--queryformat", r"%{NAME}\t%{VERSION}-%{RELEASE}\t%{VENDOR}\n"], 120
    )
    rows = [line.split("\t") for line in listed.stdout.splitlines() if line.count("\t") == 2]
    return sorted(rows, key=lambda row: natural(row[1]))


def rpm_holds(machine: Machine) -> Set[str]:
    return {"".join(names) for path in LOCK_LISTS for names in LOCKED_NAME.findall(machine.read(path) or "")}


def _damage(machine: Machine, parts: Dict[str, str]) -> List[Dict[str, Any]]:
    form = r"[%{=NAME}\t%{FILESTATES}\t%{FILEFLAGS}\t%{FILENAMES}\n]"
    listed = machine.run(["rpm", "--query", "--queryformat", form, *parts], 120).stdout if parts else ""
    lost: Dict[str, str] = {}
    for name, flags, path in re.findall(r"^(\S+)\t0\t(\d+)\t(.*)$", listed, re.M):
        if not int(flags) & OPTIONAL_FILE and not machine.watch(path):
            lost.setdefault(name, path)
    return [{"package": name, "part": parts[name], "fault": "file", "detail": path} for name, path in lost.items()]


def read_rpm_packages(machine: Machine) -> Dict[str, Any]:
    held = rpm_holds(machine)
    packages: Dict[str, Dict[str, Any]] = {
        name: {"version": version, "by_nvidia": "nvidia" in vendor.lower(), "held": name in held}
        for name, version, vendor in _query(machine)
        if OF_INTEREST.fullmatch(name) or toolkit_series(name)
    }
    parts = dict.fromkeys(driver_set({name: one["version"] for name, one in packages.items()}), "driver")
    parts.update((name, "toolkit") for name in packages if toolkit_series(name))
    parts.update((name, "cudnn") for name in packages if CUDNN_LIBRARY.fullmatch(name))
    return {"packages": packages, "damaged_packages": _damage(machine, parts)}


class Rpm(Manager):
    REPOSITORIES = ""
    REPOSITORY_OPTIONS = ""
    LOCK_FILES = ("/var/lib/rpm/.rpm.lock",)

    def installed(self) -> Dict[str, str]:
        return {name: version for name, version, _vendor in _query(self.machine)}

    def leftover_settings(self) -> Set[str]:
        return set()

    def unfinished(self) -> Set[str]:
        """A killed upgrade leaves both versions in the database."""
        rows = _query(self.machine)
        names = [name for name in driver_set({row[0]: row[1] for row in rows}) if "-kmp-" not in name]
        return {name for name in names if len({row[1] for row in rows if row[0] == name}) > 1}

    def holds(self) -> Set[str]:
        return rpm_holds(self.machine)

    def _has_repository(self, url: str, own_file: str) -> bool:
        for path in set(self.machine.glob(self.REPOSITORIES + "/*.repo")) - {own_file}:
            parser = configparser.RawConfigParser(strict=False)
            try:
                parser.read_string(self.machine.read(path) or "")
            except configparser.Error:
                continue
            for section in parser.values():
                place = section.get("baseurl", "").replace("$basearch", os.uname().machine).rstrip("/")
                if place == url.rstrip("/") and section.get("enabled", "1").lower() in ("1", "yes", "true"):
                    return True
        return False

    def add_repository(self, repository: Repository) -> bool:
        name = f"gpulab-{repository['name']}"
        own_file, key_file = f"{self.REPOSITORIES}/{name}.repo", f"/etc/pki/rpm-gpg/{name}"
        if not set(read_keys(self.machine.content(key_file) or b"")) & set(repository["fingerprints"]):
            with tempfile.TemporaryDirectory() as folder:
                self.machine.write(
                    key_file, armoured(download_key(repository["key_url"], repository["fingerprints"], folder))
                )
        self.wait_for_lock()
        self.must(f"import the key of {repository['name']}'s repository", "rpm", "--import", key_file)
        if self._has_repository(repository["url"], own_file):
            return self.machine.remove(own_file)
        # Some vendors sign only their packages, and some only the index.
        checks = "".join(f"{check}={int(check in repository['signed'])}\n" for check in ("gpgcheck", "repo_gpgcheck"))
        kept = "".join(re.findall(r"(?m)^(?:exclude|priority)=.*\n", self.machine.read(own_file) or ""))
        text = f"{_paths.NOTICE}[{name}]\nname={name}\nbaseurl={repository['url']}\nenabled=1\n{checks}gpgkey=file://{key_file}\n"
        return self.machine.write(own_file, text + self.REPOSITORY_OPTIONS + kept)

    def _set_vendor_option(self, option: str, admitted: Optional[bool], if_admitted: str, if_not: str) -> bool:
        path = self.REPOSITORIES + "/gpulab-nvidia.repo"
        text = self.machine.read(path)
        if text is None or (admitted is None and f"\n{option}=" in text):
            return False
        return self.machine.write(
            path, re.sub(rf"(?m)^{option}=.*\n", "", text) + f"{option}={if_admitted if admitted else if_not}\n"
        )

    def add_local_repository(self, path: str) -> str:
        name = self.must(f"read {path}", "rpm", "--query", "--package", "--queryformat", "%{NAME}", path).strip()
        self.wait_for_lock()
        self.must(f"install {path}", "rpm", "--upgrade", "--replacepkgs", "--oldpackage", path)
        for key in re.findall(r"(?m)^/var/.*\.pub$", self.run("rpm", "--query", "--list", name).stdout):
            self.must(f"import {key}", "rpm", "--import", key)
        return name

    def _insisting(self, options: Sequence[str], targets: Sequence[str]) -> Outcome:
        """A script that keeps a package from going may be the very fault that is being undone."""
        outcome = self.run("rpm", *options, *targets)
        if outcome.rc == 0:
            return outcome
        left = sorted(set(targets) & set(self.installed())) if "--erase" in options else targets
        return self.run("rpm", *options, "--nopreun", "--nopostun", *left) if left else Outcome(0, "", "")

    def restore(self, files: Sequence[str], remove: Sequence[str]) -> Outcome:
        self.wait_for_lock()
        outcome = self._insisting(["--erase", "--nodeps", "--allmatches"], remove) if remove else Outcome(0, "", "")
        return self._insisting(["--upgrade", "--force"], files) if files else outcome
