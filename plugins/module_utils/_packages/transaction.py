"""Private: one package transaction: simulated, refused if it does more than was planned, and undone if it fails."""

import contextlib
import os
import re
from typing import Callable, ContextManager, Dict, Iterable, Iterator, List, Mapping, Optional, Sequence, Set, Tuple

from .._download.files import download
from .._host import paths as _paths
from .._host.errors import HostError
from .._host.machine import Machine
from .._host.progress import doing, output_so_far
from .._host.version_order import is_prerelease
from .build_logs import tell_build_logs
from .guard import is_of, refuse_extras, unplanned, unplanned_kernels
from .headway import headway
from .manager import Change, Request
from .managers import open_manager
from .names import driver_release, driver_set, is_helper, starts_with
from .settings_files import restore_settings, save_settings
from .shapes import PACKAGE_WORK, TransactionOptions, TransactionResult

REFRESHED = _paths.CACHE + "/refreshed"
Wanted = Dict[str, Optional[str]]


class Transaction:
    def __init__(self, machine: Machine, options: TransactionOptions) -> None:
        self.manager = open_manager(machine, options)
        self.changed = False
        self.done: List[Change] = []
        self.driver: Optional[str] = options.get("driver")
        self.settings = save_settings(machine)
        self.before = self.manager.installed()
        releases = {name: driver_release(name, version) for name, version in self.before.items()}
        hold = options.get("hold")
        named = {*options.get("remove", ()), *(hold if isinstance(hold, list) else ())}
        moves_a_driver = bool(self.driver or options.get("replace"))
        # Those in this transaction's way. dnf also locks versions of packages that are not installed.
        self.holds = sorted(
            name
            for name in self.manager.holds()
            if name in named or (moves_a_driver and driver_release(name, self.before.get(name, "999.0")))
        )
        self._replaceable = {name for name in releases if releases[name] and options.get("replace")} | set(
            options.get("remove", ())
        )
        self._options = options
        self._machine = machine
        self._leftovers = self.manager.leftover_settings()
        self._added: List[str] = []
        self._trouble: Optional[str] = None

    def add_sources(self) -> None:
        manager, options = self.manager, self._options
        if options.get("components"):
            self.changed |= manager.add_components(options["components"])
        for repository in options.get("repositories", ()):
            self.changed |= manager.add_repository(repository)
        local = options.get("local_repository")
        if local:
            path = download(local["urls"], local["checksum"])
            name = manager.add_local_repository(path)
            self._added += [] if name in self.before else [name]
            self.changed |= name not in self.before
            os.unlink(path)
        self.changed |= manager.admit_vendor_drivers(options.get("vendor_drivers"))

    def refresh(self) -> Optional[str]:
        """Once in a run, and again for a new source."""
        run = self._options.get("run")
        if run and not self.changed and self._machine.read(REFRESHED) == run:
            return None
        with doing("refreshing the package lists"):
            trouble = self.manager.refresh()
        if run:
            self._machine.write(REFRESHED, "" if trouble else run)
        return trouble

    def simulate(self, request: Request) -> List[Change]:
        return self.manager.simulate(request)

    def _add_prerequisites(self) -> None:
        for one in self._options.get("prerequisites", ()):
            offered = {} if one["needs"] in self.before else self.manager.offered([one["needs"], *one["packages"]])
            if one["needs"] in (*self.before, *offered):
                continue
            if not offered:
                raise HostError(f"No repository of the host has {one['needs']}. {one['advice']}")
            self.carry_out(Request(dict.fromkeys(sorted(offered)[:1])))

    def _best_first(self, versions: Iterable[str], start: str = "") -> List[str]:
        """Pre-releases count only where no release matches."""
        matching = [one for one in self.manager.oldest_first(versions)[::-1] if not start or starts_with(one, start)]
        return [one for one in matching if not is_prerelease(one)] or matching

    def _stable(self, versions: Sequence[str]) -> Optional[str]:
        """The manager's own choice heeds the host's pins, so it stands unless it could be a pre-release."""
        return (
            self._best_first(versions)[0] if any(map(is_prerelease, self.manager.oldest_first(versions)[-1:])) else None
        )

    def _not_offered(self, name: str, start: Optional[str], offered: Mapping[str, Sequence[str]]) -> HostError:
        others = self.manager.oldest_first(offered.get(name, ()))[-6:]
        return HostError(
            f"The planned source has no {name} {start or ''}".strip()
            + (f", only {', '.join(others)}" if others else "")
            + ". No package was changed. Ask for another version or source."
        )

    def _anchor_versions(self) -> List[str]:
        anchor = self._options.get("anchor")
        if not (anchor and self.driver):
            return []
        offered = self.manager.offered([anchor], self._options.get("origin"))
        planned = driver_release(anchor, self._options.get("planned", {}).get(anchor, "")) or ""
        release = planned if starts_with(planned, self.driver) else self.driver
        versions = self._best_first(offered.get(anchor, ()), release)
        if not versions:
            raise self._not_offered(anchor, release, offered)
        return versions

    def _settle_driver(self, anchor_version: Optional[str]) -> None:
        if anchor_version:
            self.driver = driver_release(self._options["anchor"], anchor_version)
        if self.driver:
            self.manager.choose_driver(self.driver, self._options.get("origin"))

    def _resolve(self, required: Sequence[str], optional: Sequence[str]) -> Wanted:
        """A name with a space in it is one of rpm's capabilities."""
        specs = {spec: (spec, "") if " " in spec else spec.partition("=")[::2] for spec in [*required, *optional]}
        asked = [name for spec, (name, start) in specs.items() if start or spec in optional]
        offered = self.manager.offered(asked) if asked else {}
        from_origin = (
            self.manager.offered(asked, self._options["origin"])
            if asked and self._options.get("origin") and self.manager.TELLS_ORIGINS
            else offered
        )
        wanted: Wanted = {}
        for spec, (name, start) in specs.items():
            if start == "stable":
                wanted[name] = self._stable(offered.get(name, ()))
                continue
            start, among = (self.driver or "", from_origin) if start == "driver" else (start, offered)
            version = next(iter(self._best_first(among.get(name, ()), start)), None) if start else None
            if version or (not start and (spec in required or name in offered)):
                wanted[name] = version
            elif spec in required:
                raise self._not_offered(name, start, among)
        return wanted

    def _with_components(self, wanted: Wanted) -> Wanted:
        """A toolkit's metapackage asks for its components with >=, which alone would give the newest update."""
        ending = self._options.get("components_of")
        new = {name: version for name, version in wanted.items() if version and ending and name.endswith(ending)}
        while new and ending:
            needed = self.manager.requirements(new)
            specs = [
                f"{name}={start}" for name, start in needed.items() if name.endswith(ending) and name not in wanted
            ]
            new = {name: version for name, version in self._resolve([], specs).items() if version}
            wanted = {**wanted, **new}
        return wanted

    def wanted(self) -> Wanted:
        options = self._options
        return self._with_components(self._resolve(options.get("packages", ()), options.get("optional", ())))

    def _request(self, wanted: Wanted) -> Request:
        remove = [name for name in self._options.get("remove", ()) if name in self.before and name not in wanted]
        return Request(wanted, remove, may_remove=bool(self._replaceable or self._options.get("downgrade")))

    def _fits_the_kernels(self, wanted: Wanted) -> bool:
        request = self._request(wanted)._replace(mend=bool(self._options.get("mend")))
        try:
            return not unplanned_kernels(self.simulate(request), wanted)
        except HostError:
            return False

    def _fitted(self, wanted: Wanted) -> Optional[Wanted]:
        """With each metapackage at a version that brings no kernel, or without it. None where that is not enough."""
        if self._fits_the_kernels(wanted):
            return wanted
        metapackages = [name for name in self._options.get("metapackages", ()) if name in wanted]
        fitted = {name: version for name, version in wanted.items() if name not in metapackages}
        if not (metapackages and self.manager.HAS_KERNEL_METAPACKAGES and self._fits_the_kernels(fitted)):
            return None
        for name in metapackages:
            tries = ({**fitted, name: version} for version in self.manager.versions_up_to_its_choice(name))
            fitted = next(filter(self._fits_the_kernels, tries), fitted)
        return fitted

    def _wanted_for_the_kernels(self, anchor_versions: Sequence[str]) -> Wanted:
        """Where nothing fits the installed kernels it is the newest, whose refusal says why."""
        options, newest = self._options, self.wanted()
        if not (options.get("metapackages") or options.get("prebuilt")):
            return newest
        fitted = self._fitted(newest)
        older = anchor_versions[1:] if fitted is None and options.get("prebuilt") else []
        for version in older:
            self._settle_driver(version)
            with contextlib.suppress(HostError):
                fitted = self._fitted({**self.wanted(), options["anchor"]: version})
            if fitted is not None:
                return fitted
        if older:
            self._settle_driver(anchor_versions[0])
        return newest if fitted is None else fitted

    def _strays(self, changes: Sequence[Change]) -> List[str]:
        """Packages that would end up at another driver's version."""
        after = {**self.before, **{change.package: change.new or "" for change in changes}}
        moved = {change.package for change in changes}
        of_a_driver = {*driver_set(self.before), *driver_set(after)}
        releases = {
            name: driver_release(name, after[name])
            for name in of_a_driver
            if after[name] and (name in moved or name in self._replaceable)
        }
        return sorted(name for name, release in releases.items() if release and not is_of(release, self.driver))

    def _of_another_source(self, changes: Sequence[Change]) -> List[str]:
        """At the same version they are no strays, yet may hold the new source's files under another name."""
        moved = {change.package for change in changes}
        kept = sorted(set(driver_set(self.before)) - moved - set(self._strays(changes)))
        if not (kept and self._options.get("replace") and self.manager.TELLS_ORIGINS):
            return []
        offered = self.manager.offered(kept, self._options.get("origin"))
        return [name for name in kept if self.before[name] not in offered.get(name, ())]

    def _as_planned(self, request: Request, changes: List[Change]) -> Tuple[Request, List[Change]]:
        """A source may have moved on since the plan was made, as during a long rollout."""
        planned = self._options.get("planned", {})
        moved = {name: planned[name] for name, old, new in changes if new and old != new != planned.get(name, new)}
        if not moved:
            return request, changes
        request = request._replace(install={**request.install, **moved})
        try:
            return request, self.simulate(request)
        except HostError as error:
            raise HostError(f"The sources have changed since the plan was made. Run again.\n{error}") from error

    def judged(self, request: Request) -> Tuple[Request, List[Change]]:
        changes = self.simulate(request)
        for _round in range(4 if self.driver or self._options.get("replace") else 0):
            strays = [
                name
                for name in dict.fromkeys([*self._strays(changes), *self._of_another_source(changes)])
                if name not in (*request.install, *request.remove) and not self._is_shared(name)
            ]
            # Each follows the driver if it can: rpm's solvers leave a dependency at any version that will do.
            named = self._resolve([], [f"{name}=driver" for name in strays]) if self.driver else {}
            moved = {change.package for change in changes}
            obsolete = [name for name in strays if name not in (*named, *moved)]
            if not named and not obsolete:
                break
            request = request._replace(install={**request.install, **named}, remove=[*request.remove, *obsolete])
            changes = self.simulate(request)
        request, changes = self._as_planned(request, changes)
        extras = unplanned(changes, self.driver, self._replaceable, self._options.get("forbidden"))
        refuse_extras(self.manager, request, changes, extras)
        return request, changes

    def _is_shared(self, name: str) -> bool:
        return is_helper(name) and self._options.get("origin") == "distro"

    def _doing(self, what: str, changes: Sequence[Change]) -> ContextManager[None]:
        count = sum(1 for change in changes if change.new)
        return doing(f"{what} packages", lambda: headway(self._machine, output_so_far(), count))

    def fetch(self, request: Request) -> Tuple[Request, List[Change]]:
        request, changes = self.judged(request)
        self.manager.require_room(changes)
        with self._doing("downloading", changes):
            outcome = self.manager.download(request) if changes else None
        if outcome and outcome.rc != 0:
            raise HostError(
                f"{self.manager.NAME} could not download the packages, so none was changed:\n{outcome.tail(8)}"
            )
        return request, changes

    def apply(self, request: Request, changes: Sequence[Change]) -> None:
        self._added += [change.package for change in changes if not change.old]
        with self._doing("installing", changes):
            outcome = self.manager.apply(request) if changes or request.mend else None
        self.done += changes
        if outcome and outcome.rc != 0:
            log = tell_build_logs(self._machine, re.findall(r"Consult (\S+make\.log)", outcome.stdout + outcome.stderr))
            raise HostError(f"{self.manager.NAME} failed.{log}\n{self.manager.NAME} ended with:\n{outcome.tail(8)}")

    def carry_out(self, request: Request) -> None:
        self.apply(*self.fetch(request))

    def _to_reinstall(self, wanted: Wanted) -> Wanted:
        """By its name alone, apt and zypper would take the newest. One that moves anyway gets its files by that."""
        damaged = self._options.get("reinstall", ())
        names = [name for name in damaged if wanted.get(name) in (None, self.before.get(name))]
        offered = self.manager.offered(names) if names else {}
        staying = {name: self.before[name] for name in names if self.before.get(name) in offered.get(name, ())}
        releases = {name: driver_release(name, version) for name, version in staying.items()}
        moving = {name for name, one in releases.items() if one and self.driver and not is_of(one, self.driver)}
        return {name: None if name in moving else staying.get(name) for name in names}

    def prepare(self) -> Request:
        """Sets the sources up, mends what is damaged, and returns what is still to be asked for."""
        manager, options = self.manager, self._options
        self.add_sources()
        if not any(map(options.get, PACKAGE_WORK)):
            return Request({})
        self._trouble = self.refresh()
        self._add_prerequisites()
        manager.set_holds(self.holds, False)
        if options.get("streams"):
            manager.choose_stream(options["streams"])
        anchor_versions = self._anchor_versions()
        self._settle_driver(next(iter(anchor_versions), None))
        if options.get("keep"):
            manager.keep(options["keep"])
        placeholder = options.get("placeholder")
        if placeholder:
            self.changed |= manager.install_placeholder(placeholder)
        wanted = self._wanted_for_the_kernels(anchor_versions)
        if options.get("mend"):
            self.carry_out(Request(wanted, mend=True))
        damaged = self._to_reinstall(wanted)
        if damaged:
            self.carry_out(Request(damaged, reinstall=True))
        return self._request(wanted)

    def settle_holds(self) -> None:
        installed, hold, now = self.manager.installed(), self._options.get("hold"), self.manager.holds()
        own_set = set(driver_set(installed))
        wanted: Set[str] = set() if hold is False else set(self.holds)
        wanted |= own_set if hold is True else set(hold or ())
        unwanted = sorted(now & own_set if hold is False else ())
        wanted &= set(installed)
        self.manager.set_holds(sorted(wanted - now), True)
        self.manager.set_holds(unwanted, False)
        self.changed |= bool(wanted - now - set(self.holds) or unwanted)

    def removed_alone(self, names: Sequence[str]) -> bool:
        """Packages that had left their settings behind before keep them."""
        with contextlib.suppress(HostError):
            if set(self.manager.removal(names)) <= set(names):
                return self.manager.remove(names, sorted(self._leftovers)).rc == 0
        return False

    def undo(self) -> str:
        installed = self.manager.installed()
        present = sorted(set(self._added) & set(installed))
        if not present:
            return ""
        if self.removed_alone(present):
            return f"\nThe {len(present)} packages that were added have been removed again."
        # An upgraded package may now depend on an added one. The driver's must still go: they keep nouveau off.
        of_the_driver = [name for name in present if driver_release(name, installed[name])]
        left = (
            sorted(set(present) - set(of_the_driver))
            if of_the_driver and self.removed_alone(of_the_driver)
            else present
        )
        return f"\nThese packages were added and could not be removed again: {' '.join(left)}"

    @contextlib.contextmanager
    def undone_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (HostError, OSError) as error:
            undone = self.undo()
            restore_settings(self._machine, self.settings)
            with contextlib.suppress(HostError):
                self.manager.set_holds(sorted(set(self.holds) - self.manager.holds()), True)
            trouble = f"\nRefreshing the package lists gave:\n{self._trouble}" if self._trouble else ""
            raise HostError(f"{error}{undone}{trouble}") from error

    def result(self) -> TransactionResult:
        return {
            "changed": self.changed or bool(self.done),
            "installed": sorted({one.package for one in self.done if one.new}),
        }


WhenFetched = Callable[[Transaction, Request], None]
