"""Private: whether some candidate for each slot goes with all the others."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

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

    def _turn(self, slot: Slot, open_slots: Domains) -> tuple[bool, bool, int]:
        """A slot that links others comes before them, or every pair of theirs would be tried against it."""
        has_choice = len(open_slots[slot]) > 1
        if slot.role in self._problem.hubs or not has_choice:
            return has_choice, slot.role not in self._problem.hubs, 0
        return True, True, -sum((slot.role, other.role) in self._links for other in open_slots if other is not slot)

    def _extend(self, open_slots: Domains, chosen: Mapping[Slot, Candidate], counts: Counts) -> bool:
        if not open_slots:
            return True
        if not all(open_slots.values()):
            return False
        slot = min(open_slots, key=lambda slot: self._turn(slot, open_slots))
        rest = {other: candidates for other, candidates in open_slots.items() if other is not slot}
        is_leaf = not any((slot.role, other.role) in self._links for other in rest)
        is_narrowed = False
        for candidate in self._fitting(slot, open_slots[slot], chosen, counts):
            now = {**chosen, slot: candidate}
            if is_leaf:
                return self._extend(rest, now, counts)
            if self._leaves_room(slot, candidate, rest, counts) and self._extend(rest, now, counts):
                return True
            # Only now: the first candidate mostly fits, and then most pairs are never judged.
            if not is_narrowed:
                rest, is_narrowed = {one: list(self._fitting(one, rest[one], chosen, counts)) for one in rest}, True
                if not all(rest.values()):
                    return False
        return False

    def _fitting(
        self, slot: Slot, candidates: Sequence[Candidate], chosen: Mapping[Slot, Candidate], counts: Counts
    ) -> Iterator[Candidate]:
        neighbours = [other for other in chosen if (slot.role, other.role) in self._links]
        for candidate in candidates:
            if not any(any(map(counts, self.between(slot, candidate, other, chosen[other]))) for other in neighbours):
                yield candidate

    def _leaves_room(self, slot: Slot, candidate: Candidate, rest: Domains, counts: Counts) -> bool:
        return all(
            any(not any(map(counts, self.between(slot, candidate, other, second))) for second in candidates)
            for other, candidates in rest.items()
            if (slot.role, other.role) in self._links
        )
