"""Private: the difference between a host's driver and the planned one, and the next thing to do about it.

The role does one thing, observes the host again, and asks again. Nothing is done twice in a run.
"""

from __future__ import annotations

from typing import Any

from ..._solver.candidates import Driver, Situation
from ..._solver.installable import is_supported
from ..common.settings import Settings
from ..common.work import NOTHING, Plan, Step, Work, change, managed, step
from .activation import Activation, activation, has_real_card, is_active, reload_note
from .install import driver_install, is_ours
from .setup import changes_options, driver_setup

Action = dict[str, Any]
# An adopted driver with one of these gets all that ours would.
MENDABLE = ("nouveau_bound", "module_missing", "driver_not_bound", "package_damaged")


def activation_steps(activate: Activation) -> list[Step]:
    return [{**step("driver", activate.how), "waits_for": activate.waits_for}] if activate.how else []


def activation_actions(
    activate: Activation, driver: Driver, situation: Situation, settings: Settings
) -> tuple[list[Action], list[Action]]:
    """The note to write before anything else, and the reload or reboot."""
    note = [{"next": "note", "key": f"note {activate.how}", "entries": activate.note}] if activate.note else []
    is_loaded = bool((situation.host.facts["driver"] or {}).get("loaded_version"))
    load = {
        "next": activate.how,
        "disrupts": activate.how == "reboot" or is_loaded,
        "driver": {"reload_note": {**reload_note(driver, situation.host), "run": settings.run.get("id")}},
    }
    return note, [load] if activate.how and not activate.waits_for else []


def set_up_actions(setup: dict[str, Any], active: bool) -> list[Action]:
    """Once before the driver is loaded, and once after, for the services that need it."""
    return [{"next": "set_up", **setup, "key": f"set_up {'loaded' if active else 'unloaded'}"}] if setup else []


def first_undone(actions: list[Action], settings: Settings, phase: str = "") -> Action | None:
    keyed = ({**action, "key": f"{phase} {action.get('key', action['next'])}".strip()} for action in actions)
    return next((action for action in keyed if action["key"] not in settings.done), None)


def proof_of_driver(version: str) -> Plan:
    return {"driver": {"branch": version}, "toolkits": [], "cudnn": None, "torch": None, "steps": []}


def _is_managed(driver: Driver, situation: Situation) -> bool:
    host = situation.host
    is_ailing = any(finding["id"] in MENDABLE and finding["part"] == "driver" for finding in host.facts["findings"])
    return not driver.installed or is_ours(host) or (is_ailing and driver.source is not None)


def driver_work(driver: Driver, situation: Situation, settings: Settings) -> Work:
    """For a driver that is kept, or that is the host's first."""
    host = situation.host
    steps = [] if driver.installed else [change("driver", host.driver.version if host.driver else None, driver.version)]
    if not (managed(host) and is_supported(host)):
        return Work(steps + activation_steps(activation(driver, host, settings, bool(steps))))
    is_managed, active = _is_managed(driver, situation), is_active(driver, host)
    install = driver_install(driver, situation, settings, is_managed)
    setup = driver_setup(driver, host, settings, is_managed, active) if driver.installed else {}
    if driver.installed and (install or setup):
        steps.append(step("driver", "repair", driver.version, driver.version))
    new_options = bool(
        active and setup.get("files") and has_real_card(host) and changes_options(driver, host, settings)
    )
    activate = activation(driver, host, settings, bool(steps), new_options)
    note, load = activation_actions(activate, driver, situation, settings)
    actions = [{"next": "install", "driver": install}] * bool(install) + note + set_up_actions(setup, active)
    action = first_undone(actions + ([] if install or setup else load), settings)
    steps += activation_steps(activate)
    return Work(steps, action) if steps else NOTHING
