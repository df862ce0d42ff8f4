"""Private: the host's state file."""

import json
from typing import Any, Dict

from . import _paths
from ._machine import Machine

FORMAT = 1


def read_state(machine: Machine) -> Dict[str, Any]:
    return machine.json(_paths.STATE) or {}


def update_state(machine: Machine, **entries: Any) -> bool:
    """None removes an entry."""
    state = {**read_state(machine), "format": FORMAT, **entries}
    kept = {key: value for key, value in state.items() if value is not None}
    return machine.write(_paths.STATE, json.dumps(kept, indent=4, sort_keys=True) + "\n")
