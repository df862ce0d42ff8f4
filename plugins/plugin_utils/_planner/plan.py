"""Private: the one pure function that decides: facts, wishes and catalog in, plan out."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._catalog.tables import load_catalog
from .._model.errors import InputError, listing
from .._model.spelling import read_flag, read_list
from .._parts.common.settings import read_settings, unselected_parts
from .._parts.common.windows_options import without_windows_path
from .._parts.driver.change import unfinished_change
from .._parts.driver.drain import with_drain
from .._parts.driver.missing_cards import HELD, tell_missing
from .._solver.alternatives import find_alternatives
from .._solver.candidates import Situation
from .._solver.choose import Chooser
from .._solver.conflicts import Clash, find_conflicts
from .._solver.describe import describe
from .._solver.explain import reasons, sentence, warnings
from .._solver.host import read_host
from .._solver.installable import is_supported, refusal
from .._solver.problem import Problem
from .._solver.wishes import VARIABLES
from .further_libraries import with_more_libraries
from .pins import pinned_wishes
from .purge import purge_plan
from .steps import derive_work

Plan = dict[str, Any]
UNPIN = "plan this host without the lock file or the uniform group"


def empty_plan() -> Plan:
    parts: Plan = {
        "feasible": True,
        "driver": None,
        "toolkits": [],
        "cudnn": None,
        "torch": None,
        "container_toolkit": None,
    }
    return {**parts, "reasons": [], "warnings": [], "conflicts": [], "alternatives": [], "steps": [], "work": {}}


def no_card_plan() -> Plan:
    return {**empty_plan(), "no_gpu": True, "reasons": ["The host has no usable NVIDIA card."]}


def read_problem(arguments: Mapping[str, Any]) -> Problem:
    catalog = load_catalog(arguments.get("catalog"))
    host = read_host(arguments.get("host") or {}, read_list(arguments.get("assume_cards")), catalog)
    installable_only = read_flag(arguments.get("installable_only"), "installable_only")
    situation = Situation(host, pinned_wishes(arguments, host, catalog), catalog, installable_only)
    return Problem(situation, unselected_parts(arguments), arguments.get("whole_run"))


def has_no_card(problem: Problem) -> bool:
    """A what-if that does not mention cards may have any."""
    host = problem.situation.host
    return "gpus" in host.facts and not host.cards


def _advice(clash: Clash, alternatives: list[dict[str, Any]]) -> str:
    if alternatives:
        settings = (
            listing(
                f"{VARIABLES[name]} to {listing(value) if isinstance(value, list) else value}"
                for name, value in one.items()
            )
            for one in alternatives
        )
        return "set " + ", or ".join(settings)
    if len(clash.obstacles) > 1 and clash.parts in (["gpu", "driver"], ["gpu", "kernel_module"]):
        return "move one of these cards to another host, or bind it to vfio-pci"
    if optional := [VARIABLES[part] for part in ("torch", "cudnn", "toolkit") if part in clash.parts]:
        return f"set {listing(optional, 'or')} to none"
    if "kernel" in clash.parts:
        return "boot a kernel that the driver builds on"
    return f"install the driver by other means, and set {VARIABLES['driver']} to none"


def conflict_plan(problem: Problem, arguments: Mapping[str, Any]) -> Plan:
    def solves(change: Mapping[str, Any]) -> bool:
        return Chooser(read_problem({**arguments, **change})).feasible()

    clashes = find_conflicts(problem)
    is_pinned = bool(problem.situation.wishes.origins)
    alternatives = [] if is_pinned else find_alternatives(problem, clashes, unselected_parts(arguments), solves)
    conflicts = [
        {"parts": clash.parts, "message": sentence(f"{clash}: {UNPIN if is_pinned else _advice(clash, alternatives)}")}
        for clash in clashes
    ]
    return {**empty_plan(), "feasible": False, "conflicts": conflicts, "alternatives": alternatives}


def make_plan(arguments: Mapping[str, Any]) -> Plan:
    """Takes the arguments of cuda_matrix. Raises InputError for one that cannot be read."""
    arguments = without_windows_path(arguments)
    if tell_missing(arguments.get("host")) and not arguments.get("purge"):
        arguments = {**arguments, "held": HELD}
    plan = _plan_apart(arguments) or with_more_libraries(arguments, _main_plan)
    plan = {**plan, "work": {}} if plan.get("rolled_back") and "selected" in plan else plan
    return _with_drain(plan, arguments)


def _with_drain(plan: Plan, arguments: Mapping[str, Any]) -> Plan:
    facts = arguments.get("host")
    if not isinstance(facts, Mapping) or not facts.get("package_manager") or "managed" not in facts:
        return plan
    if plan.get("rival") or plan.get("purge") or not read_flag(arguments.get("installable_only"), "installable_only"):
        return plan
    note = (facts["managed"].get("state") or {}).get("drain")
    return with_drain(plan, note, (facts["driver"] or {}).get("version", ""), read_settings(arguments))


def _plan_apart(arguments: Mapping[str, Any]) -> Plan | None:
    """The plans that need no solver: for a host that is another run's, for a purge, and for a change under way."""
    facts = arguments.get("host")
    managed = (facts.get("managed") or {}) if isinstance(facts, Mapping) else {}
    state = managed.get("state")
    if managed.get("state_fault"):
        raise InputError(managed["state_fault"])
    if arguments.get("rival"):
        return {**empty_plan(), "deferred": arguments["rival"], "rival": True}
    if not (arguments.get("purge") or (isinstance(state, Mapping) and state.get("change"))):
        return None
    problem = read_problem(
        {name: arguments.get(name) for name in ("host", "catalog", "installable_only", "assume_cards")}
    )
    situation = problem.situation
    # Under WSL, the very packages that are to go can hide the card.
    if arguments.get("purge") and has_no_card(problem) and not situation.host.wsl:
        return no_card_plan()
    settings = read_settings(arguments)
    plan = (
        purge_plan(arguments["purge"], situation, settings)
        if arguments.get("purge")
        else unfinished_change(situation, settings)
    )
    return plan and {**empty_plan(), **plan}


def _main_plan(arguments: Mapping[str, Any]) -> Plan:
    problem = read_problem(arguments)
    settings = read_settings(arguments)
    host = problem.situation.host
    if has_no_card(problem):
        return no_card_plan()
    assumptions = list(dict.fromkeys(card.assumption for card in host.cards if card.assumption))
    if host.os_name and not host.system and not host.windows:
        assumptions.append(f"{host.os_name} is not in the catalog: assuming that no repository has packages for it.")
    choice = Chooser(problem).choose()
    if choice is None:
        return {**conflict_plan(problem, arguments), "warnings": assumptions}
    uniform = arguments.get("uniform") or {}
    if uniform.get("conflict"):
        return {**empty_plan(), "feasible": False, "conflicts": [uniform["conflict"]], "warnings": assumptions}
    work = derive_work(choice, problem.situation, settings)
    if work["steps"] and problem.situation.installable_only and not (host.windows or is_supported(host)):
        message = sentence(f"{refusal(host)}: set up the host by other means, and use verify.yml and report.yml")
        if not arguments.get("as_found"):
            return {**empty_plan(), "feasible": False, "conflicts": [{"parts": ["os"], "message": message}]}
        work = {**work, "steps": [], "work": {}, "deferred": None}
    return {
        **empty_plan(),
        **describe(choice, problem.situation),
        **work,
        "reasons": reasons(problem, choice),
        "warnings": [*assumptions, *uniform.get("warnings", ()), *warnings(problem, choice), *work.get("warnings", ())],
    }
