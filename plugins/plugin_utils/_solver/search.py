"""Private: whether some candidate for each slot goes with all the others."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence

from .candidate import Candidate
from .problem import Objection, Problem, Slot

Domains = Mapping[Slot, Sequence[Candidate]]
Counts = Callable[[Objection], bool]


def distinct(candidates: Sequence[Candidate]) -> list[Candidate]:
    by_signature: dict[Hashable, Candidate] = {}
    for candidate in candidates:
        by_signature.setdefault(candidate.signature(), candidate)
    return list(by_signature.values())


class Search:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._links = problem, problem.links
        self._judged: dict[tuple[Candidate, Candidate], list[Objection]] = {}

    @property
    def objections_seen(self) -> list[Objection]:
        return [objection for objections in self._judged.values() for objection in objections]

    def between(self, one: Slot, first: Candidate, other: Slot, second: Candidate) -> list[Objection]:
        found = self._judged.get((first, second))
        if found is None:
            found = self._judged[first, second] = list(self._problem.pair_objections(one, first, other, second))
        return found

    def solvable(self, domains: Domains, counts: Counts = bool) -> bool:
        return self._extend({slot: distinct(candidates) for slot, candidates in domains.items()}, {}, counts)

    def _extend(self, open_slots: Domains, chosen: Mapping[Slot, Candidate], counts: Counts) -> bool:
        if not open_slots:
            return True
        if not all(open_slots.values()):
            return False
        slot = min(open_slots, key=lambda slot: (len(open_slots[slot]) > 1, slot.role not in self._problem.hubs))
        rest = {other: candidates for other, candidates in open_slots.items() if other is not slot}
        neighbours = [other for other in chosen if (slot.role, other.role) in self._links]
        is_leaf = not any((slot.role, other.role) in self._links for other in rest)
        for candidate in open_slots[slot]:
            if any(any(map(counts, self.between(slot, candidate, other, chosen[other]))) for other in neighbours):
                continue
            now = {**chosen, slot: candidate}
            if is_leaf:
                return self._extend(rest, now, counts)
            if self._leaves_room(slot, candidate, rest, counts) and self._extend(rest, now, counts):
                return True
        return False

    def _leaves_room(self, slot: Slot, candidate: Candidate, rest: Domains, counts: Counts) -> bool:
        return all(
            any(not any(map(counts, self.between(slot, candidate, other, second))) for second in candidates)
            for other, candidates in rest.items()
            if (slot.role, other.role) in self._links
        )
