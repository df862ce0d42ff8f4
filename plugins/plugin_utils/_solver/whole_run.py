"""Private: what a run of all roles would choose, which a run of some of them follows as far as it can."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypedDict

from .candidates import Candidate, Cudnn, Driver, Toolkit, Torch

Entry = Mapping[str, object]


class WholeRun(TypedDict, total=False):
    """That run's plan, or the parts of it that matter."""

    driver: Entry | None
    toolkits: Sequence[Entry]
    cudnn: Entry | None
    torch: Entry | None


def _marks(candidate: Candidate) -> Entry:
    if isinstance(candidate, Driver):
        version = candidate.exact and candidate.exact.text
        return {"branch": candidate.row.branch.text, "version": version, "module": candidate.module}
    if isinstance(candidate, Toolkit):
        version = candidate.version.text if len(candidate.version) > 2 else None
        return {"series": candidate.cuda.text, "version": version}
    return {
        "version": candidate.version.text,
        **({"variant": candidate.variant} if isinstance(candidate, Torch) else {}),
    }


def _entries(candidate: Candidate, whole: WholeRun) -> Sequence[Entry | None]:
    if isinstance(candidate, Toolkit):
        return whole.get("toolkits", ())
    if isinstance(candidate, Driver):
        return [whole.get("driver")]
    return [whole.get("cudnn") if isinstance(candidate, Cudnn) else whole.get("torch")]


def is_in(whole: WholeRun, candidate: Candidate) -> bool:
    marks = {**_marks(candidate), "source": candidate.source}
    return any(entry and marks.items() <= entry.items() for entry in _entries(candidate, whole))
