"""Private: the steps of a Windows host, and for each role with something to do, all that it needs to do it."""

from __future__ import annotations

from typing import Any

from .._parts.common.settings import ROLES, Settings
from .._parts.common.windows_host import details
from .._parts.common.windows_options import refuse_linux_options
from .._parts.common.work import NOTHING, Work
from .._parts.containers.steps import read_container_wish
from .._parts.cudnn.steps import tell_no_toolkit
from .._parts.cudnn.windows import cudnn_work
from .._parts.driver.activation import tell_busy
from .._parts.driver.windows import driver_work, driver_works, reboot_work, undone_change
from .._parts.environments.windows import torch_work
from .._parts.toolkit.msvc import planned_toolset
from .._parts.toolkit.windows import environment_work, toolkit_work
from .._solver.candidates import Situation, Toolkit
from .._solver.choose import Choice
from .._solver.describe import describe
from .._solver.explain import chosen
from .._solver.host import Host

REPLACEMENTS = ("upgrade", "downgrade", "replace")
NO_CONTAINERS = "The container toolkit is left out: it exists only for Linux."


def _with_reboot(work: dict[str, Work], host: Host, settings: Settings) -> dict[str, Work]:
    """Whichever role runs installers also reboots after them."""
    part = next((part for part in ("driver", "toolkit", "torch") if part in work), None)
    reboot = reboot_work(host, settings) if part and not work.get("driver", NOTHING).steps else NOTHING
    if not (part and reboot.steps):
        return work
    tasks = {**(work[part].tasks or {}), **(reboot.tasks or {})}
    return {**work, part: Work([*reboot.steps, *work[part].steps], tasks or None)}


def _work_by_part(choice: Choice, situation: Situation, settings: Settings) -> dict[str, Work]:
    host = situation.host
    ours = {slot: candidate for slot, candidate in choice.items() if slot.managed}
    toolkit = chosen(choice, "toolkit")
    toolkits = [toolkit, *(one for slot, one in ours.items() if slot.role == "extra" and isinstance(one, Toolkit))]
    work = {}
    if driver := chosen(ours, "driver"):
        work["driver"] = driver_work(driver, host, settings)
    if chosen(ours, "toolkit"):
        work["toolkit"] = toolkit_work(toolkits, situation, settings)
    if cudnn := chosen(ours, "cudnn"):
        work["cudnn"] = cudnn_work(cudnn, toolkit, situation, settings)
    if toolkit and "env" in settings.selected:
        installers_run = bool((work.get("toolkit", NOTHING).tasks or {}).get("toolkits"))
        work["env"] = environment_work(toolkits, host, installers_run)
    if torch := chosen(ours, "torch"):
        work["torch"] = torch_work(torch, situation, settings)
    return _with_reboot(work, host, settings)


def _held(work: dict[str, Work], host: Host, settings: Settings) -> str | None:
    """Why a real host is left untouched although its plan is feasible."""
    steps = [step for part in work.values() for step in part.steps if step["action"] != "reboot"]
    if not steps or not details(host):
        return None
    account, busy = details(host)["account"], host.facts["busy"]
    if settings.held:
        return settings.held
    if not account["elevated"]:
        return f"{account['name']} has no administrator's rights here. Connect as an administrator."
    if "cudnn" in work and work["cudnn"].steps and not work["cudnn"].tasks:
        return tell_no_toolkit(settings)
    if busy and host.driver and any(step["part"] == "driver" for step in steps):
        return f"Installing a driver resets the cards and the screen: {tell_busy(busy)}. Run again when it is idle."
    replaced = [step["part"] for step in steps if step["action"] in REPLACEMENTS]
    if replaced and (jobs := [use for use in busy if use["kind"] == "gpu_job"]):
        return f"Replacing {replaced[0]} could break a running job: {tell_busy(jobs)}. Run again when it has ended."
    return None


def _toolkits(choice: Choice, situation: Situation) -> list[dict[str, Any]]:
    """A what-if names the newest MSVC that nvcc would take; a real host's plan names the one that it will use."""
    rows = {one.cuda.text: one.row for one in choice.values() if isinstance(one, Toolkit) and one.row}
    return [
        {**entry, "msvc": planned_toolset(rows[entry["series"]], situation)} if entry["series"] in rows else entry
        for entry in describe(choice, situation)["toolkits"]
    ]


def derive_windows_work(choice: Choice, situation: Situation, settings: Settings) -> dict[str, Any]:
    if situation.installable_only and "torch" in settings.selected:
        refuse_linux_options(settings.options)
    work = _work_by_part(choice, situation, settings)
    held = _held(work, situation.host, settings) if situation.installable_only else None
    tasks = {
        role: {**found, "tasks": "windows"} for role, part in ROLES.items() if (found := work.get(part, NOTHING).tasks)
    }
    return {
        **({"toolkits": _toolkits(choice, situation)} if details(situation.host) else {}),
        "steps": [step for part in work.values() for step in part.steps],
        "deferred": held,
        "warnings": [NO_CONTAINERS] * (read_container_wish(settings).word not in ("none", "keep")),
        "driver_works": driver_works(situation.host),
        "selected": sorted(settings.selected),
        "work": tasks if situation.installable_only and details(situation.host) and not held else {},
        **(undone_change(situation.host, settings) or {}),
    }
