"""prove_host is cuda_verify with the facts and the plan that the tasks have left, which are costly to template."""

from typing import cast

from ..plugin_utils._ansible.action import Action, NoOptions
from ..plugin_utils._ansible.card_memory import note_cards
from ..plugin_utils._ansible.request import complete, facts_of
from ..plugin_utils._ansible.variables import Result
from ..plugin_utils._planner.as_found import as_found
from .cuda_verify import Options, prove_and_judge


class ActionModule(Action):
    _requires_connection = True

    def act(self, options: NoOptions) -> Result:
        variables = self.variables
        plan, request, run = variables.plan, variables.request, variables.run.get("prove")
        if plan and run == "if_changed" and not self.check_mode:
            noted = note_cards(self, plan)
            if noted.get("failed"):
                return noted
        if not plan or not plan.get("provable") or variables.state["failure"]:
            return {}
        given: Options = {
            "level": variables.read("gpu_verify_level"),
            "user": cast("str | None", variables.read("gpu_verify_user")),
            "run": run,
            "facts": facts_of(request["host"], variables),
            "plan": as_found(plan, complete(request, variables)) if request["as_found"] else plan,
            "assume_cards": request["assume_cards"],
            "catalog": request["catalog"],
        }
        proof = prove_and_judge(self, given)
        proof["failed"] = bool(proof.get("failed")) and not ("checks" in proof and variables.will_report)
        return proof
