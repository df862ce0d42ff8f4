"""Private: the report folder: a JSON file for each host, and the fleet files that are rebuilt from all of them."""

from __future__ import annotations

import functools
import json
import urllib.parse
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...module_utils._report_folder import Files, exchange_files, write_files
from .html_page import page
from .metrics import metrics
from .record import STATUSES
from .spreadsheet import spreadsheet
from .summary import Data, advice, steps, summary
from .text import natural

DEFAULT_FOLDER = "gpu-report"
MAX_REBUILDS = 5

Exchange = Callable[[Files], Files]


class Fleet(NamedTuple):
    records: list[Data]
    unreadable: list[str]

    def of(self, hosts: Sequence[str]) -> list[Data]:
        by_name = {record["host"]: record for record in self.records}
        return [by_name[name] for name in hosts if name in by_name]


def _file_name(host: str) -> str:
    """A name such as ../x stays one file, and is not hidden."""
    name = "".join(urllib.parse.quote(one, safe="") if one in "/\\%" or not one.isprintable() else one for one in host)
    return f"%2E{name[1:]}.json" if name.startswith(".") else f"{name}.json"


def host_files(records: Sequence[Data]) -> Files:
    return {f"hosts/{_file_name(record['host'])}": json.dumps(record, indent=1) + "\n" for record in records}


def write_host(folder: Path, record: Data) -> None:
    write_files(str(folder), host_files([record]))


def _record(text: str) -> Data | None:
    """One file that was cut short or edited must not cost the whole report."""
    try:
        record: Data = json.loads(text)
        summary(record), steps(record), advice(record)
        return record if isinstance(record["host"], str) and record["status"] in STATUSES else None
    except (AttributeError, KeyError, TypeError, ValueError):
        return None


def read_fleet(files: Mapping[str, str]) -> Fleet:
    """Of two files for one host, as after a copy by hand, the later observation counts."""
    found = {name: _record(text) for name, text in sorted(files.items())}
    by_age = sorted(filter(None, found.values()), key=lambda record: str(record.get("observed_at", "")))
    by_host = {record["host"]: record for record in by_age}
    return Fleet(
        [by_host[host] for host in sorted(by_host, key=natural)], [name for name in found if found[name] is None]
    )


def fleet_files(records: Sequence[Data], prometheus: bool) -> Files:
    optional = {"fleet.prom": metrics(records)} if prometheus else {}
    return {"fleet.csv": spreadsheet(records), "index.html": page(records), **optional}


def in_folder(folder: Path) -> Exchange:
    return functools.partial(exchange_files, str(folder))


def rebuild(exchange: Exchange, new_records: Sequence[Data] = (), prometheus: bool = False) -> Fleet:
    """Several runs may write one folder at once, as AWX's slices do, and share no lock. So each looks again after
    writing, and starts over if a host has changed: whoever writes last has then seen them all."""
    stored = exchange(host_files(new_records))
    for _attempt in range(MAX_REBUILDS):
        fleet = read_fleet(stored)
        seen, stored = stored, exchange(fleet_files(fleet.records, prometheus))
        if stored == seen:
            break
    return fleet
