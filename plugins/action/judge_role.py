"""judge_role ends a role that runs alone, where no report tells how it went."""

from __future__ import annotations

from ansible.utils.display import Display

from ..plugin_utils._ansible.action import Action, Arguments, Result, Variables, plain_data
from ..plugin_utils._report.record import UNFINISHED, tell_failure
from ..plugin_utils._report.text import printable


class ActionModule(Action):
    def act(self, arguments: Arguments, variables: Variables) -> Result:
        plan = plain_data(variables["gpu_plan_result"].get("plan") or {})
        told = [plan.get("rolled_back"), tell_failure(plain_data(variables["__gpu_host"]["failure"]))]
        if variables["__gpu_observed"].get("unreachable"):
            told.append(plain_data(variables["__gpu_observed"]["msg"]))
        if plan.get("unfinished") and not any(told):
            told.append(UNFINISHED)
        waits = plan.get("deferred") or plan.get("deferred_by_scheduler")
        if any(told):
            return {"failed": True, "msg": "\n".join(filter(None, [*told, waits, plan.get("drained")]))}
        if waits:
            Display().warning(printable(f"{variables['inventory_hostname']} is deferred: {waits}"))
        return {}
