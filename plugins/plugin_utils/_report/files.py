"""Private: the report folder: a JSON file for each host, and the fleet files that are rebuilt from all of them."""

from __future__ import annotations

import csv
import html
import io
import json
import urllib.parse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...module_utils._machine import write_atomically
from .record import STATUSES
from .summary import COLUMNS, summary

DEFAULT_FOLDER = "gpu-report"
FLEET_COLUMNS = (*COLUMNS, "observed_at", "messages")
PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>GPU fleet</title>
<style>
:root {{ color-scheme: light dark; font: 15px system-ui, sans-serif; }}
table {{ border-collapse: collapse; }}
th, td {{ padding: .3em .7em; border-bottom: 1px solid #8886; text-align: left; vertical-align: top; }}
td:not(:last-child) {{ white-space: nowrap; }}
</style>
<h1>GPU fleet</h1>
<table><thead><tr>{head}</tr></thead><tbody>
{rows}
</tbody></table></html>
"""

Data = Mapping[str, Any]


def host_file(folder: Path, name: str) -> Path:
    """A name such as ../x stays one file name."""
    escaped = "".join(
        urllib.parse.quote(one, safe="") if one in "/\\%" or not one.isprintable() else one for one in name
    )
    return folder / "hosts" / f"{escaped}.json"


def write_host(folder: Path, record: Data) -> None:
    write_atomically(str(host_file(folder, record["host"])), json.dumps(record, indent=1) + "\n")


def read_hosts(folder: Path) -> tuple[list[Data], list[str]]:
    """The records, and the names of the files that hold none."""
    records: list[Data] = []
    unreadable = []
    for path in sorted((folder / "hosts").glob("*.json")):
        try:
            record = json.loads(path.read_bytes())
        except (OSError, ValueError):
            record = None
        if isinstance(record, dict) and "host" in record and record.get("status") in STATUSES:
            records.append(record)
        else:
            unreadable.append(str(path))
    return records, unreadable


def _row(record: Data) -> list[str]:
    cells = {
        **summary(record),
        "observed_at": record.get("observed_at", ""),
        "messages": " ".join(record.get("messages", ())),
    }
    return [cells[column] for column in FLEET_COLUMNS]


def _spreadsheet_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    cell = f"to {cell[3:]}" if cell.startswith("-> ") else cell
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _page(rows: Sequence[Sequence[str]]) -> str:
    head = "".join(f"<th>{column.replace('_', ' ')}</th>" for column in FLEET_COLUMNS)
    body = ("<tr>" + "".join(f"<td>{html.escape(cell)}</td>" for cell in row) + "</tr>" for row in rows)
    return PAGE.format(head=head, rows="\n".join(body))


def write_fleet(folder: Path, records: Sequence[Data]) -> None:
    rows = [_row(record) for record in records]
    text = io.StringIO()
    csv.writer(text).writerows([FLEET_COLUMNS, *([_spreadsheet_text(cell) for cell in row] for row in rows)])
    write_atomically(str(folder / "fleet.csv"), text.getvalue())
    write_atomically(str(folder / "index.html"), _page(rows))
