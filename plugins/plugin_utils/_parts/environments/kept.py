"""Private: tells where the files are that a change or a purge took out of a torch environment."""

from __future__ import annotations

from collections.abc import Sequence

from ....module_utils._environments.folders import tell_kept
from ....module_utils._environments.readings import KEPT
from ..._model.facts import Facts


def kept_notes(facts: Facts, leaving: Sequence[str]) -> list[str]:
    """For a purge: those that are there, and those that it may add."""
    coming = [f"What the collection did not install in {path} will be kept in {path}{KEPT}N." for path in leaving]
    return [*map(tell_kept, facts.get("kept", ())), *coming]
