"""Private: zypper, as a package manager for the transactions."""

import fnmatch
import gzip
import html
import re
import shutil
from typing import Dict, Iterator, List, Mapping, Optional, Sequence, Tuple
from xml.etree import ElementTree

from .._download.route import past_the_cache
from .._host.errors import HostError
from .._host.process import Outcome
from .manager import Change, Request
from .rpm import Rpm

# Reboot needed, restart needed, and a repository was skipped.
HARMLESS = (102, 103, 106)
COMMON, RPM = "{http://linux.duke.edu/metadata/common}", "{http://linux.duke.edu/metadata/rpm}"


def _solvables(text: str) -> List[Dict[str, str]]:
    found = (dict(re.findall(r'([\w-]+)="([^"]*)"', tag)) for tag in re.findall(r"<solvable\s[^>]*>", text))
    return [one for one in found if one.get("type", one.get("kind")) == "package"]


def parse_summary(output: str, installed: Mapping[str, str]) -> List[Change]:
    changes: Dict[str, Change] = {}
    for kind, text in re.findall(
        r"<to-(install|upgrade|downgrade|reinstall|remove|\w+-change-arch)>(.*?)</to-", output, re.S
    ):
        for one in _solvables(text):
            new = None if kind == "remove" else one["edition"].split(":")[-1]
            if new or one["name"] not in changes:
                changes[one["name"]] = Change(one["name"], installed.get(one["name"]), new)
    return list(changes.values())


def _edition(element: ElementTree.Element) -> str:
    return "-".join(filter(None, map(element.get, ("ver", "rel"))))


def _indexed(path: str, packages: Mapping[str, str]) -> Iterator[Tuple[str, Dict[str, str]]]:
    """Those of the packages that a repository's primary.xml.gz has, each with its requirements."""
    with gzip.open(path) as file:
        for package in (one for _event, one in ElementTree.iterparse(file) if one.tag == COMMON + "package"):
            name = package.findtext(COMMON + "name", "")
            if name in packages and packages[name] in map(_edition, package.findall(COMMON + "version")):
                needs = package.findall(f"{COMMON}format/{RPM}requires/{RPM}entry")
                yield name, {one.attrib["name"]: _edition(one) for one in needs if one.get("flags") in ("GE", "EQ")}
            package.clear()


class Zypper(Rpm):
    NAME = "zypper"
    REPOSITORIES = "/etc/zypp/repos.d"
    REPOSITORY_OPTIONS = "type=rpm-md\nautorefresh=1\n"
    PID_FILES = ("/run/zypp.pid",)
    _download_bytes = 0

    def _zypper(self, *arguments: str) -> Outcome:
        self.wait_for_lock()
        options = ["--non-interactive"]
        options += ["--cache-dir", self.store + "/cache"] if self.store else []
        options += ["--no-refresh"] if self.is_offline and "--no-refresh" not in arguments else []
        options += ["--reposd-dir", f"{self.store}/sources"] if self.is_offline else []
        outcome = self.machine.run(["zypper", *options, *arguments], None, {**self._environment, **past_the_cache()})
        return outcome._replace(rc=0) if outcome.rc in HARMLESS else outcome

    def admit_vendor_drivers(self, admitted: Optional[bool]) -> bool:
        """A higher number ranks lower. zypper never changes a package's vendor by itself."""
        return self._set_vendor_option("priority", admitted, "99", "120")

    def refresh(self) -> Optional[str]:
        if self.is_offline:
            return None
        outcome = self._zypper("refresh")
        return outcome.tail() if outcome.rc != 0 else None

    def _search(self, *arguments: str) -> Dict[str, List[str]]:
        found: Dict[str, List[str]] = {}
        for one in _solvables(self._zypper("--no-refresh", "--xmlout", "search", "--details", *arguments).stdout):
            found.setdefault(one["name"], []).append(one["edition"].split(":")[-1])
        return found

    def offered(self, names: Sequence[str], origin: Optional[str] = None) -> Dict[str, List[str]]:
        return self._search("--match-exact", *names)

    def survey(self, globs: Sequence[str], origin: str) -> Dict[str, List[str]]:
        """zypper takes a name with neither ? nor * for a part of the name, brackets and all."""
        found = self._search(*(re.sub(r"\[[^]]+\]", "?", one) for one in globs))
        return {name: found[name] for pattern in globs for name in fnmatch.filter(found, pattern)}

    def download_bytes(self, changes: Sequence[Change], earlier: Mapping[str, Optional[str]]) -> int:
        """zypper tells only the sum."""
        total = self._download_bytes
        specs = {name: version for name, version in earlier.items() if version}
        if specs:
            self.simulate(Request(specs, may_remove=True))
        return max(0, total - self._download_bytes) if specs else total

    def _files(self, packages: Mapping[str, str]) -> List[str]:
        """In zypper's own cache, where the install finds them again."""
        listed = self._zypper(
            "--no-refresh", "--xmlout", "download", *(f"{name}={version}" for name, version in packages.items())
        )
        return [html.unescape(path) for path in re.findall(r'<localfile path="([^"]+)"', listed.stdout)]

    def requirements(self, packages: Mapping[str, str]) -> Dict[str, str]:
        """zypper tells only of a package's newest version. NVIDIA's index spares a plan the toolkit's download."""
        cache = self.store + "/cache" if self.store else "/var/cache/zypp"
        indexed = dict(
            found
            for one in self.repositories()
            if "cuda" in one.get("baseurl", "")
            for path in self.machine.glob(f"{cache}/raw/{one.name}/repodata/*primary.xml.gz")
            for found in _indexed(self.machine.root + path, packages)
        )
        needed = {name: version for needs in indexed.values() for name, version in needs.items()}
        rest = {name: version for name, version in packages.items() if name not in indexed}
        if rest:
            listed = self.must(
                f"read {' '.join(rest)}", "rpm", "--query", "--requires", "--package", *self._files(rest)
            )
            needed.update(re.findall(r"^(\S+) >?= (\S+)$", listed, re.M))
        return needed

    def _in_a_repository(self, spec: str) -> str:
        """To force a version that is installed, zypper may take the installed package itself, and then do nothing."""
        name, _equals, version = spec.partition("=")
        found = _solvables(
            self._zypper("--no-refresh", "--xmlout", "search", "--details", "--match-exact", name).stdout
        )
        titles = (one["repository"] for one in found if one["edition"].split(":")[-1] == version)
        return next((f"{title}:{spec}" for title in titles if title != "(System Packages)"), name)

    def _words(self, request: Request, *options: str) -> List[str]:
        words = ["--no-refresh", "install", *options, "--no-recommends", "--auto-agree-with-licenses"]
        words += ["--force"] if request.reinstall else []
        words += ["--oldpackage", "--force-resolution"] if request.may_remove else []
        specs = [f"{name}={version}" if version else name for name, version in request.install.items()]
        specs = list(map(self._in_a_repository, specs)) if request.reinstall else specs
        return [*words, "--", *specs, *(f"!{name}" for name in request.remove)]

    def _dry_run(self, words: Sequence[str]) -> List[Change]:
        outcome = self._zypper("--xmlout", *words)
        if outcome.rc != 0:
            said = re.findall(r"<(?:message type=\"error\"|description)>(.*?)</", outcome.stdout, re.S)
            names = " ".join(words[words.index("--") + 1 :])
            raise HostError(
                f"zypper cannot resolve {names}. No package was changed.\n"
                f"{html.unescape(' '.join(said)) or outcome.tail()}"
            )
        self._download_bytes = sum(map(int, re.findall(r'<install-summary download-size="(\d+)"', outcome.stdout)))
        return parse_summary(outcome.stdout, self.installed())

    def simulate(self, request: Request) -> List[Change]:
        # Otherwise a dry run downloads everything, to look for clashing files.
        return self._dry_run(self._words(request, "--dry-run", "--download-as-needed"))

    def download(self, request: Request) -> Outcome:
        return self._zypper(*self._words(request, "--download-only"))

    def apply(self, request: Request) -> Outcome:
        return self._zypper(*self._words(request))

    def removal(self, names: Sequence[str]) -> List[str]:
        return [change.package for change in self._dry_run(["--no-refresh", "remove", "--dry-run", "--", *names])]

    def remove(self, names: Sequence[str], keep_settings: Sequence[str] = ()) -> Outcome:
        present = sorted(set(names) & set(self.installed()))
        return self._zypper("--no-refresh", "remove", "--", *present) if present else Outcome(0, "", "")

    def set_holds(self, names: Sequence[str], held: bool) -> None:
        outcome = self._zypper("addlock" if held else "removelock", *names) if names else Outcome(0, "", "")
        if outcome.rc != 0:
            raise HostError(f"Could not change zypper's locks:\n{outcome.tail()}")

    def save_package(self, name: str, version: str, folder: str) -> None:
        for path in self._files({name: version}):
            shutil.copy(path, folder)
