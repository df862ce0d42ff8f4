"""Private: lists, by name, all that a purge would remove from a host."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._model.arguments import PurgeWishes
from .._model.errors import InputError
from .._model.plan import Plan, RoleWork, empty_plan
from .._model.spelling import plain, read_choice, read_flag, read_wish
from .._parts.common.busy import gpu_jobs, tell_busy
from .._parts.common.host import Host
from .._parts.common.purge import (
    NoteKind,
    Purge,
    PurgeNote,
    Removal,
    linux_purge_work,
    sources_removal,
    windows_purge_work,
)
from .._parts.common.settings import Settings
from .._parts.common.situation import Situation
from .._parts.common.stack_options import read_names
from .._parts.common.windows_host import why_no_administrator
from .._parts.common.work import managed, step
from .._parts.table import NICKNAMES, PARTS, ROLES

NAMES = tuple(part.name for part in PARTS)
SPELLINGS = {**ROLES, **NICKNAMES}
PURGE_ORDER = sorted(PARTS, key=lambda part: (part.is_purged_late, -PARTS.index(part)))


def _read_parts(value: object) -> set[str]:
    """Null or empty means the default, which is all."""
    words = [read_choice(word, "cuda_purge_parts", ("all", *NAMES, *SPELLINGS)) for word in read_names(value)]
    return set(NAMES) if "all" in words or not words else {SPELLINGS.get(word, word) for word in words}


def _read_series(value: object, situation: Situation) -> list[str] | None:
    """None for all."""
    typed = read_names(re.sub(r"(?i)cuda\s+", "", value) if isinstance(value, str) else value)
    if not typed or "all" in (plain(word, "cuda_purge_versions") for word in typed):
        return None
    known = [row.version for row in situation.catalog.toolkits]
    try:
        wishes = [read_wish(word, "cuda_toolkit_version", lambda: known) for word in typed]
    except InputError as error:
        raise InputError(str(error).replace("cuda_toolkit_version", "cuda_purge_versions")) from error
    if not all(wish.version for wish in wishes):
        raise InputError(f'cuda_purge_versions is {value!r}, but must be all, or toolkits such as ["11.8", "12.4"].')
    return [wish.version.series.text for wish in wishes if wish.version]


def _removals(purge: Purge) -> list[Removal]:
    host = purge.host
    lifecycles = [part.lifecycle_on(host) for part in PURGE_ORDER if part.name in purge.parts]
    removals: list[Removal] = []
    for lifecycle in lifecycles:
        if lifecycle.removals:
            removals += lifecycle.removals(purge, removals)
    if not host.windows and any(lifecycle.owns_sources for lifecycle in lifecycles):
        removals.append(sources_removal(host, {name for removal in removals for name in removal.packages}))
    return [removal for removal in removals if removal.listed]


def _notes(purge: Purge, removals: Sequence[Removal], confirmed: bool) -> list[str]:
    tellers = filter(None, (part.lifecycle_on(purge.host).purge_notes for part in PURGE_ORDER))
    notes = [note for tell in tellers for note in tell(purge, removals)]
    if removals and not confirmed:
        notes.append(PurgeNote(NoteKind.CONFIRMATION, "Nothing is removed without cuda_purge_confirm: true."))
    return [note.text for note in sorted(notes, key=lambda note: note.kind)]


def _held(host: Host, removals: Sequence[Removal]) -> str | None:
    if host.windows and (why := why_no_administrator(host)):
        return why
    uses = host.facts["busy"] if any(removal.takes_the_screen for removal in removals) else gpu_jobs(host)
    if uses:
        return f"Nothing is removed while the host is busy: {tell_busy(uses)}."
    return next((removal.held for removal in removals if removal.held), None)


def _work(purge: Purge, removals: Sequence[Removal], settings: Settings) -> RoleWork:
    if not purge.host.windows:
        return linux_purge_work(removals, purge.host, settings)
    with_downloads = all(part.name in purge.parts for part in PARTS if part.windows_lifecycle.owns_sources)
    return windows_purge_work(removals, purge.host, with_downloads)


def purge_plan(wishes: PurgeWishes, situation: Situation, settings: Settings) -> Plan:
    host = situation.host
    for name in ("parts", "versions"):
        if wishes.get(name) in ([], "[]"):
            raise InputError(
                f"cuda_purge_{name} is an empty list, which could mean nothing or everything. Name some, or write all."
            )
    purge = Purge(situation, _read_parts(wishes.get("parts")), _read_series(wishes.get("versions"), situation))
    confirmed = read_flag(wishes.get("confirm"), "cuda_purge_confirm")
    if not managed(host):
        return {**empty_plan(), "purge": True, "reasons": ["The host is only described, so there is nothing to list."]}
    if not (host.windows or host.facts["package_manager"]):
        raise InputError(f"{host.os_name} uses none of apt, dnf and zypper, so the roles cannot remove anything there.")
    removals = _removals(purge)
    held = _held(host, removals) if removals and confirmed else None
    return {
        **empty_plan(),
        "purge": True,
        "steps": [{**step(removal.part, "remove", removal.version), "removes": removal.listed} for removal in removals],
        "warnings": _notes(purge, removals, confirmed),
        "deferred": held,
        "work": {"cuda_purge": _work(purge, removals, settings)} if removals and confirmed and not held else {},
    }
