"""Private: a host's request as patch day reads it. No part is chosen anew, whatever the inventory asks for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from .._model.arguments import LockEntry
from .._model.record import HostRecord
from .._parts.common.request import Request
from .._parts.common.settings import Settings
from .._parts.common.wishes import Wishes
from .lock import read_lock
from .pins import pinned_wishes


def _why_the_driver_stays(wishes: Wishes) -> str | None:
    wish, asker = wishes.driver, wishes.asker("driver")
    if not (wish.word == "keep" or (wish.version and len(wish.version) > 1)):
        return None
    return f"{asker} asks for {wish}" + (". Set gpu_lock_update to move it" if "lock file" in asker else "")


def for_patching(request: Request, settings: Settings) -> tuple[Request, Settings]:
    if not settings.stack.patch:
        return request, settings
    wishes = pinned_wishes(request)
    patch = replace(settings.stack.patch, driver_stays=_why_the_driver_stays(wishes))
    kept = request.typed.under({"driver": "none" if wishes.driver.word == "none" else "keep"})
    return replace(request, typed=kept), replace(settings, stack=replace(settings.stack, patch=patch))


def patched_entries(
    path: Path, entries: Mapping[str, LockEntry], records: Sequence[HostRecord]
) -> dict[str, LockEntry]:
    """For the lock file. Only the driver's release moves, and only to the one that the host has ended with."""
    before, patched = read_lock(path) if path.exists() else {}, {}
    for record in records:
        name, driver = record["host"], (record.get("facts") or {}).get("driver")
        if name in entries and driver and entries[name]["driver"] != "none":
            entry = before.get(name, entries[name])
            is_on_its_branch = str(entry.get("driver")).partition(".")[0] == driver["version"].partition(".")[0]
            patched[name] = {**entry, "driver": driver["version"]} if is_on_its_branch else entry
    return patched
