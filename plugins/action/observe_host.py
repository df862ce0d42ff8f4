"""observe_host gathers a host's wishes on the controller, and then runs gpu_facts."""

import contextlib
import gc
import time
from typing import TypedDict, cast

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils._driver.observed import KnownCards
from ..module_utils._packages.offer_shapes import Glance
from ..plugin_utils._ansible.action import controller_path
from ..plugin_utils._ansible.card_memory import observed_cards, reported_cards
from ..plugin_utils._ansible.observe import ObserveOptions, observe
from ..plugin_utils._ansible.offers import AskingAction, consult
from ..plugin_utils._ansible.request import complete, facts_of, packed
from ..plugin_utils._ansible.run import has_orphaned_step
from ..plugin_utils._ansible.url_logins import public
from ..plugin_utils._ansible.variables import Observation, Observed, plain_data
from ..plugin_utils._ansible.windows import is_windows
from ..plugin_utils._ansible.wishes import read_request
from ..plugin_utils._catalog.cards import card_names
from ..plugin_utils._catalog.tables import SHIPPED
from ..plugin_utils._model.arguments import Arguments
from ..plugin_utils._model.errors import InputError
from ..plugin_utils._model.facts import Facts
from ..plugin_utils._model.spelling import text_of
from ..plugin_utils._parts.common.stack_options import read_seconds
from ..plugin_utils._parts.driver.missing_cards import read_removed_cards
from ..plugin_utils._parts.environments.entries import listed_environments
from ..plugin_utils._parts.table import ROLES
from ..plugin_utils._planner.offers import standing_questions, with_earlier_answers, with_glance
from ..plugin_utils._planner.plan import make_plan
from ..plugin_utils._report.files import DEFAULT_FOLDER

POLL_SECONDS = 5

# Ansible imports this file before it forks a worker for each host and task, so they all inherit the tables.
# What cannot be loaded here fails the task that needs it.
with contextlib.suppress(InputError):
    SHIPPED.load()
    card_names(SHIPPED)
# Or a worker's garbage collector would walk all that it inherited, and so copy every page.
gc.freeze()


class Options(TypedDict, total=False):
    again: object


class ActionModule(AskingAction):
    OPTIONS = tuple(Options.__annotations__)
    _requires_connection = True

    def act(self, options: Options) -> Observed:
        read = self.variables.read
        earlier = self.variables.request if options.get("again") else None
        request = earlier or public(read_request(self.variables))
        group = str(read("gpu_uniform_group") or "").strip()
        wishes: Observed = {
            "request": request,
            "uniform_group": group,
            "windows": is_windows(self),
            "roles": [*ROLES, "cuda_purge"],
        }
        if request["host"]:
            return wishes
        # The report needs the wishes also of a host that fails here.
        try:
            typed = request["options"] or {}
            asked: ObserveOptions = {
                "torch_path": request["torch_path"],
                "torch_environments": listed_environments(typed),
                "torch_wheelhouse": typed["torch_wheelhouse"],
                "idle_command": read("gpu_idle_command"),
                "idle_login": read("gpu_idle_login"),
                "card_settings": bool(typed["gpu_settings"] or typed["gpu_slurm"]),
                "catalog": request["catalog"],
            }
            result = self._observe_when_settled(asked, {} if earlier else self._standing(request))
        except AnsibleConnectionFailure as error:
            return {**wishes, "unreachable": True, "msg": str(error)}
        except (AnsibleError, InputError) as error:
            return {**wishes, "failed": True, "msg": str(error)}
        if not result.get("failed"):
            facts = result["ansible_facts"]["gpu"]
            if earlier:
                facts = with_earlier_answers(facts, facts_of(None, self.variables))
            if glance := cast(dict[str, object], result).pop("glance", None):
                facts = self._with_glance(facts, request, plain_data(glance))
            if group and not (earlier or request["as_found"]):
                facts = self._with_offers(facts, request)
            result["ansible_facts"]["gpu"] = packed(facts)
        return {**wishes, **result}

    def _standing(self, request: Arguments) -> dict[str, object]:
        has_bundle = text_of(self.variables.read("gpu_bundle"), "gpu_bundle")
        is_settled = has_bundle or request["lock_file"] or request["purge"] or is_windows(self)
        questions = [] if is_settled else standing_questions(request)
        return self.routed(questions) if questions else {}

    def _alone(self, facts: Facts, request: Arguments) -> Arguments:
        """The group has yet to agree, and a new member to borrow its entry in the lock file."""
        with contextlib.suppress(InputError):
            return complete({**request, "host": facts}, self.variables)
        return complete({**request, "host": facts, "lock_file": None}, self.variables)

    def _with_glance(self, facts: Facts, request: Arguments, glance: Glance) -> Facts:
        # The host's own plan fails on the same error, and says so.
        with contextlib.suppress(InputError):
            if inquiry := make_plan(self._alone(facts, request)).get("inquiry"):
                return with_glance(facts, inquiry, glance)
        return facts

    def _with_offers(self, facts: Facts, request: Arguments) -> Facts:
        """A uniform group agrees before its hosts are planned, and must know what each can have."""
        with contextlib.suppress(InputError):
            return consult(self._alone(facts, request), make_plan, self.ask)[1] or facts
        return facts

    def _observe_when_settled(self, options: ObserveOptions, private_options: dict[str, object]) -> Observation:
        """A step outlives its connection and its run, and what it leaves decides what comes next."""
        read = self.variables.read
        seconds = read_seconds(read("gpu_package_lock_wait"), "gpu_package_lock_wait", 600)
        earlier_cards, removed_cards = self._earlier_cards(), read_removed_cards(read("gpu_removed_cards"))
        deadline = time.monotonic() + seconds
        while True:
            result = observe(self, options, earlier_cards, removed_cards, private_options)
            if result.get("failed") or self.variables.state["failure"]:
                return result
            if not has_orphaned_step(result["ansible_facts"]["gpu"]):
                return result
            if time.monotonic() > deadline:
                raise InputError(
                    f"A step that lost its connection is still changing the host after {seconds} seconds. "
                    "Run site.yml again to finish the change, or raise gpu_package_lock_wait."
                )
            time.sleep(POLL_SECONDS)

    def _earlier_cards(self) -> list[KnownCards | None]:
        """A card can also go during this run, at a reboot."""
        folder = controller_path(self.variables.read("gpu_report_dir") or DEFAULT_FOLDER)
        return [reported_cards(folder, self.variables.name), observed_cards(facts_of(None, self.variables))]
