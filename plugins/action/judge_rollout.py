"""judge_rollout keeps gpu_max_failures. Failures are rescued, so Ansible's own max_fail_percentage never sees them."""

from __future__ import annotations

from ..plugin_utils._ansible.action import Action, NoOptions
from ..plugin_utils._ansible.variables import Result, Variables, plain_data
from ..plugin_utils._parts.common.stack_options import read_failure_limit


class Judged(Result):
    held: str
    change_failed: bool


def has_failed(variables: Variables) -> bool:
    state, plan = variables.state, variables.plan
    ended_well = plan and plan.get("driver_works") and not (plan.get("rolled_back") or plan.get("unfinished"))
    return bool(state["first_plan"] and (state["failure"] or not ended_well))


def why_held(variables: Variables) -> str:
    groups, limit = variables.raw["groups"], read_failure_limit(variables.read("gpu_max_failures"))
    dropped_out = {*variables.names("ansible_play_hosts_all")} - {*variables.names("ansible_play_hosts")}
    failed = {*plain_data(groups.get("gpulab_failed_driver_changes", []))}
    failed |= dropped_out.intersection(plain_data(groups.get("gpulab_driver_changes", [])))
    if len(failed) < limit:
        return ""
    return (
        f"The driver change failed on {', '.join(sorted(failed))}, so this host was left as it is "
        f"(gpu_max_failures is {limit})."
    )


class ActionModule(Action):
    def act(self, options: NoOptions) -> Judged:
        return {"held": why_held(self.variables), "change_failed": has_failed(self.variables)}
