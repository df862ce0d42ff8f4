"""Private: what the steps of the toolkit and of its shell drop-ins begin to manage, beside files of their own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from ....module_utils._host import paths as _paths
from ..._model.plan import RoleWork
from ..common.lifecycle import Planning
from ..common.work import Work, managed
from .shell import ShellWork
from .steps import ToolkitWork, planned_toolkits, toolkit_root


def toolkit_takeover(work: Work[RoleWork], planning: Planning) -> Iterator[str]:
    known, tasks = managed(planning.host), cast(ToolkitWork | None, work.tasks)
    default = planned_toolkits(planning)[0]
    if (tasks and tasks["commands"]) or not (known or default.source == "distro"):
        link = known.get("default_link")
        before = f", and no longer to {link['target']}" if link and link["target"] else ""
        yield f"the default toolkit: {_paths.DEFAULT_TOOLKIT} will lead to {toolkit_root(default)}{before}"
    for compiler in tasks["compilers"] if tasks else ():
        yield f"a line in {compiler['profile']}, which chooses nvcc's gcc"


def shell_takeover(work: Work[RoleWork], planning: Planning) -> Iterator[str]:
    tasks = cast(ShellWork | None, work.tasks)
    if not managed(planning.host).get("files", {}).get(_paths.PROFILE) and (
        not tasks or any(file["path"] == _paths.PROFILE for file in tasks["files"])
    ):
        yield f"every user's PATH and CUDA_HOME, which will have {toolkit_root(planned_toolkits(planning)[0])}"
    yield from (f"a line in {path}" for path in (tasks["startup_files"] if tasks else ()))
