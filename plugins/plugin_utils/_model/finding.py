"""Private: the shape of a finding, and of the row that declares each kind."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum, auto
from typing import TYPE_CHECKING, Literal, TypedDict

if TYPE_CHECKING:
    from typing_extensions import Unpack

Severity = Literal["error", "warning", "info"]
Trait = Literal["needs_device", "mendable", "needs_source"]
RUN_SITE = "Run site.yml."


class Finding(TypedDict):
    id: str
    severity: str
    part: str
    message: str
    fix: str
    evidence: str


class Topic(IntEnum):
    """A host's findings are told in this order, and within one topic in that of the table of parts."""

    DEVICES = auto()
    DAMAGED_PACKAGES = auto()
    CORRUPT_FILES = auto()
    SOURCES = auto()
    SETUP = auto()
    TRUST = auto()
    LIBRARIES = auto()


class Traits(TypedDict, total=False):
    needs_device: bool
    mendable: bool
    needs_source: bool


@dataclass(frozen=True)
class FindingKind:
    """
    needs_device   does not count against a host that is proved at level `install`
    mendable       installing the part again mends it
    needs_source   mending it takes the packages or the installer that the part came from
    """

    id: str
    severity: Severity
    part: str
    topic: Topic
    needs_device: bool = False
    mendable: bool = False
    needs_source: bool = False

    def found(self, message: str, fix: str, evidence: str = "", severity: Severity | None = None) -> Finding:
        return Finding(
            id=self.id, severity=severity or self.severity, part=self.part, message=message, fix=fix, evidence=evidence
        )

    def matches(self, finding: Finding) -> bool:
        return (finding.get("id"), finding.get("part")) == (self.id, self.part)


class FindingTable:
    """One part's rows."""

    def __init__(self, part: str) -> None:
        self._part = part
        self.rows: list[FindingKind] = []

    def add(self, topic: Topic, name: str, severity: Severity, part: str = "", **traits: Unpack[Traits]) -> FindingKind:
        self.rows.append(FindingKind(name, severity, part or self._part, topic, **traits))
        return self.rows[-1]

    def has(self, finding: Finding, trait: Trait) -> bool:
        return any(kind.matches(finding) and getattr(kind, trait) for kind in self.rows)

    def topic(self, finding: Finding) -> Topic:
        return next(kind.topic for kind in self.rows if kind.matches(finding))
