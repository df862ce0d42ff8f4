"""Private: the plan's steps, and for each role with something to do, all that it needs to do it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._parts.common.settings import ROLES, Settings
from .._parts.common.work import Work
from .._parts.containers.steps import container_entry, container_work
from .._parts.cudnn.steps import cudnn_work, tell_no_toolkit
from .._parts.driver.activation import is_active, tell_busy
from .._parts.driver.change import installed_driver, last_rollback, replacement_work
from .._parts.driver.install import later_kernel_warnings
from .._parts.driver.steps import driver_work
from .._parts.environments.steps import torch_work
from .._parts.toolkit.shell import shell_work
from .._parts.toolkit.steps import toolkit_work
from .._solver.candidates import Situation, Toolkit
from .._solver.choose import Choice
from .._solver.explain import chosen
from .windows_steps import derive_windows_work

REPLACEMENTS = ("upgrade", "downgrade", "replace")


def _work_by_part(choice: Choice, situation: Situation, settings: Settings) -> dict[str, Work]:
    host = situation.host
    ours = {slot: candidate for slot, candidate in choice.items() if slot.managed}
    toolkit = chosen(choice, "toolkit")
    extras = [one for slot, one in choice.items() if slot.role == "extra" and isinstance(one, Toolkit)]
    work = {}
    if driver := chosen(ours, "driver"):
        work["driver"] = (replacement_work if host.driver and not driver.installed else driver_work)(
            driver, situation, settings
        )
    if chosen(ours, "toolkit"):
        work["toolkit"] = toolkit_work([toolkit, *extras], chosen(choice, "driver"), situation, settings)
    if cudnn := chosen(ours, "cudnn"):
        work["cudnn"] = cudnn_work(cudnn, toolkit, situation, settings)
    if toolkit and "env" in settings.selected:
        work["env"] = shell_work([toolkit, *extras], host)
    if torch := chosen(ours, "torch"):
        work["torch"] = torch_work(torch, situation, settings)
    work["container_toolkit"] = container_work(chosen(choice, "driver"), situation, settings)
    return work


def _held(work: dict[str, Work], facts: Mapping[str, Any], settings: Settings) -> str | None:
    """Why a real host is left untouched although its plan is feasible."""
    if not any(part.steps for part in work.values()):
        return None
    if held := settings.held or next((part.held for part in work.values() if part.held), None):
        return held
    if any(finding["id"] == "card_off_the_bus" for finding in facts.get("findings") or ()):
        return "Nothing is changed while a card is off the bus: no software mends that."
    if "cudnn" in work and work["cudnn"].steps and not work["cudnn"].tasks:
        return tell_no_toolkit(settings)
    replaced = [step["part"] for part in work.values() for step in part.steps if step["action"] in REPLACEMENTS]
    jobs = [use for use in facts.get("busy") or () if isinstance(use, Mapping) and use["kind"] == "gpu_job"]
    # A driver change waits for the jobs by itself, and all else comes after it.
    if replaced and jobs and "driver" not in replaced:
        return f"Replacing {replaced[0]} could break a running job: {tell_busy(jobs)}. Run again when it has ended."
    return None


def derive_work(choice: Choice, situation: Situation, settings: Settings) -> dict[str, Any]:
    """`warnings` are to be added to the solver's."""
    if situation.host.windows:
        return derive_windows_work(choice, situation, settings)
    work = _work_by_part(choice, situation, settings)
    held = _held(work, situation.host.facts, settings) if situation.installable_only else None
    tasks = {role: work[part].tasks for role, part in ROLES.items() if part in work and work[part].tasks}
    rollback, is_this_run = last_rollback(situation, settings)
    is_retried = "driver" in work and any(step["action"] in REPLACEMENTS for step in work["driver"].steps)
    driver = installed_driver(situation)
    later_kernels = later_kernel_warnings(driver, situation.host, settings) if driver and "driver" in work else []
    return {
        "container_toolkit": container_entry(situation, settings),
        "steps": [step for part in work.values() for step in part.steps],
        "warnings": [text for part in work.values() for text in part.warnings]
        + later_kernels
        + [rollback] * bool(rollback and is_retried and not is_this_run),
        "later_kernels": later_kernels,
        "deferred": held,
        "rolled_back": rollback if is_this_run else None,
        "driver_works": bool(driver and is_active(driver, situation.host)),
        "selected": sorted(settings.selected),
        "work": tasks if situation.installable_only and not held and not is_this_run else {},
    }
