"""Private: a plan's steps in words, and which of them a run has taken."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from .._model.plan import Step, empty_plan
from .._model.record import HostRecord
from .._parts.common.busy import REBOOT_IS_OFF

LOADING = ("reboot", "reload")
KINDS_OF_CHANGE: tuple[Literal["added", "changed", "removed"], ...] = ("added", "changed", "removed")


class Outcome(NamedTuple):
    """`state` is done, to do, held back, or unknown after a run that did not see the host again."""

    step: Step
    state: str


def tell_subject(step: Step, versions: str | None) -> str:
    return f"environment ({versions})" if step.get("without_torch") else f"{step['part']} {versions}"


def _leaving(step: Step) -> list[str]:
    """An old driver's package that stays at another version is not removed."""
    changed = step["packages"]["changed"] if "packages" in step else ()
    return [name for name in step.get("removes") or () if name not in changed]


def tell_step(step: Step) -> str:
    if step["action"] == "resume":
        return f"check the host, and put it back into service ({step['to']})"
    if step["action"] == "reboot" and step["part"] != "driver":
        return f"reboot for {step['to']}"
    if step["action"] in LOADING:
        return "reboot" if step["action"] == "reboot" else "reload the kernel modules"
    if step["action"] == "restart":
        return f"restart {step['to']}"
    removes = f" (removes {', '.join(leaving)})" if (leaving := _leaving(step)) else ""
    if step["action"] == "remove":
        return f"purge {step['part']} {step['from'] or ''}".strip() + removes
    change = f"{step['from']} to {step['to']}" if step["from"] not in (None, step["to"]) else step["to"]
    place = f" in {step['path']}" if step.get("path") else ""
    return f"{step['action']} {tell_subject(step, change)}{place}{removes}"


def tell_why_held(step: Step) -> str:
    why = step.get("waits_for")
    return f"{why}; when_idle or when_needed would allow it" if why == REBOOT_IS_OFF else str(why)


def tell_with_hold(step: Step) -> str:
    return tell_step(step) + (f" (held back because {tell_why_held(step)})" if step.get("waits_for") else "")


def tell_packages(steps: Sequence[Step]) -> str:
    """Empty where no package changes, or no package manager has said."""
    simulated = [step for step in steps if "packages" in step]
    counts = {kind: sum(len(step["packages"][kind]) for step in simulated) for kind in KINDS_OF_CHANGE}
    megabytes = sum(step.get("download_mb", 0) for step in simulated)
    size = "under 1 MB" if 0 < megabytes < 1 else f"{megabytes:,.0f} MB"
    told = ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    return f"{size} of packages: {told}" if told else ""


def has_acted(record: HostRecord) -> bool:
    """The records of earlier releases have only their status to tell by."""
    return "steps_left" in record or record["status"] in ("changed", "rolled_back")


def _kind(step: Step) -> tuple[object, ...]:
    action = LOADING[0] if step["action"] in LOADING else step["action"]
    return step["part"], action, step.get("path"), step.get("toolkit")


def _successor(step: Step, planned: Sequence[Step], left: Sequence[Step]) -> Step | None:
    """The same step in the later plan, which may spell its goal otherwise."""
    others = {one["to"] for one in planned if _kind(one) == _kind(step)} - {step["to"]}
    return next((one for one in left if _kind(one) == _kind(step) and one["to"] not in others), None)


def due_steps(record: HostRecord) -> list[Step]:
    return [step for step, state in outcomes(record) if state in ("to do", "held back")]


def outcomes(record: HostRecord) -> list[Outcome]:
    """The steps that were planned, and then any that the run found to be needed as well."""
    plan = record.get("plan") or empty_plan()
    planned, left = plan["steps"], record.get("steps_left", [] if record["status"] == "changed" else plan["steps"])
    if left is None:
        return [Outcome(step, "unknown") for step in planned]

    def still_due(step: Step) -> Outcome:
        return Outcome(step, "held back" if step.get("waits_for") or record["status"] == "deferred" else "to do")

    successors = [_successor(step, planned, left) for step in planned]
    told = [
        still_due(later) if later else Outcome(step, "done") for step, later in zip(planned, successors, strict=True)
    ]
    return [*told, *(still_due(step) for step in left if step not in successors)]
