"""The controller's half of cuda_verify: draws up the checks, and judges their results."""

from typing import Any

from ..module_utils._tasks.prove import DEFAULT_USER
from ..plugin_utils._ansible.action import Action, Arguments, Result, Variables
from ..plugin_utils._ansible.observe import observe
from ..plugin_utils._ansible.request import facts_of
from ..plugin_utils._catalog.tables import load_catalog
from ..plugin_utils._model.spelling import read_choice, read_flag, read_list
from ..plugin_utils._parts.common.host import read_host
from ..plugin_utils._planner import checks
from ..plugin_utils._report.record import tell_checks


def _not_run(reason: str) -> list[dict[str, Any]]:
    return [{"id": "host", "level": "install", "status": "not_run", "detail": reason}]


class ActionModule(Action):
    OPTIONS: tuple[str, ...] = (
        "level",
        "user",
        "timeout",
        "run",
        "strict",
        "facts",
        "plan",
        "torch_path",
        "assume_cards",
        "catalog",
    )
    _requires_connection = True

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        level = read_choice(arguments.get("level"), "gpu_verify_level", checks.LEVELS)
        run = read_choice(arguments.get("run"), "run", ("always", "if_changed", "never"))
        result: Result = {"checks": []}
        if level != "none":
            result = self._prove(
                arguments, variables, level, "never" if self._task.check_mode and run != "always" else run
            )
        if result.get("failed"):
            return result
        strict = run == "always" and read_flag(arguments.get("strict", True), "strict")
        told = tell_checks(result["checks"], strict)
        return {
            **result,
            "level": level,
            "strict": strict,
            **({"failed": True, "msg": "\n".join(told)} if told else {}),
        }

    def _prove(self, arguments: Arguments, variables: Variables, level: str, run: str) -> Result:
        facts, plan = arguments.get("facts"), arguments.get("plan")
        if not facts:
            observed = observe(self, {name: arguments.get(name) for name in ("torch_path", "catalog")}, variables)
            if observed.get("failed"):
                return observed
            facts = observed["ansible_facts"]["gpu"]
        facts = facts_of(facts, variables)
        if "managed" not in facts:
            return {"checks": _not_run("the host is only described") if run == "always" else []}
        catalog = load_catalog(arguments.get("catalog"))
        host = read_host(facts, read_list(arguments.get("assume_cards")), catalog)
        if not host.cards:
            return {"checks": _not_run("the host has no usable NVIDIA card")}
        wanted = checks.draw_up(host, None if plan and plan.get("deferred") else plan, level, catalog)
        user = arguments.get("user") or DEFAULT_USER
        fingerprint = checks.fingerprint(facts, wanted, user, host.windows)
        last = checks.last_proof(facts, fingerprint)
        wait = checks.why_cards_must_wait(facts, plan, spare_jobs=run != "always")
        if not wanted or run == "never" or (run == "if_changed" and not checks.could_say_more(last, bool(wait))):
            return {"checks": last}
        options = {
            "checks": checks.postponed(wanted, wait),
            "programs": checks.programs(host.windows),
            "fingerprint": fingerprint,
        }
        options |= {"timeout": arguments["timeout"]} if arguments.get("timeout") else {}
        options |= {} if host.windows else {"user": user}
        module = "gpulab.cuda.win_cuda_verify" if host.windows else "gpulab.cuda.cuda_verify"
        result: Result = self._execute_module(module, module_args=options, task_vars=variables)
        return result
