"""Private: downloads what the later steps need, while a transaction installs and builds.

Each download lands where its own step looks first. That step repeats one that failed, and is the one to tell why.
"""

import contextlib
import functools
import os
import tempfile
from typing import Any, Callable, List, Mapping, Optional

from . import _paths
from ._accounts import find_user, owner_name, run_as
from ._child import Child
from ._conda import provide_python
from ._download import download
from ._errors import HostError
from ._machine import Machine, free_bytes
from ._manager import Request
from ._python_tools import download_wheel, make_cache_for, own_cache
from ._route import bundled
from ._torch_installers import FromIndex
from ._transaction import Transaction

# A whole stack, packed and unpacked. With less room the downloads could fill the disk under the package manager.
ROOM = 20 << 30
# The build is what the run waits for.
NICENESS = 10

Data = Mapping[str, Any]
Job = Callable[[], Any]


def _fill_uv_cache(goal: Data) -> None:
    tools = goal["tools"]
    owner = find_user(goal["owner"] or owner_name(goal["path"]) or str(os.geteuid()))
    make_cache_for(owner)
    installer, python = FromIndex(tools), provide_python(goal["python_version"], tools)

    def install() -> None:
        with tempfile.TemporaryDirectory(dir=own_cache()) as path:
            installer.make(python, path)
            if goal["torch_index"]:
                installer.install(path, goal["torch_index"], goal["torch_requirements"], *goal["torch_index_flags"])
            installer.install(path, tools["pypi_index"], [*goal["torch_requirements"], *goal["requirements"], "pip"])

    run_as(owner, install)


def _package_jobs(transaction: Transaction, request: Request, later: List[Data]) -> List[Job]:
    placeholders = [options["placeholder"] for options in later if options.get("placeholder")]
    for options in later:
        with contextlib.suppress(HostError):
            request = request.joined(Request(Transaction(Machine(), options).wanted()))
    return [transaction.manager.download_aside(request, placeholders)] if later else []


def _python_jobs(needs: Data) -> List[Job]:
    goals = [goal for goal in needs["environments"] if not (goal["conda"] or goal["wheelhouse"] or goal["adopted"])]
    return [
        *(functools.partial(download_wheel, wheel) for wheel in needs["wheels"]),
        *(functools.partial(_fill_uv_cache, goal) for goal in goals),
    ]


def _try_each(jobs: List[Job]) -> None:
    os.nice(NICENESS)
    for job in jobs:
        with contextlib.suppress(HostError, OSError):
            job()


class Meanwhile:
    """Closing it waits for the downloads, so that none outlives the module or is cut off by a reboot."""

    def __init__(self, needs: Optional[Data]) -> None:
        self._needs = needs if not bundled("") and free_bytes(_paths.CACHE) > ROOM else None
        self._children: List[Child] = []

    def begin(self, transaction: Transaction, request: Request) -> None:
        """Once the transaction's own downloads are done."""
        needs = self._needs
        if not needs:
            return
        if needs["tools"]:
            with contextlib.suppress(HostError):
                transaction.carry_out(Request(dict.fromkeys(needs["tools"])))
        files = [functools.partial(download, one["urls"], one["checksum"], one["folder"]) for one in needs["files"]]
        lanes: List[List[Job]] = [
            [*_package_jobs(transaction, request, needs["transactions"]), *files],
            _python_jobs(needs),
        ]
        self._children = [Child("A download", functools.partial(_try_each, jobs)) for jobs in lanes if jobs]

    def close(self) -> None:
        for child in self._children:
            with contextlib.suppress(HostError):
                child.result()
