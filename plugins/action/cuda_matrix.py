"""cuda_matrix runs on the controller alone."""

from collections.abc import Mapping

from ansible.utils.display import Display

from ..plugin_utils._ansible.action import Action, Arguments, Result, Variables, refuse_unknown
from ..plugin_utils._ansible.request import complete
from ..plugin_utils._ansible.run import PATIENCE_SECONDS, has_unfinished_change, is_seen_running, rival, this_run
from ..plugin_utils._ansible.url_logins import public
from ..plugin_utils._model.spelling import read_choice
from ..plugin_utils._parts.common.stack_options import read_stack_options
from ..plugin_utils._parts.common.wishes import VARIABLES
from ..plugin_utils._planner.downloads import with_prefetch
from ..plugin_utils._planner.logins import with_logins_hidden
from ..plugin_utils._planner.plan import make_plan
from ..plugin_utils._report.terminal import tell_plan

HOST = ("host", "cards", "os", "assume_cards", "catalog")
INSTALLING = (
    "installable_only",
    "as_found",
    "roles",
    "reboot",
    "torch_path",
    "torch_packages",
    "mirrors",
    "options",
    "unsupported",
    "stack_options",
    "done",
    "held",
    "scheduler_jobs",
    "purge",
)
FLEET = ("lock_file", "lock_host", "lock_update", "uniform")
ARGUMENTS = (*VARIABLES, *HOST, *INSTALLING, *FLEET, "explain")
NOTHING_TO_PROVE = ("no_gpu", "purge", "rival", "rolled_back")


class ActionModule(Action):
    OPTIONS: tuple[str, ...] = (*ARGUMENTS, "request")

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        arguments = public({**(arguments.pop("request", None) or {}), **arguments})
        refuse_unknown(arguments, ARGUMENTS, "cuda_matrix")
        explain = read_choice(arguments.get("explain"), "explain", ("never", "changes", "always"))
        arguments = complete(arguments, variables)
        facts = arguments["host"] if isinstance(arguments["host"], Mapping) else {}
        claim, run = (facts.get("managed") or {}).get("claim") or {}, this_run()
        plan = make_plan({**arguments, "run": run, "rival": rival(claim, run)})
        plan = with_logins_hidden(plan, facts)
        if plan.get("rival") and has_unfinished_change(facts) and not is_seen_running(claim):
            plan["unfinished"] = True
        plan["provable"] = plan["feasible"] and not any(map(plan.get, NOTHING_TO_PROVE))
        if plan["work"] and facts.get("package_manager"):
            plan["work"] = with_prefetch(plan["work"])
        if plan["work"] and claim:
            patience = PATIENCE_SECONDS + 2 * read_stack_options(arguments.get("stack_options") or {}).busy_wait
            plan["claim"] = {"run": {**run, "patience": patience}, "seen": (claim.get("run") or {}).get("id")}
        if not plan["feasible"]:
            return {
                "failed": True,
                "plan": plan,
                "msg": " ".join(conflict["message"] for conflict in plan["conflicts"]),
            }
        if explain == "always" or (explain == "changes" and plan["steps"]):
            Display().display(tell_plan(variables["inventory_hostname"], plan))
        if self._task.check_mode:
            return {"changed": bool(plan["work"]), "plan": {**plan, "work": {}}}
        return {"plan": plan}
