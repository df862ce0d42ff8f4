"""Private: the closing table, and a plan told in words."""

from __future__ import annotations

import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from .record import tell_step
from .summary import COLUMNS, summary

Data = Mapping[str, Any]


def printable(text: str) -> str:
    """Text from a host must not move the cursor, or change the colour or the direction of what follows."""
    return "".join("?" if unicodedata.category(letter)[0] == "C" else letter for letter in text.expandtabs())


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(one) else 2 if unicodedata.east_asian_width(one) in "WF" else 1 for one in text
    )


def _paragraphs(heading: str, texts: Sequence[str]) -> list[str]:
    lines = [printable(heading)]
    for text in texts:
        for place, line in enumerate(text.splitlines()):
            indent = "    " if place else "  - "
            lines += textwrap.wrap(
                printable(line),
                110,
                initial_indent=indent,
                subsequent_indent="    ",
                break_on_hyphens=False,
                break_long_words=False,
            )
    return lines


def table(records: Sequence[Data]) -> str:
    rows = [[printable(row[column]) or "-" for column in COLUMNS] for row in map(summary, records)]
    rows.insert(0, [column.upper() for column in COLUMNS])
    widths = [max(_width(row[place]) for row in rows) for place in range(len(COLUMNS))]
    lines = [
        "  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]
    for record in records:
        if record.get("messages"):
            lines += ["", *_paragraphs(f"{record['host']}: {record['status']}", record["messages"])]
    return "\n".join(lines)


def tell_plan(name: str, plan: Data) -> str:
    steps = [f"Steps: {'; '.join(map(tell_step, plan['steps']))}."] if plan["steps"] else []
    notes = [f"Note: {text}" for text in [*plan["warnings"], plan.get("deferred")] if text]
    return "\n".join(_paragraphs(f"{name}:", [*plan["reasons"], *notes, *steps]))
