"""Private: the `gpu_report` artifact, which leaves an AWX job and is handed to each later job of its workflow."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TypedDict, cast

from .._model.record import HostRecord
from .summary import advice, card_counts, installed, planned, summary
from .text import printable

MAX_MESSAGE = 200


class Entry(TypedDict, total=False):
    """What is empty is left out."""

    status: str
    cards: dict[str, int]
    installed: dict[str, list[str]]
    planned: dict[str, list[str]]
    checks: str
    message: str


class Stats(TypedDict):
    data: dict[str, dict[str, Entry]]
    per_host: bool
    aggregate: bool


def _entry(record: HostRecord) -> Entry:
    entry: Entry = {
        "status": record["status"],
        "cards": dict(card_counts(record)),
        "installed": {part: versions for part, versions in installed(record).items() if versions},
        "planned": {part: versions for part, versions in planned(record).items() if versions},
        "checks": summary(record)["checks"],
        "message": printable(textwrap.shorten(" ".join(advice(record)), MAX_MESSAGE, placeholder=" ...")),
    }
    return cast(Entry, {key: value for key, value in entry.items() if value})


def artifact(records: Sequence[HostRecord]) -> Stats:
    """In the shape of set_stats's result. Only what is not `per_host` becomes an artifact."""
    hosts = {record["host"]: _entry(record) for record in records}
    return {"data": {"gpu_report": hosts}, "per_host": False, "aggregate": True}
