"""Private: what the fleet looks like as a whole. Every figure keeps its hosts, so that the page can show them."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from ...module_utils._host.version_order import rpm_order
from .._model.finding import Finding
from .._model.record import AgeingCard, HostRecord
from .record import STATUSES
from .summary import PART_COLUMNS, card_counts, findings, installed, planned, severity_rank, summary
from .text import natural

TITLES = {column.key: column.title for column in PART_COLUMNS}

Entry = TypeVar("Entry", Finding, AgeingCard)


@dataclass
class Bar:
    label: str
    count: int = 0
    planned: int = 0
    hosts: list[str] = field(default_factory=list)

    def add(self, host: str, count: int = 0, planned: int = 0) -> None:
        self.count += count
        self.planned += planned
        self.hosts.append(host)


class Deviation(NamedTuple):
    """`usual` is None where no version leads in the group."""

    part: str
    version: str
    usual: str | None


class Difference(NamedTuple):
    group: str
    deviations: tuple[Deviation, ...]
    hosts: list[str]


@dataclass(frozen=True)
class Shared(Generic[Entry]):
    """A finding or an ageing card, as the first of its hosts has it."""

    entry: Entry
    hosts: list[str]


def _bar(bars: dict[str, Bar], label: str) -> Bar:
    return bars.setdefault(label, Bar(label))


def status_bars(records: Sequence[HostRecord]) -> list[Bar]:
    bars: dict[str, Bar] = {}
    for record in records:
        _bar(bars, record["status"]).add(record["host"], 1)
    return [bars[status] for status in STATUSES if status in bars]


def card_bars(records: Sequence[HostRecord]) -> list[Bar]:
    bars: dict[str, Bar] = {}
    for record in records:
        for name, count in card_counts(record).items():
            _bar(bars, name).add(record["host"], count)
    return sorted(bars.values(), key=lambda bar: (-bar.count, natural(bar.label)))


def version_bars(records: Sequence[HostRecord]) -> dict[str, list[Bar]]:
    charts: dict[str, dict[str, Bar]] = {part: {} for part in TITLES}
    for record in records:
        have, new = installed(record), planned(record)
        for part, bars in charts.items():
            for version in have[part]:
                _bar(bars, version).add(record["host"], count=1)
            for version in new[part]:
                _bar(bars, version).add(record["host"], planned=1)
    return {
        TITLES[part]: sorted(bars.values(), key=lambda bar: rpm_order(bar.label), reverse=True)
        for part, bars in charts.items()
        if bars
    }


def _groups(records: Sequence[HostRecord]) -> dict[str, list[str]]:
    """A host that is in no group is compared with those that have the same cards."""
    groups = collections.defaultdict(list)
    for record in records:
        if card_counts(record) and record["status"] != "no_gpu":
            for name in record.get("groups") or [f"hosts with {summary(record)['cards']}"]:
                groups[name].append(record["host"])
    return {name: groups[name] for name in sorted(groups, key=natural)}


def _usual(versions: Iterable[str]) -> str | None:
    (first, count), *others = collections.Counter(versions).most_common(2)
    return None if others and others[0][1] == count else first


def differences(records: Sequence[HostRecord]) -> Iterator[Difference]:
    """Hosts that differ from a group in the same way are told together."""
    have = {
        record["host"]: {
            part: ", ".join(sorted(found, key=rpm_order)) or "none" for part, found in installed(record).items()
        }
        for record in records
    }
    for group, members in _groups(records).items():
        usual = {part: _usual(have[host][part] for host in members) for part in TITLES}
        alike = collections.defaultdict(list)
        for host in members:
            own = have[host].items()
            alike[tuple(Deviation(TITLES[part], it, usual[part]) for part, it in own if it != usual[part])].append(host)
        yield from (Difference(group, deviations, hosts) for deviations, hosts in alike.items() if deviations)


def _shared(entries: Iterator[tuple[str, Entry]], *keys: str) -> list[Shared[Entry]]:
    found: dict[tuple[str, ...], Shared[Entry]] = {}
    for host, entry in entries:
        hosts = found.setdefault(tuple(str(entry.get(key)) for key in keys), Shared(entry, [])).hosts
        if hosts[-1:] != [host]:
            hosts.append(host)
    return list(found.values())


def shared_findings(records: Sequence[HostRecord]) -> list[Shared[Finding]]:
    found = _shared(((record["host"], one) for record in records for one in findings(record)), "severity", "id")
    return sorted(found, key=lambda one: (severity_rank(one.entry.get("severity")), -len(one.hosts)))


def shared_ageing_cards(records: Sequence[HostRecord]) -> list[Shared[AgeingCard]]:
    found = _shared(((record["host"], one) for record in records for one in record.get("ageing_cards", ())), "name")
    return sorted(found, key=lambda one: (natural(one.entry["last_driver"]), natural(one.entry["name"])))
