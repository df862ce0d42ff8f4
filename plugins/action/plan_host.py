"""plan_host is cuda_matrix with the arguments that the roles' tasks have left, which spares a template for each."""

from ..plugin_utils._ansible.action import Arguments, Result, Variables, plain_data
from ..plugin_utils._ansible.request import facts_of, request_of, uniform_of, will_report
from ..plugin_utils._model.errors import InputError
from ..plugin_utils._parts.driver.missing_cards import tell_missing
from .cuda_matrix import ActionModule as CudaMatrix


class ActionModule(CudaMatrix):
    OPTIONS = ("again",)

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        if variables["__gpu_observed"].get("unreachable"):
            return {}
        run, host = self.reader(variables)("__gpu_run") or {}, variables["__gpu_host"]
        usual = "changes" if "alone" in run else "always"
        state = {
            "uniform": uniform_of(variables),
            "done": plain_data(host["done"]),
            "held": plain_data(host["held"]),
            "scheduler_jobs": plain_data(host["scheduler_jobs"]),
            "explain": "never" if arguments.get("again") else run.get("explain") or usual,
        }
        request = request_of(variables)
        result = super().act({**request, **state}, variables)
        if "alone" in run and result["plan"]["work"].get("nvidia_driver", {}).get("rollout"):
            self._require_lockstep(variables)
        if not (will_report(variables) or result["plan"]["work"] or request["purge"]):
            missing = tell_missing(facts_of(request["host"], variables))
            result |= {"failed": True, "msg": missing} if missing else {}
        result |= {"has_work": True} if result["plan"]["work"] else {}
        return {**result, "failed": bool(result.get("failed")) and not will_report(variables)}

    def _require_lockstep(self, variables: Variables) -> None:
        strategy = plain_data(self._task.get_play().strategy)
        if strategy.endswith(("free", "host_pinned")) and len(variables["ansible_play_batch"]) > 1:
            raise InputError(
                f"Under the strategy {strategy}, every host's working driver would change at once, so none was "
                "changed. Give the play strategy: linear or serial: 1."
            )
