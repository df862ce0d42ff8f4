"""Private: how the report shows a part."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..._model.facts import Facts
from ..._model.plan import Plan


@dataclass(frozen=True, kw_only=True)
class Column:
    """
    key        its name in fleet.csv, the metrics and the artifact
    entries    its keys in a plan, the main one first
    if_used    for a column that is shown only where some host has the part: its heading in the terminal
    """

    key: str
    title: str
    entries: tuple[str, ...]
    installed: Callable[[Facts], list[str]]
    planned: Callable[[Plan], list[str]]
    if_used: str | None = None


def as_list(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


def first_of(entry: object, *keys: str) -> str:
    """A described host may give a bare value where the facts have a mapping."""
    return str(next((entry[key] for key in keys if entry.get(key)), "") if isinstance(entry, Mapping) else entry)


def versions_of(entries: object, *keys: str) -> list[str]:
    found = []
    for entry in as_list(entries):
        variant = entry.get("variant") if isinstance(entry, Mapping) else None
        number = ".".join(first_of(entry, *keys).split(".")[:3])
        found.append(f"{number}+{variant}" if variant else number)
    return [version for version in dict.fromkeys(found) if version]
