"""Private: the `gpu_report` artifact, which leaves an AWX job and is handed to each later job of its workflow."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import Any

from .summary import Data, advice, card_counts, installed, planned, summary
from .text import printable

MAX_MESSAGE = 200


def _entry(record: Data) -> dict[str, Any]:
    entry = {
        "status": record["status"],
        "cards": dict(card_counts(record)),
        "installed": {part: versions for part, versions in installed(record).items() if versions},
        "planned": {part: versions for part, versions in planned(record).items() if versions},
        "checks": summary(record)["checks"],
        "message": printable(textwrap.shorten(" ".join(advice(record)), MAX_MESSAGE, placeholder=" ...")),
    }
    return {key: value for key, value in entry.items() if value}


def artifact(records: Sequence[Data]) -> dict[str, Any]:
    """In the shape of set_stats's result. Only what is not `per_host` becomes an artifact."""
    hosts = {record["host"]: _entry(record) for record in records}
    return {"data": {"gpu_report": hosts}, "per_host": False, "aggregate": True}
