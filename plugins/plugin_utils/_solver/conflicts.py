"""Private: why nothing fits, as minimal sets of parts, each told in one sentence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .._model.errors import listing
from .candidate import Candidate
from .problem import WISH, Objection, Problem, Slot
from .search import Counts, Domains, Search

MAX_CONFLICTS = 4


class Clash(NamedTuple):
    parts: list[str]
    wishes: list[str]
    obstacles: list[str]

    def __str__(self) -> str:
        obstacles = ", and ".join(self.obstacles) or "the catalog has no such build for this platform"
        return f"{listing(self.wishes)}, but {obstacles}" if self.wishes else obstacles


def is_wish(objection: Objection) -> bool:
    return objection.topic.startswith(WISH)


class Analysis:
    """Judges every candidate once, then asks which of the objections it takes to leave no solution."""

    def __init__(self, problem: Problem, domains: Domains, settled: Sequence[Slot] = ()) -> None:
        self._problem, self._search = problem, Search(problem)
        self._judged: dict[Slot, list[tuple[Candidate, list[Objection]]]] = {
            slot: [(one, [] if slot in settled else list(problem.objections(slot, one))) for one in candidates]
            for slot, candidates in domains.items()
        }
        self._groups: dict[Slot, dict[frozenset[tuple[str, str]], tuple[list[Objection], list[Candidate]]]] = {}
        for slot, judged in self._judged.items():
            groups = self._groups[slot] = {}
            for candidate, objections in judged:
                kind = frozenset((objection.parts, objection.topic) for objection in objections)
                groups.setdefault(kind, (objections, []))[1].append(candidate)

    def _domains(self, counts: Counts) -> Domains:
        return {
            slot: [one for objections, alike in groups.values() if not any(map(counts, objections)) for one in alike]
            for slot, groups in self._groups.items()
        }

    def _clashes(self, parts: set[str], ignored: set[str]) -> bool:
        counts = self._counts(parts, ignored)
        return not self._search.solvable(self._domains(counts), counts)

    @staticmethod
    def _counts(parts: set[str], ignored: set[str]) -> Counts:
        return lambda objection: objection.topic not in ignored and parts.issuperset(objection.parts.split())

    def _objections(self) -> list[Objection]:
        own = [
            objection
            for groups in self._groups.values()
            for objections, _alike in groups.values()
            for objection in objections
        ]
        return own + self._search.objections_seen

    def _minimal_parts(self, ignored: set[str]) -> set[str]:
        parts = set(self._problem.subjects)
        for part in self._problem.drop_order:
            if self._clashes(parts - {part}, ignored):
                parts.remove(part)
        return parts

    def _minimal_topics(self, parts: set[str], ignored: set[str]) -> list[str]:
        """Pair objections show up only as the search meets them, so the list of topics may grow on the way."""
        dropped = set(ignored)
        # The wishes always stay, so that the sentence speaks of what was asked for.
        wishes = (one for one in reversed(self._objections()) if is_wish(one) and self._counts(parts, dropped)(one))
        needed = list(dict.fromkeys(wish.topic for wish in wishes))
        while True:
            counts = self._counts(parts, dropped)
            untried = (one.topic for one in reversed(self._objections()) if counts(one) and one.topic not in needed)
            topic = next(untried, None)
            if topic is None:
                return needed[::-1]
            if self._clashes(parts, dropped | {topic}):
                dropped.add(topic)
            else:
                needed.append(topic)

    def _telling(self, topic: str, topics: Sequence[str]) -> Objection:
        """The objection to a candidate that nothing else in the clash rules out: the one that the user had in mind."""
        for judged in self._judged.values():
            for _candidate, objections in sorted(judged, key=lambda entry: bool(entry[0].installed)):
                held = [objection for objection in objections if objection.topic in topics]
                if [objection.topic for objection in held] == [topic]:
                    return held[0]
        domains = self._domains(lambda objection: objection.topic in topics)
        pairs = (
            objection
            for one in domains
            for other in domains
            for first in domains[one][:1]
            for second in domains[other]
            for objection in self._search.between(one, first, other, second)
        )
        return next(one for source in (pairs, self._objections()) for one in source if one.topic == topic)

    def clashes(self, most: int = MAX_CONFLICTS) -> list[Clash]:
        found: list[Clash] = []
        ignored: set[str] = set()
        for _clash in range(most):
            if not self._clashes(set(self._problem.subjects), ignored):
                break
            parts = self._minimal_parts(ignored)
            topics = self._minimal_topics(parts, ignored)
            told = [self._telling(topic, topics) for topic in topics]
            if not any(parts.issuperset(clash.parts) for clash in found) and not self._has_slack(parts, ignored):
                wishes = [objection.message for objection in told if is_wish(objection)]
                obstacles = [objection.message for objection in told if not is_wish(objection)]
                found.append(Clash([part for part in self._problem.subjects if part in parts], wishes, obstacles))
            ignored.update(objection.topic for objection in told if not is_wish(objection))
        return found

    def _has_slack(self, parts: set[str], ignored: set[str]) -> bool:
        """A set found with some rules set aside may have a smaller one inside it."""
        return bool(ignored) and any(self._clashes(parts - {part}, set()) for part in parts)


def find_conflicts(problem: Problem) -> list[Clash]:
    return Analysis(problem, {slot: slot.candidates for slot in problem.slots if slot.required}).clashes()
