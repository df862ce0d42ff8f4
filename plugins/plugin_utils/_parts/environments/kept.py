"""Private: tells where the files are that a change or a purge took out of a torch environment."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....module_utils._environments.folders import tell_kept
from ....module_utils._environments.readings import KEPT
from ..._model.facts import Facts
from ..._model.finding import Finding, new_finding


def kept_findings(facts: Facts) -> Iterator[Finding]:
    for folder in facts.get("kept", ()):
        fix = "Let their owner take what is needed, then delete the folder."
        yield new_finding("torch_files_kept", "info", "torch", tell_kept(folder), fix)


def kept_notes(facts: Facts, leaving: Sequence[str]) -> list[str]:
    """For a purge: those that are there, and those that it may add."""
    coming = [f"What the collection did not install in {path} will be kept in {path}{KEPT}N." for path in leaving]
    return [*map(tell_kept, facts.get("kept", ())), *coming]
