"""Private: the one remote call that observes a host."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from .._catalog.tables import load_catalog
from .._parts.common.settings import read_torch_path
from .._parts.driver.missing_cards import KnownCards, with_missing_cards
from .._planner.facts import interpret
from .action import Action, Arguments, Result, Variables, plain_data
from .url_logins import public
from .windows import is_windows, observe_windows

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
PASSED_ON = ("timeout", "idle_command")
WITH_URLS = ("torch_environments", "torch_wheelhouse")


def observe(
    action: Action,
    arguments: Arguments,
    variables: Variables,
    earlier_cards: Sequence[KnownCards | None] = (),
    removed_cards: Sequence[str] = (),
) -> Result:
    result = _observe(action, arguments, variables)
    if not result.get("failed"):
        facts = result["ansible_facts"]
        facts["gpu"] = with_missing_cards(facts["gpu"], earlier_cards, removed_cards)
    return result


def _observe(action: Action, arguments: Arguments, variables: Variables) -> Result:
    catalog = load_catalog(arguments.get("catalog"))
    if is_windows(action):
        return observe_windows(action, arguments, variables, catalog)
    options = {"torch_path": read_torch_path(arguments.get("torch_path"))}
    options |= {name: arguments[name] for name in PASSED_ON if arguments.get(name)}
    options |= {name: public(arguments[name]) for name in WITH_URLS if arguments.get(name)}
    result: Result = action._execute_module("gpulab.cuda.gpu_facts", module_args=options, task_vars=variables)
    if result.get("failed"):
        return result
    facts = interpret(plain_data(result.pop("readings")), catalog)
    # The boot id also gives away a controller that reaches itself over SSH, or runs in a container on the host.
    facts["controller"] = BOOT_ID.exists() and BOOT_ID.read_text().strip() == facts["boot_id"]
    return {**result, "ansible_facts": {**result.get("ansible_facts", {}), "gpu": facts}}
