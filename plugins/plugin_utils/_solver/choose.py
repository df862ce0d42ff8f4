"""Private: the best fit. Each preference narrows the choice as far as it can without making it impossible."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from .._model.version import Version
from .candidate import Candidate
from .problem import Choice, Problem, Rank, Slot, filling
from .search import Domains, Search, distinct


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
        outer = [slot for slot in slots if not slot.inside]
        for slot in outer:
            self._follow_whole_run(slot)
        for slot in outer:
            self._keep_installed(slot)
        for slot in self._problem.slots:
            self._narrow(slot)
        for word in ("near", "latest"):
            for slot in outer:
                if slot.wish.word == word:
                    self._settle(slot, self._allowed[slot])
        for slot in sorted(slots, key=lambda slot: self._problem.precedence.index(slot.part)):
            if slot.inside:
                self._keep_installed(slot)
            if not slot.inside or slot.required or self._is_filled(slot.inside):
                self._follow_whole_run(slot)
                self._settle(slot, self._allowed[slot])
        return self._choice

    def _is_filled(self, role: str) -> bool:
        return bool(filling(self._choice, role)) or role in self._problem.filled_apart

    def _keep_installed(self, slot: Slot) -> None:
        if slot.wish.word not in ("latest", "near"):
            self._settle(slot, [candidate for candidate in self._allowed[slot] if candidate.installed], ranked=False)

    def _follow_whole_run(self, slot: Slot) -> None:
        foreseen = [candidate for candidate in slot.foreseen or () if candidate in self._allowed[slot]]
        self._settle(slot, [candidate for candidate in foreseen if candidate.installed], ranked=False)
        self._settle(slot, foreseen)

    def _narrow(self, slot: Slot) -> None:
        if slot in self._choice or slot.wish.word == "near":
            return
        for prefer in self._problem.preferences(slot):
            narrowed = list(filter(prefer, self._allowed[slot]))
            if self._search.solvable({**self._needed, slot: narrowed}):
                self._allowed[slot], self._needed[slot] = narrowed, distinct(narrowed)

    def _settle(self, slot: Slot, candidates: Sequence[Candidate], ranked: bool = True) -> None:
        if slot in self._choice:
            return
        tried: set[Hashable] = set()
        for candidate in (
            sorted(candidates, key=lambda one: self._rank(slot, one), reverse=True) if ranked else candidates
        ):
            if candidate.signature() not in tried:
                tried.add(candidate.signature())
                if self._search.solvable({**self._needed, slot: [candidate]}):
                    self._choice[slot], self._needed[slot] = candidate, [candidate]
                    return

    def _rank(self, slot: Slot, candidate: Candidate) -> Rank:
        # Where a slot may stay empty, a doubt has already excluded the candidate.
        trusted = (not (slot.required and self._problem.doubts(slot, candidate)), candidate.is_verified())
        near = _nearness(candidate.version, slot.wish.version) if slot.wish.word == "near" else ()
        return (trusted, near, self._problem.rank(slot, candidate, self._choice))
