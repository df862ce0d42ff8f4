"""prove_host is cuda_verify with the facts and the plan that the tasks have left, which are costly to template."""

from ..plugin_utils._ansible.action import Arguments, Result, Variables, plain_data
from ..plugin_utils._ansible.card_memory import note_cards
from ..plugin_utils._ansible.request import complete, facts_of, request_of, will_report
from ..plugin_utils._planner.as_found import as_found
from .cuda_verify import ActionModule as CudaVerify


class ActionModule(CudaVerify):
    OPTIONS = ()

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        plan, read = variables.get("gpu_plan_result", {}).get("plan") or {}, self.reader(variables)
        prove = (read("__gpu_run") or {}).get("prove")
        if plan and prove == "if_changed" and not self._task.check_mode:
            noted = note_cards(self, plain_data(plan), variables)
            if noted.get("failed"):
                return noted
        if variables["__gpu_host"]["failure"] or not plan.get("provable"):
            return {}
        request, plan = request_of(variables), plain_data(plan)
        given = {
            "level": read("gpu_verify_level"),
            "user": read("gpu_verify_user"),
            "run": prove,
            "facts": facts_of(request["host"], variables),
            "plan": as_found(plan, complete(request, variables)) if request["as_found"] else plan,
            **{name: request[name] for name in ("assume_cards", "catalog")},
        }
        result = super().act(given, variables)
        return {**result, "failed": bool(result.get("failed")) and not ("checks" in result and will_report(variables))}
