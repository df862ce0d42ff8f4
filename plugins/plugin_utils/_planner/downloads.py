"""Private: all that a plan's work will download: to prefetch it, to gather it, or to look for it in a bundle."""

from __future__ import annotations

from ...module_utils._tasks.shapes import Downloads
from .._model.plan import RoleWork, WorkByRole
from .._parts.common.downloads import PartDownloads, all_downloads
from .._parts.part import Part
from .._parts.table import PARTS


def each_task(work: WorkByRole, role: str) -> list[RoleWork]:
    first = work.get(role) or {}
    return [task for task in (first, *first.get("others", ())) if task.keys() - {"others"}]


def _downloads(part: Part, work: WorkByRole) -> list[PartDownloads]:
    return list(map(part.lifecycle.downloads, each_task(work, part.role))) if part.lifecycle.downloads else []


def needs_of(work: WorkByRole) -> Downloads:
    return all_downloads([one for part in PARTS for one in _downloads(part, work)])


def with_prefetch(work: WorkByRole) -> WorkByRole:
    """The first long step, such as a new driver's build, fetches for those after it."""
    for position, part in enumerate(PARTS):
        if part.lifecycle.with_prefetch and (tasks := work.get(part.role)):
            later = {other.role: _downloads(other, work) for other in PARTS[position + 1 :]}
            if extended := part.lifecycle.with_prefetch(tasks, later):
                return {**work, part.role: extended}
    return work
