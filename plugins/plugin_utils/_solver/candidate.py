"""Private: what the solver asks of anything that can fill a slot."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable
from typing import ClassVar, Protocol

from .._model.spelling import Wish
from .._model.version import Version


class Row(Protocol):
    @property
    def unverified(self) -> tuple[str, ...]:
        """The columns that no source confirms."""


class Candidate(ABC):
    """One release of a part from one source. Each is equal only to itself."""

    __slots__ = ()

    part: ClassVar[str]
    row: Row | None
    version: Version
    source: str | None
    # Whether the source has this release.
    offered: bool
    # What the facts say of it, if the host has it.
    installed: object

    @abstractmethod
    def signature(self) -> Hashable:
        """All that the rules for pairs read, so that the search can judge a whole group by one of them."""

    @abstractmethod
    def as_wish(self) -> str:
        """As a user would ask for it: by branch, series, version or build."""

    @property
    def release(self) -> tuple[int, ...]:
        return self.version[:2]

    @property
    def built_for(self) -> Version | None:
        """The CUDA that it is, or needs."""
        return None

    @property
    def is_prerelease(self) -> bool:
        return False

    def matches(self, wish: Wish) -> bool:
        return wish.accepts(self.version)

    def decisive_columns(self) -> Collection[str]:
        return ("version",)

    def is_verified(self) -> bool:
        """Whether the columns that its choice rests on are sourced."""
        doubted = self.row.unverified if self.row and not self.installed else ()
        return not any(column in doubted for column in self.decisive_columns())
