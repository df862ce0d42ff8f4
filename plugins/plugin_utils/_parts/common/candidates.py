"""Private: what the parts share in listing their candidates. The rules do the refusing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._model.spelling import Wish
from ..._model.version import Version
from ..._solver.candidate import Candidate
from .wishes import is_future

# Marks a row made up for a release newer than the catalog. No rule may refuse with certainty on its columns.
ASSUMED = "assumed"
ONLY_ON_REQUEST = ("local_installer", "package", "conda", "wheelhouse", "build")
SOURCE_ORDER = ("runfile", "distro", "nvidia", "pytorch", "pypi", "archive")
# Both install NVIDIA's own packages, and nothing on the host tells which of them did.
SAME_PACKAGES = {"local_installer": "nvidia"}


def offers(offered: Sequence[str], wished: str) -> Iterator[tuple[str, bool]]:
    """A source that lacks the release still gives a candidate, so that a rule can say so."""
    for source in offered:
        if source == wished or source not in ONLY_ON_REQUEST or offered == ["local_installer"]:
            yield source, True
    if wished not in offered and (wished != "auto" or not offered):
        yield wished, False


def within(number: Version, span: Sequence[Version]) -> bool:
    return bool(span) and not number.precedes(span[0]) and not (len(span) > 1 and number.exceeds(span[1]))


def future_release(wish: Wish, newest: Version) -> Version | None:
    return wish.version if wish.version and is_future(wish.version, newest) else None


def assumed_columns(row: NamedTuple) -> tuple[str, ...]:
    return (ASSUMED, *row._fields)


def source_rank(candidate: Candidate) -> int:
    return SOURCE_ORDER.index(candidate.source) if candidate.source in SOURCE_ORDER else -1


def came_from_elsewhere(candidate: Candidate, source: str) -> bool:
    own = candidate.source
    return own is not None and SAME_PACKAGES.get(own, own) != SAME_PACKAGES.get(source, source)
