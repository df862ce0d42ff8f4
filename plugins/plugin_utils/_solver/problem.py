"""Private: what the solver is handed: slots with their candidates, and the judge of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._model.spelling import Wish
from .candidate import Candidate

# The topics of objections that come from a wish start with this.
WISH = "wish"


class Objection(NamedTuple):
    """`parts` is a space-separated list. An objection that rests on unverified data is not `certain`.

    Objections with the same `topic` say the same thing about different candidates.
    """

    parts: str
    message: str
    certain: bool = True
    topic: str = ""


Objections = Iterator[Objection]


@dataclass(eq=False)
class Slot:
    """`role` is the part, or `extra` for a release after the first. A slot that is not required may stay empty.

    `inside` is the role that it is installed into, and that it follows. In a run of only some roles, `foreseen` has
    the candidates that a run of all would take.
    """

    part: str
    role: str
    wish: Wish
    required: bool
    candidates: list[Candidate] = field(default_factory=list)
    inside: str | None = None
    foreseen: list[Candidate] | None = None

    @property
    def managed(self) -> bool:
        return self.wish.word not in ("none", "keep")


Choice = dict[Slot, Candidate]
# Of two candidates, the one with the greater rank is the better.
Rank = tuple[object, ...]


def filling(choice: Choice, role: str) -> Candidate | None:
    return next((candidate for slot, candidate in choice.items() if slot.role == role), None)


class Problem(ABC):
    slots: list[Slot]
    # The pairs of roles that some rule judges, both ways round.
    links: Collection[tuple[str, str]]
    # The roles that narrow the others most, and so are tried first.
    hubs: Collection[str]
    # The parts, in the order in which each gets its best candidate.
    precedence: Sequence[str]
    # All that objections can be about, as a conflict lists them, and as it tries to do without them.
    subjects: Sequence[str]
    drop_order: Sequence[str]
    # The roles that are filled, but not by any of the slots.
    filled_apart: Collection[str] = ()

    @abstractmethod
    def objections(self, slot: Slot, candidate: Candidate) -> Objections: ...

    @abstractmethod
    def pair_objections(self, one: Slot, first: Candidate, other: Slot, second: Candidate) -> Objections: ...

    @abstractmethod
    def doubts(self, slot: Slot, candidate: Candidate) -> list[Objection]:
        """The objections that are not certain, whether or not they bind."""

    @abstractmethod
    def preferences(self, slot: Slot) -> Sequence[Callable[[Candidate], bool]]:
        """What to hold the slot to, as far as possible, before any other slot is ranked. The strongest is first."""

    @abstractmethod
    def rank(self, slot: Slot, candidate: Candidate, choice: Choice) -> Rank: ...

    def allowed(self, slot: Slot) -> list[Candidate]:
        return [candidate for candidate in slot.candidates if next(self.objections(slot, candidate), None) is None]
