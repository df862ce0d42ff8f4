"""judge_role ends a role that runs alone, where no report tells how it went."""

from __future__ import annotations

from ansible.utils.display import Display

from ..plugin_utils._ansible.action import Action, NoOptions
from ..plugin_utils._ansible.failure import tell_failure
from ..plugin_utils._ansible.variables import Result
from ..plugin_utils._model.plan import empty_plan
from ..plugin_utils._report.record import UNFINISHED, tell_steps_in_vain
from ..plugin_utils._report.text import printable


class ActionModule(Action):
    def act(self, options: NoOptions) -> Result:
        plan, observed = self.variables.plan or empty_plan(), self.variables.observed
        told = [plan.get("rolled_back"), tell_failure(self.variables.state["failure"])]
        if observed.get("unreachable"):
            told.append(observed["msg"])
        if plan.get("unfinished") and not any(told):
            told.append(UNFINISHED)
        if self.variables.state["first_plan"] and not any(told):
            told.append(tell_steps_in_vain(plan))
        waits = plan.get("deferred") or plan.get("deferred_by_scheduler")
        if any(told):
            return {"failed": True, "msg": "\n".join(filter(None, [*told, waits, plan.get("drained")]))}
        if waits:
            Display().warning(printable(f"{self.variables.name} is deferred: {waits}"))
        return {}
