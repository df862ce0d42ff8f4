"""Private: the best fit. Each preference narrows the choice as far as it can without making it impossible."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from .._model.version import Version, leading_version
from .candidates import Candidate, Cudnn, Driver, Toolkit, Torch
from .installable import has_signed_module
from .pair_rules import is_listed_for, is_older, paired_driver, signature
from .problem import Problem, Slot, is_prerelease
from .search import Domains, Search, distinct

Choice = dict[Slot, Candidate]
Rank = tuple[Any, ...]

SOURCE_ORDER = ("runfile", "distro", "nvidia", "pytorch", "pypi", "archive")
# From this branch NVIDIA recommends the open modules wherever the cards allow them.
OPEN_BY_DEFAULT = (560,)


def is_verified(candidate: Candidate) -> bool:
    """Whether the columns that this candidate's choice rests on are sourced."""
    doubted = set(candidate.row.unverified if candidate.row and not candidate.installed else ())
    if isinstance(candidate, Torch):
        return not doubted & {"version", "sass", "sources" if candidate.source == "pypi" else ""}
    if isinstance(candidate, Cudnn):
        return not doubted & {"min_capability", "max_capability", "archive" if candidate.source == "archive" else ""}
    return "version" not in doubted


def _source_rank(candidate: Candidate) -> int:
    return SOURCE_ORDER.index(candidate.source) if candidate.source in SOURCE_ORDER else -1


def _nearness(number: Version, wanted: Version | None) -> Rank:
    for place, (have, want) in enumerate(zip(number, wanted or (), strict=False)):
        if have != want:
            return (place, -abs(have - want), have > want, [part if have < want else -part for part in number[:2]])
    return (9,)


class Chooser:
    def __init__(self, problem: Problem, allowed: Domains | None = None) -> None:
        self._problem = problem
        self._search = Search(problem)
        self._allowed = {slot: list(allowed[slot] if allowed else problem.allowed(slot)) for slot in problem.slots}
        self._needed = {slot: distinct(self._allowed[slot]) for slot in problem.slots if slot.required}
        self._choice: Choice = {}

    def feasible(self) -> bool:
        return self._search.solvable(self._needed)

    def choose(self) -> Choice | None:
        if not self.feasible():
            return None
        slots = [slot for slot in self._problem.slots if slot.required or slot.foreseen != []]
        for slot in slots:
            if slot.part != "cudnn":
                self._follow_whole_run(slot)
        for slot in slots:
            if slot.part != "cudnn":
                self._keep_installed(slot)
        if driver := self._problem.slot("driver"):
            self._narrow_driver(driver)
        for word in ("near", "latest"):
            for slot in slots:
                if slot.wish.word == word and slot.part != "cudnn":
                    self._settle(slot, self._allowed[slot])
        for slot in sorted(slots, key=lambda slot: ("torch", "toolkit", "driver", "cudnn").index(slot.part)):
            if slot.part == "cudnn":
                self._keep_installed(slot)
            if slot.part != "cudnn" or slot.required or self._chosen("toolkit") or self._problem.has_toolkit_apart:
                self._follow_whole_run(slot)
                self._settle(slot, self._allowed[slot])
        return self._choice

    def _chosen(self, role: str) -> Any:
        return next((candidate for slot, candidate in self._choice.items() if slot.role == role), None)

    def _keep_installed(self, slot: Slot) -> None:
        if slot.wish.word not in ("latest", "near"):
            self._settle(slot, [candidate for candidate in self._allowed[slot] if candidate.installed], ranked=False)

    def _follow_whole_run(self, slot: Slot) -> None:
        foreseen = [candidate for candidate in slot.foreseen or () if candidate in self._allowed[slot]]
        self._settle(slot, [candidate for candidate in foreseen if candidate.installed], ranked=False)
        self._settle(slot, foreseen)

    def _narrow_driver(self, slot: Slot) -> None:
        """A driver stays with its source, flavour and loaded branch, and comes packaged and signed, where it can."""
        host = self._problem.situation.host
        has = host.facts.get("driver")
        has = has if isinstance(has, dict) else {}
        loaded = None if slot.wish.demanded else leading_version(has.get("loaded_version"))
        preferences: list[Callable[[Any], bool]] = [
            lambda driver: not self._problem.doubts(slot, driver),
            lambda driver: driver.source == has.get("source"),
            lambda driver: driver.module == has.get("module"),
            lambda driver: driver.source != "runfile",
            lambda driver: bool(host.facts.get("secure_boot")) and has_signed_module(driver, host),
            lambda driver: loaded is not None and driver.version.major == loaded.major,
        ]
        for prefer in preferences if slot not in self._choice and slot.wish.word != "near" else ():
            narrowed = [driver for driver in self._allowed[slot] if prefer(driver)]
            if self._search.solvable({**self._needed, slot: narrowed}):
                self._allowed[slot], self._needed[slot] = narrowed, distinct(narrowed)

    def _settle(self, slot: Slot, candidates: Sequence[Candidate], ranked: bool = True) -> None:
        if slot in self._choice:
            return
        tried: set[Hashable] = set()
        for candidate in (
            sorted(candidates, key=lambda one: self._rank(slot, one), reverse=True) if ranked else candidates
        ):
            if signature(candidate) not in tried:
                tried.add(signature(candidate))
                if self._search.solvable({**self._needed, slot: [candidate]}):
                    self._choice[slot], self._needed[slot] = candidate, [candidate]
                    return

    def _rank(self, slot: Slot, candidate: Candidate) -> Rank:
        # Where a slot may stay empty, a doubt has already excluded the candidate.
        trusted = (not (slot.required and self._problem.doubts(slot, candidate)), is_verified(candidate))
        near = _nearness(candidate.version, slot.wish.version) if slot.wish.word == "near" else ()
        newest = slot.wish.word == "latest"
        if isinstance(candidate, Driver):
            return (trusted, near, *self._driver_rank(candidate, newest))
        if isinstance(candidate, Toolkit):
            fit = () if newest else self._toolkit_fit(candidate)
            return (trusted, near, fit, *self._toolkit_rank(candidate))
        if isinstance(candidate, Torch):
            stays = -1 if newest and is_prerelease(candidate) else bool(candidate.installed)
            return (trusted, near, candidate.version, stays, *self._torch_rank(slot, candidate))
        toolkit = self._chosen("toolkit")
        listed = newest or not toolkit or is_listed_for(candidate, toolkit)
        return (trusted, near, listed, candidate.version[:3], bool(candidate.installed), _source_rank(candidate))

    def _driver_rank(self, driver: Driver, newest: bool) -> Rank:
        row = driver.row
        stable = row.kind != "feature"
        maintained = () if newest else (row.supported and stable, stable)
        is_default_flavour = (driver.module == "open") == (row.branch >= OPEN_BY_DEFAULT)
        is_upgrade = bool(newest and driver.exact and self._upgrades(driver))
        return (maintained, row.branch, is_upgrade, bool(driver.installed), _source_rank(driver), is_default_flavour)

    def _upgrades(self, driver: Driver) -> bool:
        installed = self._problem.situation.host.driver
        return bool(installed and driver.version.exceeds(installed.version))

    def _toolkit_fit(self, toolkit: Toolkit) -> Rank:
        torch, driver, situation = self._chosen("torch"), self._chosen("driver"), self._problem.situation
        cuda = torch.cuda if torch else None
        paired = paired_driver(toolkit.cuda, situation)
        return (
            bool(cuda and cuda.major == toolkit.cuda.major),
            all(card.capability in toolkit.row.targets for card in situation.host.cards) if toolkit.row else True,
            cuda == toolkit.cuda,
            not (driver and paired and is_older(driver, paired, situation)),
        )

    def _toolkit_rank(self, toolkit: Toolkit) -> Rank:
        """Of two releases in a series, an installed one wins unless it is known to be the older."""
        update = toolkit.version[2:] or (999,)
        return (
            toolkit.cuda,
            toolkit.source != "runfile" or bool(toolkit.installed),
            update,
            bool(toolkit.installed),
            _source_rank(toolkit),
        )

    def _torch_rank(self, slot: Slot, torch: Torch) -> Rank:
        toolkit = self._chosen("toolkit")
        wanted = slot.wish.cuda or (toolkit.cuda if toolkit else None) or self._named_toolkit()
        matches = bool(wanted and torch.cuda and wanted.major == torch.cuda.major), wanted == torch.cuda
        return (matches, bool(torch.row and "pypi" in torch.row.sources), torch.cuda or (), _source_rank(torch))

    def _named_toolkit(self) -> Version | None:
        named = self._problem.situation.wishes.toolkits[0].version
        return named.series if named else None
