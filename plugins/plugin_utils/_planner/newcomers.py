"""Private: the lock entry that a host without one takes from the other hosts of its uniform group."""

from __future__ import annotations

import collections
import contextlib
import json
from collections.abc import Sequence

from .._model.arguments import Arguments, LockEntry
from .._model.errors import InputError
from .._parts.table import CHOSEN
from .._solver.choose import Chooser
from .request import read_problem


def _versions(entry: LockEntry) -> LockEntry:
    return {part: entry[part] for part in CHOSEN if part in entry}


def _usual(entries: Sequence[LockEntry]) -> LockEntry:
    counts = collections.Counter(json.dumps(_versions(entry)) for entry in entries)
    return max(entries, key=lambda entry: counts[json.dumps(_versions(entry))])


def _by_branch(entry: LockEntry) -> LockEntry:
    """What a uniform group shares at the least. Another system may have other releases within these."""
    entry = dict(entry)
    if isinstance(driver := entry.get("driver"), str):
        entry["driver"] = driver.partition(".")[0]
    if toolkits := entry.get("toolkit"):
        listed = [toolkits] if isinstance(toolkits, str) else toolkits
        entry["toolkit"] = [".".join(one.split(".")[:2]) for one in listed]
    return entry


def fits(request: Arguments, entry: LockEntry) -> bool:
    with contextlib.suppress(InputError):
        return Chooser(read_problem({**request, "lock": entry})).feasible()
    return False


def borrowed_entry(request: Arguments, entries: Sequence[LockEntry]) -> LockEntry:
    """As much of the group's usual entry as suits this host: sources and compilers give way first."""
    usual = _usual(entries)
    for entry in (usual, _versions(usual)):
        if fits({**request, "roles": None}, entry):
            return entry
    return _by_branch(_versions(usual))
