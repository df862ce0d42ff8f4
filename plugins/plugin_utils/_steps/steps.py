"""Private: the plan's steps, and for each role with something to do, all that it needs to do it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._solver.candidates import Situation, Toolkit
from .._solver.choose import Choice
from .._solver.explain import chosen
from .cudnn import cudnn_work
from .driver import driver_work
from .reboot import tell_busy
from .settings import ROLES, Settings
from .shell import shell_work
from .toolkit import toolkit_work
from .torch import torch_work
from .work import Work

REPLACEMENTS = ("upgrade", "downgrade", "replace")


def _work_by_part(choice: Choice, situation: Situation, settings: Settings) -> dict[str, Work]:
    host, wishes = situation.host, situation.wishes
    ours = {slot: candidate for slot, candidate in choice.items() if slot.managed}
    toolkit = chosen(choice, "toolkit")
    extras = [one for slot, one in ours.items() if slot.role == "extra" and isinstance(one, Toolkit)]
    work = {}
    if driver := chosen(ours, "driver"):
        work["driver"] = driver_work(driver, wishes.driver, host, settings)
    if chosen(ours, "toolkit"):
        work["toolkit"] = toolkit_work([toolkit, *extras], chosen(choice, "driver"), situation)
    if cudnn := chosen(ours, "cudnn"):
        work["cudnn"] = cudnn_work(cudnn, toolkit, situation, settings)
    if toolkit and "env" in settings.selected:
        work["env"] = shell_work(toolkit, host)
    if torch := chosen(ours, "torch"):
        work["torch"] = torch_work(torch, situation, settings)
    return work


def _held(work: dict[str, Work], facts: Mapping[str, Any]) -> str | None:
    """Why a real host is left untouched although its plan is feasible."""
    first = work["driver"].steps[0] if "driver" in work and work["driver"].steps else {}
    if first.get("action") in REPLACEMENTS:
        return (
            f"Driver {first['from']} would have to give way to {first['to']}, and the roles do not replace a driver, "
            "having no way back. Remove its packages, or set nvidia_driver_version to keep."
        )
    if "cudnn" in work and work["cudnn"].steps and not work["cudnn"].tasks:
        return "cuDNN goes into a toolkit, and the plan has none. Set cuda_toolkit_version to keep or auto."
    if "toolkit" in work and any(step["action"] in REPLACEMENTS for step in work["toolkit"].steps):
        return "The roles do not replace a toolkit within its series. Set cuda_toolkit_version to the series alone."
    replaced = [step["part"] for part in work.values() for step in part.steps if step["action"] in REPLACEMENTS]
    jobs = [use for use in facts.get("busy") or () if isinstance(use, Mapping) and use["kind"] == "gpu_job"]
    if replaced and jobs:
        return f"Replacing {replaced[0]} could break a running job: {tell_busy(jobs)}. Run again when it has ended."
    return None


def derive_work(choice: Choice, situation: Situation, settings: Settings) -> dict[str, Any]:
    work = _work_by_part(choice, situation, settings)
    held = _held(work, situation.host.facts) if situation.installable_only else None
    tasks = {role: work[part].tasks for role, part in ROLES.items() if part in work and work[part].tasks}
    return {
        "steps": [step for part in work.values() for step in part.steps],
        "deferred": held,
        "selected": sorted(settings.selected),
        "work": tasks if situation.installable_only and not held else {},
    }
