"""Private: the controller's one exception, and the wording that its messages share."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """Something that a user gave cannot be used. The message says what was found, what is needed and what to do."""


def listing(items: Iterable[object], last: str = "and") -> str:
    words = [str(item) for item in items]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def closest(typed: str, valid: Iterable[str]) -> list[str]:
    by_lower = {word.lower(): word for word in valid}
    return [by_lower[word] for word in difflib.get_close_matches(typed.lower(), by_lower, n=3, cutoff=0.6)]


def did_you_mean(typed: str, valid: Iterable[str]) -> str:
    near = closest(typed, valid)
    return f" Did you mean {listing(near, 'or')}?" if near else ""
