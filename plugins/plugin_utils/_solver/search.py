"""Private: whether some candidate for each slot goes with all the others."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence

from .candidates import Candidate
from .pair_rules import PAIR_RULES, signature
from .problem import Problem, Slot
from .rules import Objection

Domains = Mapping[Slot, Sequence[Candidate]]
Counts = Callable[[Objection], bool]


def distinct(candidates: Sequence[Candidate]) -> list[Candidate]:
    by_signature: dict[Hashable, Candidate] = {}
    for candidate in candidates:
        by_signature.setdefault(signature(candidate), candidate)
    return list(by_signature.values())


def _linked(one: Slot, other: Slot) -> bool:
    return (one.role, other.role) in PAIR_RULES or (other.role, one.role) in PAIR_RULES


class Search:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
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
        slot = min(open_slots, key=lambda slot: (len(open_slots[slot]) > 1, slot.role not in ("driver", "toolkit")))
        rest = {other: candidates for other, candidates in open_slots.items() if other is not slot}
        neighbours = [other for other in chosen if _linked(slot, other)]
        is_leaf = not any(_linked(slot, other) for other in rest)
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
            if _linked(slot, other)
        )
