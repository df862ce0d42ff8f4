"""Private: the lock entry that a host without one takes from the other hosts of its uniform group."""

from __future__ import annotations

import collections
import contextlib
import json
from collections.abc import Mapping, Sequence

from .._model.errors import InputError
from .._solver.choose import Chooser
from .lock import PARTS, Entry
from .plan import read_problem


def _versions(entry: Entry) -> Entry:
    return {part: entry[part] for part in PARTS if part in entry}


def _usual(entries: Sequence[Entry]) -> Entry:
    counts = collections.Counter(json.dumps(_versions(entry)) for entry in entries)
    return max(entries, key=lambda entry: counts[json.dumps(_versions(entry))])


def _by_branch(entry: Entry) -> Entry:
    """What a uniform group shares at the least. Another system may have other releases within these."""
    toolkits = entry.get("toolkit", [])
    toolkits = toolkits if isinstance(toolkits, list) else [toolkits]
    driver = {"driver": entry["driver"].partition(".")[0]} if "driver" in entry else {}
    toolkit = {"toolkit": [".".join(one.split(".")[:2]) for one in toolkits]} if toolkits else {}
    return {**entry, **driver, **toolkit}


def fits(request: Mapping[str, object], entry: Entry) -> bool:
    with contextlib.suppress(InputError):
        return Chooser(read_problem({**request, "lock": entry})).feasible()
    return False


def borrowed_entry(request: Mapping[str, object], entries: Sequence[Entry]) -> Entry:
    """As much of the group's usual entry as suits this host: sources and compilers give way first."""
    usual = _usual(entries)
    for entry in (usual, _versions(usual)):
        if fits({**request, "roles": None}, entry):
            return entry
    return _by_branch(_versions(usual))
