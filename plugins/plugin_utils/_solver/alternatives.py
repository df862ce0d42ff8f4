"""Private: the fewest wishes to change, when the given ones clash."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Protocol

from .._model.plan import Alternative
from .conflicts import Clash

MAX_ALTERNATIVES = 3


class Wishing(Protocol):
    def adjustable(self, subjects: Collection[str] | None) -> list[str]:
        """The wishes that were made about these subjects, or about any, the cheapest to change first."""

    def nearest(self, names: Sequence[str]) -> Alternative | None:
        """The values nearest to these wishes that have a solution."""

    def solves(self, alternative: Alternative) -> bool:
        """Tries it as the user would type it, so that none is offered on the strength of a relaxed search alone."""


def _attempts(wishing: Wishing, clashes: Sequence[Clash]) -> list[Alternative]:
    """One wish at a time; failing that, all that clash; failing that, all that were made."""
    given = [wishing.adjustable(clash.parts) for clash in clashes]
    clashing = list(dict.fromkeys(name for names in given for name in names))
    singles = [[name] for name in clashing if all(name in names for names in given)]
    rounds = [singles, [clashing], [wishing.adjustable(None)]] if all(given) else []
    tried: list[set[str]] = []
    for round_ in rounds:
        new = [names for names in round_ if set(names) not in tried]
        tried += map(set, new)
        if found := [attempt for names in new if (attempt := wishing.nearest(names))]:
            return found
    return []


def find_alternatives(wishing: Wishing, clashes: Sequence[Clash]) -> list[Alternative]:
    found: list[Alternative] = []
    for attempt in _attempts(wishing, clashes):
        if attempt not in found and wishing.solves(attempt):
            found.append(attempt)
        if len(found) == MAX_ALTERNATIVES:
            break
    return found
