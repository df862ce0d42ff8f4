"""Private: the step that takes a login out of a file of the collection's that everyone can read."""

from __future__ import annotations

from .._model.facts import Facts
from .._model.plan import Plan, RoleWork
from .._parts.common.work import step

UNTOUCHED = ("no_gpu", "purge", "rival", "rolled_back")


class LoginsWork(RoleWork):
    files: list[str]


def with_logins_hidden(plan: Plan, facts: Facts) -> Plan:
    """It disturbs no job, so it does not wait with the other steps. download_route takes it, before any role."""
    exposed = (facts.get("managed") or {}).get("exposed_logins")
    if not exposed or not plan["feasible"] or any(map(plan.get, UNTOUCHED)):
        return plan
    warning = f"Every user could read the password in {', '.join(exposed)}, and the journal may have it. Change it."
    hiding: LoginsWork = {"files": exposed}
    return {
        **plan,
        "steps": [*(step("source", "repair", None, path) for path in exposed), *plan["steps"]],
        "warnings": [*plan["warnings"], warning],
        "work": {**plan["work"], "logins": hiding},
    }
