"""Private: what a part gives the planner to observe, diagnose and prove it, on each platform."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum, auto
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from ....module_utils._tasks.observed import Readings
from ..._catalog.tables import Catalog
from ..._model.check import Check
from ..._model.facts import (
    Facts,
    WindowsManaged,
)
from ..._model.finding import Finding, FindingTable
from ..._model.plan import Plan
from ..._model.windows_readings import WindowsReadings
from .host import Host

Watched = Mapping[str, Callable[[Facts], object]]


class Stage(IntEnum):
    """Checks run in this order, and within one stage in that of the table of parts."""

    FOUNDATION = auto()
    LIBRARIES = auto()
    EXTRAS = auto()
    FILES = auto()


class Batch(NamedTuple):
    """`place` keeps together, within a stage, what several parts check of one toolkit."""

    stage: Stage
    checks: Iterable[Check]
    place: int = 0


class Subject(NamedTuple):
    """Without a plan, whatever is installed is checked."""

    host: Host
    facts: Facts
    plan: Plan | None
    catalog: Catalog


class PartFacts(NamedTuple):
    """Each returns the part's own keys."""

    linux: Callable[[Readings, Catalog], Facts] = lambda _readings, _catalog: Facts()
    windows: Callable[[WindowsReadings, Catalog], Facts] = lambda _readings, _catalog: Facts()
    windows_managed: Callable[[WindowsReadings], WindowsManaged] = lambda _readings: WindowsManaged()


class PartFindings(NamedTuple):
    kinds: FindingTable = FindingTable("")
    linux: Callable[[Facts, Readings, Catalog], Iterable[Finding]] = lambda _facts, _readings, _catalog: ()
    windows: Callable[[Facts, WindowsReadings], Iterable[Finding]] = lambda _facts, _readings: ()


class Prover(NamedTuple):
    """`programs` are sent along with the checks. A stored proof lapses when anything in `watched` changes."""

    checks: Callable[[Subject], Iterable[Batch]] = lambda _subject: ()
    programs: Sequence[Path] = ()
    watched: Watched = MappingProxyType({})


class PartChecks(NamedTuple):
    linux: Prover = Prover()
    windows: Prover = Prover()
