"""Private: putting one driver in another's place: whether it may begin, and how one that has begun goes on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..._model.errors import listing
from ..._model.spelling import AUTO
from ..._model.version import cuda_of_variant
from ..._planner.findings import NEED_A_DEVICE
from ..._solver.candidates import Driver, Situation, drivers
from ..._solver.installable import is_supported
from ..._solver.pair_rules import is_older
from ..common.settings import Settings
from ..common.work import Work, change, managed, step
from .activation import (
    Activation,
    activation,
    has_real_card,
    is_active,
    mig_loss,
    reboot_waits_for,
    reload_obstacle,
    stored_state,
    tell_busy,
    undrained_agents,
    uses,
)
from .install import driver_install, old_driver, removals
from .setup import driver_setup
from .steps import (
    Action,
    activation_actions,
    activation_steps,
    driver_work,
    first_undone,
    proof_of_driver,
    set_up_actions,
)

LONGEST_PAUSE = 30
INTERRUPTED = "The run that was changing the driver was interrupted."


def installed_driver(situation: Situation) -> Driver | None:
    return next(drivers(situation, AUTO)) if situation.host.driver else None


def _breakage(driver: Driver, situation: Situation) -> Iterator[str]:
    host = situation.host
    users = [
        (f"CUDA {one.version.series} in {one.details.get('path', 'its folder')}", one.version.series)
        for one in host.toolkits
    ]
    torches = [host.facts.get("torch"), *(one.get("torch") for one in (host.facts.get("environments") or {}).values())]
    users += [
        (f"torch {one['version']}+{one['variant']} in {one.get('path', 'its environment')}", cuda)
        for one in torches
        if isinstance(one, Mapping) and (cuda := cuda_of_variant(str(one.get("variant"))))
    ]
    for name, cuda in users:
        row = situation.catalog.cuda(cuda)
        if row and is_older(driver, row.floor_linux, situation):
            yield f"The installed {name} will not run on {driver}: it needs {row.floor_linux} or newer."
    if host.driver and driver.version.major < host.driver.version.major and host.facts.get("container_toolkit"):
        yield f"Container images built for a CUDA that {driver} does not run will no longer start."


def _obstacle(driver: Driver, old: Driver, situation: Situation, settings: Settings, can_reload: bool) -> str | None:
    host, title = situation.host, f"Driver {old.version} is to give way to {driver.version}"
    if old.source is None or any(finding["id"] == "runfile_and_packages" for finding in host.facts["findings"]):
        return (
            f"{title}, and there would be no way back, as it is not from one known "
            "source. Remove it with purge.yml or by hand."
        )
    if not host.facts["driver"]["loaded_version"]:
        return None
    if loss := mig_loss(host):
        return f"{title}, and {loss}. Switch MIG off (nvidia-smi -mig 0), run again, and then set it up anew."
    if agents := undrained_agents(host, settings):
        return f"{title}, and {tell_busy(agents)}. Set gpu_drain to kubernetes."
    may_wait = settings.stack.busy_wait and "wait" not in settings.done and not settings.scheduler_jobs
    if (busy := uses(host, settings)) and not may_wait:
        return f"{title}, and the host is busy: {tell_busy(busy)}. Run again later, or set gpu_busy_wait."
    waits_for = reboot_waits_for(driver, host, settings.when_idle_has_come())
    if waits_for and not can_reload:
        why = reload_obstacle(old, host, settings) or reload_obstacle(driver, host, settings)
        advice = " Set gpu_reboot." if settings.reboot == "never" else ""
        return f"{title}, and the host can neither reboot ({waits_for}) nor reload the modules ({why}).{advice}"
    return None


def replacement_work(driver: Driver, situation: Situation, settings: Settings) -> Work:
    host, old = situation.host, next(drivers(situation, AUTO))
    warnings = list(_breakage(driver, situation))
    if not (managed(host) and is_supported(host)):
        return driver_work(driver, situation, settings)._replace(warnings=warnings)
    is_loaded = bool(host.facts["driver"]["loaded_version"]) and has_real_card(host)
    can_reload = not reload_obstacle(old, host, settings) and not reload_obstacle(driver, host, settings)
    waits_for = reboot_waits_for(driver, host, settings.when_idle_has_come())
    activate = Activation("reload") if can_reload else Activation("reboot", waits_for)
    leaving = removals(host) if old.source != "runfile" else [f"driver {old.version}, through nvidia-uninstall"]
    steps = [
        {**change("driver", old.version, driver.version), "removes": leaving},
        *activation_steps(activate) * has_real_card(host),
    ]
    if held := _obstacle(driver, old, situation, settings, can_reload):
        return Work(steps, None, held, warnings)
    options = {**(driver_install(driver, situation, settings, True) or {}), "run": settings.run.get("id")}
    options["old"] = old_driver(old, host, settings, is_active(old, host))
    pause = max(1, min(LONGEST_PAUSE, settings.stack.busy_wait // 10))
    actions: list[Action] = [{"next": "wait", "pause": pause, "polls": -(-settings.stack.busy_wait // pause)}] * bool(
        is_loaded and host.facts["busy"]
    )
    # With no reboot to fall back on, the old modules must be seen to let go before anything is touched.
    actions += activation_actions(Activation("reload"), old, situation, settings)[1] if is_loaded and waits_for else []
    action = first_undone([*actions, {"next": "replace", "driver": options}], settings)
    return Work(steps, action and {**action, "disrupts": True, "rollout": is_loaded}, None, warnings)


def _trouble(driver: Driver, situation: Situation, settings: Settings) -> list[str]:
    """What keeps the driver from working, as far as the facts show."""
    host = situation.host
    told = [
        f"{finding['message']} {finding['evidence']}".strip()
        for finding in host.facts["findings"]
        if finding["severity"] == "error"
        and finding["part"] == "driver"
        and finding["id"] not in ("repository_signed_by_conflict", *(() if settings.proves_devices else NEED_A_DEVICE))
    ]
    if not is_active(driver, host) and has_real_card(host) and not told:
        told = [f"{driver} did not take over every card."]
    noted = (stored_state(host).get("reload") or {}).get("trouble")
    return [*told, *filter(None, [told and noted])]


def _roll_back(cause: str, settings: Settings) -> Action:
    return {"next": "roll_back", "cause": cause, "driver": _module_options(settings)}


def _module_options(settings: Settings) -> dict[str, Any]:
    return {"run": settings.run.get("id"), "transaction": {"lock_wait": settings.stack.lock_wait}}


def _after_install(driver: Driver, situation: Situation, settings: Settings) -> list[Action]:
    host, active = situation.host, is_active(driver, situation.host)
    setup = driver_setup(driver, host, settings, True, active)
    activate = activation(driver, host, settings, False)
    note, load = activation_actions(activate, driver, situation, settings)
    actions = set_up_actions(setup, active) + note + load
    finish = {"next": "finish", "driver": _module_options(settings)}
    trouble = _trouble(driver, situation, settings)
    if activate.waits_for and not host.facts["driver"]["loaded_version"]:
        # Nothing worked before, so there is nothing to lose by waiting.
        return [*actions, finish]
    if any(finding["id"] == "card_off_the_bus" for finding in host.facts["findings"]):
        # No driver mends that. The old one is kept at hand until the card is back.
        return actions
    if trouble:
        waiting = [f"The host could not reboot: {activate.waits_for}."] if activate.waits_for else []
        return [
            *actions,
            _roll_back("\n".join([f"Driver {driver.version} did not come up.", *trouble, *waiting]), settings),
        ]
    if has_real_card(host):
        actions.append({"next": "prove", "plan": proof_of_driver(driver.version.text)})
    return [*actions, finish]


def _tell_rollback(journal: Mapping[str, Any], cause: str) -> str:
    return (
        f"The change to driver {journal['to']['version']} was undone, and {journal['from']['version']} is back. {cause}"
    )


def unfinished_change(situation: Situation, settings: Settings) -> dict[str, Any] | None:
    """While a change is under way, it is all of the plan."""
    host = situation.host
    journal = stored_state(host).get("change") if situation.installable_only else None
    if not journal:
        return None
    driver, phase = installed_driver(situation), journal["phase"]
    old, new = (journal[side]["version"] for side in ("from", "to"))
    steps, rolled_back = [step("driver", "roll back", new, old)], None
    if phase == "installed" and driver:
        steps, actions = [step("driver", "finish", old, new)], _after_install(driver, situation, settings)
    elif phase == "undone":
        activate = activation(driver, host, settings, False) if driver and journal["from"]["works"] else Activation()
        note, load = activation_actions(activate, driver, situation, settings) if driver else ([], [])
        actions = note + load + [{"next": "finish", "driver": _module_options(settings)}] * (not activate.waits_for)
        steps, rolled_back = activation_steps(activate), _tell_rollback(journal, journal["cause"])
    else:
        actions = [_roll_back(INTERRUPTED, settings)]
    action = first_undone(actions, settings, phase)
    tasks = action and {
        **action,
        "disrupts": True,
        "rollout": True,
        "undo": _module_options(settings),
        "undoable": phase == "installed" and action["next"] != "roll_back",
    }
    is_selected = "driver" in settings.selected
    return {
        "reasons": [f"The change from driver {old} to {new} is not finished, and comes before all else."],
        "unfinished": True,
        "steps": steps,
        "rolled_back": rolled_back,
        "deferred": None
        if is_selected
        else "A driver change is not finished. Run site.yml with the tag nvidia_driver.",
        "work": {"nvidia_driver": tasks} if tasks and is_selected else {},
    }


def last_rollback(situation: Situation, settings: Settings) -> tuple[str | None, bool]:
    """The story of the last change if it was undone, and whether this run undid it."""
    last = stored_state(situation.host).get("last_change") or {}
    if not last.get("rolled_back"):
        return None, False
    errors = [
        one["message"]
        for one in situation.host.facts["findings"]
        if one["severity"] == "error" and one["id"] not in NEED_A_DEVICE and one["part"] == "driver"
    ]
    still = f"\nIt does not work either: {listing(errors)}" if errors else ""
    return _tell_rollback(last, last["rolled_back"]) + still, last["run"] == settings.run.get("id")
