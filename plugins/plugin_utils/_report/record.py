"""Private: one host's record: its status, and what to do about it, from its facts, its plans and its proof."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, cast

from .._model.check import CheckResult
from .._model.errors import listing
from .._model.facts import Facts
from .._model.finding import Finding
from .._model.plan import Plan, Step, empty_plan
from .._model.record import HostRecord
from .._parts.common.work import REPLACEMENTS
from .._parts.driver.health.verdicts import tell_hardware_errors
from .._parts.table import PARTS
from .._planner.findings import has_trait
from .steps import tell_step, tell_why_held

FORMAT = 1
STATUSES = (
    "unreachable",
    "rolled_back",
    "failed",
    "conflict",
    "no_gpu",
    "reboot_required",
    "deferred",
    "pending",
    "changed",
    "converged",
)
FAILING = ("conflict", "rolled_back", "failed", "unreachable")
PRIVATE_PLAN_KEYS = (
    *("work", "selected", "claim", "rival", "driver_works", "unfinished", "provable"),
    *("drained", "deferred_by_scheduler", "later_kernels", "after_change_due", "unpatched", "unanswered", "notes"),
)
AFTER_THE_STEPS = "The plan was acted on, and the host as it is now no longer fits what is asked of it."
UNFINISHED = "A driver change is not finished. Run site.yml to finish or undo it."


class Run(NamedTuple):
    """What a run learnt of one host. `plan` is the first that it made, and `last_plan` the one made after acting."""

    facts: Facts | None = None
    plan: Plan | None = None
    last_plan: Plan | None = None
    checks: Sequence[CheckResult] = ()
    level: str = "device"
    unreachable: str | None = None
    failure: str | None = None
    acted: bool = False
    strict: bool = False
    outage_seconds: int | None = None
    nothing_to_prove: bool = False


def _tell_waiting(step: Step) -> str:
    told = tell_step(step)
    return f"{told[0].upper()}{told[1:]} (not done because {tell_why_held(step)})."


def tell_checks(checks: Sequence[CheckResult], strict: bool) -> list[str]:
    """With `strict`, a check that did not run counts against the host."""
    wording = {"failed": "failed", **({"not_run": "did not run"} if strict else {})}
    return [
        f"Check {one['id']} {wording[one['status']]}: {one['detail']}" for one in checks if one["status"] in wording
    ]


def _standing_errors(run: Run, plan: Plan) -> list[Finding]:
    """Errors in the parts that this run answers for, and that no step is going to mend."""
    mending = set() if plan.get("deferred") else {step["part"] for step in plan["steps"] if step["action"] != "resume"}
    replaced = {step["part"] for step in plan["steps"] if step["action"] in ("install", *REPLACEMENTS)} & mending
    planned = {part.name for part in PARTS if part.column and plan.get(part.column.entries[0])}
    return [
        finding
        for finding in (run.facts or {}).get("findings") or ()
        if finding["severity"] == "error"
        and finding.get("part", "driver") in planned.intersection(plan.get("selected", ()))
        and finding.get("part", "driver") not in (replaced if has_trait(finding, "needs_person") else mending)
        and (run.level == "device" or not has_trait(finding, "needs_device"))
    ]


def tell_steps_in_vain(plan: Plan) -> str | None:
    """Of the plan that is made after acting."""
    left = [tell_step(step) for step in plan["steps"] if not step.get("waits_for") and step["action"] != "reboot"]
    return f"These steps ran and are still needed: {listing(left)}." if left and not plan.get("deferred") else None


def failures(run: Run) -> list[str]:
    if run.failure:
        return [run.failure, *tell_hardware_errors(run.facts)]
    plan = run.last_plan or run.plan
    if plan is None:
        return ["No plan was made for this host."]
    told = [*(() if plan.get("purge") else tell_hardware_errors(run.facts)), *tell_checks(run.checks, run.strict)]
    told += [f"{finding['message']} {finding['fix']}" for finding in _standing_errors(run, plan)]
    if unanswered := plan.get("unanswered"):
        told.append(unanswered)
    if plan.get("unfinished"):
        told.append(UNFINISHED)
    if run.acted and (in_vain := tell_steps_in_vain(plan)):
        told.append(in_vain)
    return told


def judge(run: Run) -> tuple[str, list[str]]:
    """The status, and what a person has to know or do."""
    if run.unreachable:
        return "unreachable", [run.unreachable]
    plan = run.last_plan or run.plan or empty_plan()
    if rolled_back := plan.get("rolled_back"):
        due = [
            f"Reboot it to load that driver ({step['waits_for']})." for step in plan["steps"] if step.get("waits_for")
        ]
        return "rolled_back", [rolled_back, *due, *filter(None, [run.failure])]
    if told := failures(run):
        return "failed", [*told, *filter(None, [plan.get("deferred")])]
    if not plan["feasible"]:
        when = [AFTER_THE_STEPS] if run.acted else []
        return "conflict", [*when, *(conflict["message"] for conflict in plan["conflicts"])]
    if plan.get("no_gpu"):
        return "no_gpu", []
    driver_steps = [step for step in plan["steps"] if step["part"] == "driver"]
    if [step["action"] for step in driver_steps] == ["reboot"] and not plan.get("deferred_by_scheduler"):
        waits_for = driver_steps[0].get("waits_for") and tell_why_held(driver_steps[0])
        return "reboot_required", [
            f"Reboot it to load the driver{f' (not done because {waits_for})' if waits_for else ''}."
        ]
    if reason := plan.get("deferred") or plan.get("deferred_by_scheduler"):
        return "deferred", [reason]
    if plan["steps"] and all(step.get("waits_for") for step in plan["steps"]):
        awaits_reboot = any(step["action"] == "reboot" and step["part"] != "driver" for step in plan["steps"])
        return "reboot_required" if awaits_reboot else "deferred", [_tell_waiting(step) for step in plan["steps"]]
    if plan.get("purge"):
        return "pending" if plan["steps"] else "changed" if run.acted else "converged", list(plan["warnings"])
    if plan["steps"]:
        return "pending", ["Run patch.yml without --check to carry out the plan."] if "unpatched" in plan else []
    waiting = [check for check in run.checks if check["status"] == "not_run"]
    notes = (
        [f"Not proved: {listing(check['id'] for check in waiting)}, because {waiting[0]['detail']}."] if waiting else []
    )
    unreached = dict.fromkeys(cards for check in run.checks for cards in check.get("out_of_reach", ()))
    notes += [f"Not proved: {cards}." for cards in unreached]
    if not (run.checks or run.nothing_to_prove) and run.level != "none" and "managed" in (run.facts or {}):
        notes = ["Not proved since the host last changed or booted: run verify.yml."]
    return "changed" if run.acted else "converged", notes


def _steps_left(first: Plan, last: Plan | None) -> list[Step] | None:
    if not last or not last["feasible"] or last.get("no_gpu") or last.get("rival"):
        return None
    # While a driver change is under way or being undone, the plan holds nothing else.
    if last.get("unfinished") or last.get("rolled_back"):
        return [*first["steps"], *(step for step in last["steps"] if step not in first["steps"])]
    return last["steps"]


def host_record(name: str, run: Run, observed_at: str) -> HostRecord:
    status, messages = judge(run)
    last_plan = run.last_plan or empty_plan()
    if drained := last_plan.get("drained"):
        messages.append(drained)
    messages += [*last_plan.get("later_kernels", ()), *last_plan.get("unpatched", ())]
    messages += (run.last_plan or run.plan or last_plan).get("notes", ())
    if run.outage_seconds is not None:
        messages.append(f"Its outage lasted {run.outage_seconds} seconds.")
    facts = run.facts and {key: value for key, value in run.facts.items() if key != "managed"}
    plan = run.plan and {key: value for key, value in run.plan.items() if key not in PRIVATE_PLAN_KEYS}
    record: HostRecord = {
        "format": FORMAT,
        "host": name,
        "observed_at": observed_at,
        "status": status,
        "messages": messages,
        "facts": cast("Facts | None", facts),
        "plan": cast("Plan | None", plan),
        "verify_level": run.level,
        "checks": list(run.checks),
        "outage_seconds": run.outage_seconds,
    }
    if run.acted and run.plan:
        record["steps_left"] = _steps_left(run.plan, run.last_plan)
    return record
