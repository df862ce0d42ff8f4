"""Private: the difference between the cards' settings and gpu_settings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import cast

from ....module_utils._host import paths as _paths
from ..._catalog.cards import identify
from ..._model.errors import listing
from ..._model.facts import CardSettings, Gpu
from ..._model.plan import Conflict, Plan, RoleWork, SettingsEntry, Step
from ..._model.spelling import read_list
from ..common.configuration import NOT_LOADED, service
from ..common.lifecycle import Planning
from ..common.work import NOTHING, REPLACEMENTS, Work, managed, outdated_files, step
from ..driver.activation import is_active, reboot_waits_for
from ..driver.candidates import Driver
from ..driver.install import installed_driver
from ..driver.outage import NEW_INSTANCES, NEW_MODE, OutageWork, wait_first, why_no_outage, within_outage
from .commands import UNIT, Card, Change, as_it_is, boot_script, changes, needs_persistence, with_persistence
from .limits import objections
from .wishes import VARIABLE, Entry, is_index, is_uuid, read_entries, refuse_unknown_model, selects, wanted_of

PART = "settings"
# They keep every card and MIG instance open. Each before the one that it needs.
WATCHERS = ("nvidia-dcgm-exporter", "nvidia-dcgm")


def _entries(planning: Planning) -> list[Entry]:
    return read_entries(planning.settings.options.get(VARIABLE)) if PART in planning.settings.selected else []


def _gpus(planning: Planning) -> list[Gpu]:
    """In nvidia-smi's order. A described host may give a card as a bare name."""
    listed = read_list(planning.host.facts.get("gpus"))
    gpus = [cast(Gpu, one if isinstance(one, Mapping) else {"name": str(one)}) for one in listed]
    named: list[Gpu] = [{**gpu, "name": identify(gpu, planning.situation.catalog).name} for gpu in gpus]
    return [gpu for gpu in named if gpu.get("usable", True)]


def _title(index: int, gpu: Gpu) -> str:
    return f"card {index} ({gpu['name']})"


def _now(planning: Planning, gpu: Gpu) -> CardSettings | None:
    return (planning.host.facts.get("card_settings") or {}).get(gpu.get("address") or "")


def _wishes(planning: Planning, entries: Sequence[Entry]) -> list[tuple[int, Gpu, SettingsEntry]]:
    wishes = [(index, gpu, wanted_of(entries, index, gpu)) for index, gpu in enumerate(_gpus(planning))]
    return [one for one in wishes if one[2]]


def _unmatched(planning: Planning, entries: Sequence[Entry]) -> list[str]:
    selectors, gpus = dict.fromkeys(one for selectors, _wish in entries for one in selectors), _gpus(planning)
    return [one for one in selectors if not any(selects(one, index, gpu) for index, gpu in enumerate(gpus))]


def _conflicts(planning: Planning, entries: Sequence[Entry]) -> Iterator[Conflict]:
    catalog, count = planning.situation.catalog, len(_gpus(planning))
    for selector in _unmatched(planning, entries):
        refuse_unknown_model(selector, catalog)
        if is_index(selector) and count:
            message = f"{VARIABLE} names card {selector}, but the host's are numbered {listing(range(count))}."
            yield {"parts": ["gpu", PART], "message": message}
    cards: dict[tuple[str | None, str], list[int]] = {}
    for index, gpu, wanted in _wishes(planning, entries):
        for objection in objections(wanted, gpu, _now(planning, gpu), catalog):
            cards.setdefault((gpu["name"], objection), []).append(index)
    for (name, objection), indexes in cards.items():
        yield {"parts": ["gpu", PART], "message": f"{VARIABLE}: the {name} (card {listing(indexes)}) {objection}."}


def _step(told: str, waits_for: str | None = None) -> Step:
    configure = step(PART, "configure", None, told)
    return {**configure, "waits_for": waits_for} if waits_for else configure


def _at_boot(cards: Sequence[Card], planning: Planning) -> OutageWork:
    host = planning.host
    script = boot_script(cards, managed(host)["smi_path"] or "nvidia-smi")
    files = outdated_files(host, {_paths.SETTINGS_SCRIPT: script, _paths.SETTINGS_UNIT: UNIT})
    unit = service(host, _paths.SETTINGS_SERVICE)
    if files or not unit or unit["enabled"] != "enabled":
        return {"files": files, "services": [{"name": _paths.SETTINGS_SERVICE, "enabled": True}]}
    return {}


def _commands(due: Sequence[Change], planning: Planning) -> list[list[str]]:
    commands = [[managed(planning.host)["smi_path"] or "nvidia-smi", *call] for one in due for call in one.calls]
    watchers = [name for name in WATCHERS if (found := service(planning.host, name)) and found["active"]]
    if watchers and any(one.resets or one.makes_instances for one in due):
        return [["systemctl", "stop", *watchers], *commands, ["systemctl", "start", *watchers]]
    return commands


def _work(cards: Sequence[Card], driver: Driver, planning: Planning) -> Work[OutageWork]:
    host, settings = planning.host, planning.settings
    found = [(card, change) for card in cards for change in changes(card)]
    needs_idle = any(change.needs_idle and change.calls for _card, change in found)
    busy = why_no_outage(host, settings) if needs_idle else None
    due = [change for _card, change in found if change.calls and not (busy and change.needs_idle)]
    steps = [
        _step(f"{change.told} for {card.name}", busy if change.needs_idle else None)
        for card, change in found
        if change.calls
    ]
    work = _at_boot([as_it_is(card) for card in cards] if busy else cards, planning)
    if work:
        steps.append(_step("for each boot"))
    if due:
        work["commands"] = _commands(due, planning)
    awaiting = [f"{change.told} for {card.name}" for card, change in found if not change.calls]
    if needs_idle and not busy:
        key = NEW_MODE if any(one.resets for one in due) else NEW_INSTANCES
        work["outage"] = wait_first(host, settings) or {"next": "configure", "key": key}
    if awaiting and "settings reboot" in settings.done:
        steps += [_step(f"{told}, which the reboot did not bring") for told in awaiting]
    elif awaiting:
        waits_for = reboot_waits_for(driver, host, settings)
        steps.append({**step(PART, "reboot", None, listing(awaiting)), "waits_for": waits_for})
        if not (work or waits_for):
            work["outage"] = {"next": "reboot", "key": "settings reboot"}
    return Work(steps, work or None)


def settings_work(planning: Planning) -> Work[OutageWork]:
    host, entries = planning.host, _entries(planning)
    if not entries:
        is_left = PART in planning.settings.selected and managed(host).get("files", {}).get(_paths.SETTINGS_SCRIPT)
        note = (
            f"{VARIABLE} is empty, but each boot still applies the earlier ones. Purge the part settings to end that."
        )
        return Work([], warnings=[note]) if is_left else NOTHING
    if conflicts := list(_conflicts(planning, entries)):
        return Work([], conflicts=conflicts)
    wishes, driver = _wishes(planning, entries), installed_driver(planning.situation)
    is_ready = bool(driver and is_active(driver, host)) and all(
        _now(planning, gpu) and gpu.get("uuid") for gpu in _gpus(planning)
    )
    strangers = [one for one in _unmatched(planning, entries) if is_uuid(one)]
    if not (driver and is_ready and managed(host)):
        titles = listing(_title(index, gpu) for index, gpu, _wish in wishes) or listing(strangers)
        return Work([_step(f"for {titles}", NOT_LOADED if managed(host) else None)] if titles else [])
    layouts = host.facts.get("mig_layouts") or {}
    cards = [
        with_persistence(Card(_title(index, gpu), str(gpu["uuid"]), now, layouts.get(str(gpu["uuid"])), wanted))
        for index, gpu, wanted in wishes
        if (now := _now(planning, gpu))
    ]
    if unread := [card.name for card in cards if card.now["mig"] and "mig" in card.wanted and card.layout is None]:
        return Work([_step(f"MIG for {listing(unread)}", "nvidia-smi mig -lgi does not list its instances")])
    has_script = managed(host)["files"].get(_paths.SETTINGS_SCRIPT)
    work = _work(cards, driver, planning) if cards or has_script else Work[OutageWork]([])
    absent = [one for one in _unmatched(planning, entries) if is_uuid(one) or ":" in one]
    warnings = [f"{VARIABLE} names {listing(absent)}, which this host does not have."] if absent else []
    if brief := [one.name for one in cards if needs_persistence(one.wanted) and one.wanted.get("persistence") is False]:
        warnings.append(f"With persistence off, the power limit and compute mode of {listing(brief)} end at each idle.")
    return Work(work.steps, work.tasks, warnings)


def windows_work(planning: Planning) -> Work[RoleWork]:
    return (
        Work([], warnings=[f"{VARIABLE} is left out: it is applied only on Linux."]) if _entries(planning) else NOTHING
    )


def _set_by_hand(planning: Planning) -> Iterator[str]:
    entries = read_entries(planning.settings.options.get(VARIABLE))
    for index, gpu in enumerate(_gpus(planning)):
        if now := _now(planning, gpu):
            wanted, watts, usual = wanted_of(entries, index, gpu), now["power_limit"], now["default_power_limit"]
            if "power_limit" not in wanted and watts and usual and watts != usual:
                yield f"power_limit {watts:g} on {_title(index, gpu)}"
            if "compute_mode" not in wanted and now["compute_mode"] not in (None, "default"):
                yield f"compute_mode {now['compute_mode']} on {_title(index, gpu)}"


def _with_losses(plan: Plan, planning: Planning) -> Plan:
    is_replaced = any(one["part"] == "driver" and one["action"] in REPLACEMENTS for one in plan["steps"])
    if not (is_replaced and planning.host.facts.get("card_settings") and (lost := list(_set_by_hand(planning)))):
        return plan
    warning = f"A change of driver resets {listing(lost)}. Name in {VARIABLE} what is to stay."
    return {**plan, "warnings": [*plan["warnings"], warning]}


def with_settings_entry(plan: Plan, planning: Planning) -> Plan:
    plan = _with_losses(plan, planning)
    if not (entries := _entries(planning)):
        return plan
    cards = {gpu.get("address") or str(index): wanted for index, gpu, wanted in _wishes(planning, entries)}
    return within_outage({**plan, "settings": cards}, VARIABLE, planning.settings)
