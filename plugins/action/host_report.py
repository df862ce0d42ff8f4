"""host_report runs on the controller alone, so that it can also report a host that is down."""

from collections.abc import Mapping

from ..plugin_utils._ansible.action import Action, Arguments, Result, Variables, controller_path, plain_data
from ..plugin_utils._ansible.card_memory import observed_cards, reported_cards
from ..plugin_utils._ansible.record import record_in_context
from ..plugin_utils._ansible.request import facts_of, request_of
from ..plugin_utils._model.spelling import read_choice, read_list
from ..plugin_utils._report.files import DEFAULT_FOLDER, write_host
from ..plugin_utils._report.record import FAILING, STATUSES, Run, tell_failure

LEFT_BY_THE_TASKS = ("__gpu_observed", "gpu_plan_result", "gpu_verify_result")
INTERRUPTED = "Interrupted: the run ended while it changed this host. Run it again."


class ActionModule(Action):
    OPTIONS = ("folder", "fail_on", "interrupted")

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        state = variables["__gpu_host"]
        first_plan = plain_data(state["first_plan"])
        left = {} if arguments.get("interrupted") else variables
        observed, planned, proof = (left.get(name) or {} for name in LEFT_BY_THE_TASKS)
        plan = plain_data(planned.get("plan"))
        failure = INTERRUPTED if arguments.get("interrupted") else tell_failure(plain_data(state["failure"]))
        lost = next((str(result["msg"]) for result in (observed, proof) if result.get("unreachable")), None)
        was_seen = bool(observed) and not (observed.get("unreachable") or observed.get("failed"))
        facts = facts_of(request_of(variables).get("host"), variables) if was_seen or first_plan else None
        run = Run(
            facts=facts if isinstance(facts, Mapping) else None,
            plan=first_plan or plan or None,
            last_plan=plan or None,
            checks=plain_data(proof.get("checks", ())),
            level=str(proof.get("level", "device")),
            unreachable=lost,
            failure=failure,
            acted=bool(first_plan),
            strict=bool(proof.get("strict")),
        )
        record = record_in_context(variables["inventory_hostname"], run, variables)
        folder = controller_path(arguments.get("folder") or DEFAULT_FOLDER)
        # A run that could not see the host must not make its cards forgotten.
        record["known_cards"] = observed_cards(run.facts) or reported_cards(folder, record["host"])
        write_host(folder, record)
        typed = arguments.get("fail_on")
        typed = FAILING if typed in (None, "") else read_list(typed.strip("[] ") if isinstance(typed, str) else typed)
        failing = [read_choice(status, "gpu_fail_on", STATUSES) for status in typed]
        return {"status": record["status"], "fails": record["status"] in failing}
