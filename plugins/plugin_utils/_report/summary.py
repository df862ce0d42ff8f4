"""Private: a host's record as one row of text, for the terminal, the CSV file and the page."""

from __future__ import annotations

import collections
from collections.abc import Mapping
from typing import Any

COLUMNS = ("host", "status", "cards", "system", "driver", "cuda", "cudnn", "torch", "checks")

Data = Mapping[str, Any]


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


def _first_of(entry: Any, *keys: str) -> str:
    """A described host may give a bare value where the facts have a mapping."""
    return str(next((entry[key] for key in keys if entry.get(key)), "") if isinstance(entry, Mapping) else entry)


def _cards(facts: Data) -> str:
    names = (_first_of(gpu, "name", "pci_id", "compute_capability") for gpu in _as_list(facts.get("gpus")))
    counts = collections.Counter(name.removeprefix("GeForce ") for name in names)
    return ", ".join(f"{count} x {name}" if count > 1 else name for name, count in counts.items())


def _versions(entries: Any, *keys: str) -> list[str]:
    found = []
    for entry in _as_list(entries):
        variant = entry.get("variant") if isinstance(entry, Mapping) else None
        number = ".".join(_first_of(entry, *keys).split(".")[:3])
        found.append(f"{number}+{variant}" if variant else number)
    return found


def _cell(have: list[str], planned: list[str]) -> str:
    """What is there, then what the plan would bring instead."""
    new = [version for version in planned if not any(f"{had}.".startswith(f"{version}.") for had in have)]
    return f"{', '.join(have)} -> {', '.join(new)}".strip() if new else ", ".join(have)


def _checks(record: Data) -> str:
    statuses = [check["status"] for check in record.get("checks") or ()]
    return f"{statuses.count('passed')}/{len(statuses)} {record.get('verify_level', '')}".strip() if statuses else ""


def summary(record: Data) -> dict[str, str]:
    facts, plan = record.get("facts") or {}, record.get("plan") or {}
    system = facts.get("os") or ""
    return {
        "host": record["host"],
        "status": record["status"],
        "cards": _cards(facts),
        "system": f"{system.get('id') or ''} {system.get('version') or ''}".strip()
        if isinstance(system, Mapping)
        else str(system),
        "driver": _cell(_versions(facts.get("driver"), "version"), _versions(plan.get("driver"), "version", "branch")),
        "cuda": _cell(_versions(facts.get("toolkits"), "series", "version"), _versions(plan.get("toolkits"), "series")),
        "cudnn": _cell(_versions(facts.get("cudnn"), "version"), _versions(plan.get("cudnn"), "version")),
        "torch": _cell(_versions(facts.get("torch"), "version"), _versions(plan.get("torch"), "version")),
        "checks": _checks(record),
    }
