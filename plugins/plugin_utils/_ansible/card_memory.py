"""Private: where the cards that a host has had are kept: on the host by site.yml, and in its report by every run."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from ...module_utils._driver.known_cards import CARD, SHAPE
from ...module_utils._driver.observed import KnownCards
from ...module_utils._host.shape import Misshapen, fault_of, parse_json
from .._model.plan import Plan
from .._parts.common.windows_host import STATE_KEY
from .._parts.driver.missing_cards import known_cards, tell_missing
from .._report.files import host_file
from .action import Action
from .request import facts_of
from .variables import Result
from .windows import is_windows

# Reports from before `known_cards` have only the facts, and a described host's have no boot id.
OBSERVED = {"boot_id": str, "gpus": [CARD]}


def reported_cards(folder: Path, host: str) -> KnownCards | None:
    """A report that is damaged gives nothing: the host has its own note."""
    try:
        record = parse_json((folder / host_file(host)).read_bytes(), dict, host)
    except (OSError, Misshapen):
        return None
    if not fault_of(record.get("known_cards"), SHAPE):
        return known_cards(record["known_cards"]["cards"], record["known_cards"]["removed"])
    return None if fault_of(record.get("facts"), OBSERVED) else known_cards(record["facts"]["gpus"])


def observed_cards(facts: object) -> KnownCards | None:
    managed = facts.get("managed") if isinstance(facts, Mapping) else None
    return managed.get("known_cards") if isinstance(managed, Mapping) else None


def note_cards(action: Action, plan: Plan) -> Result:
    """Makes a remote call only when the host's note is out of date, and begins none on a host that is left alone."""
    variables, observed = action.variables, action.variables.observed
    if observed.get("failed") or observed.get("unreachable") or plan.get("rival"):
        return {}
    facts = facts_of(variables.request["host"], variables)
    if not observed_cards(facts):
        return {}
    noted, known = facts["managed"]["noted_cards"], facts["managed"]["cards_to_note"]
    is_left_alone = not variables.state["first_plan"] and (plan["steps"] or not plan["feasible"])
    if known == (noted or known_cards(())) or (is_left_alone and not noted and not tell_missing(facts)):
        return {}
    result: Result
    if is_windows(action):
        result = action.execute(
            "ansible.windows.win_regedit", {"path": STATE_KEY, "name": "cards", "data": json.dumps(known)}
        )
    else:
        result = action.execute("gpulab.cuda.known_cards", {"known": known})
    return result
