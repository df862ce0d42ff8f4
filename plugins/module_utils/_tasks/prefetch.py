"""Private: gets ahead with the later steps while a transaction installs and builds.

Each download lands where its own step looks first. That step repeats what failed here, and is the one to tell why.
"""

import contextlib
import functools
from typing import Any, Callable, Iterator, Mapping, Optional

from .._download.files import download
from .._download.route import bundled
from .._environments.environment import ensure_environment
from .._environments.python_tools import download_wheel
from .._environments.readings import read_torch
from .._host import paths as _paths
from .._host.child import Child
from .._host.errors import HostError
from .._host.machine import Machine, free_bytes
from .._packages.manager import Request
from .._packages.transaction import Transaction

# A toolkit and torch, packed and unpacked. With less room the downloads could fill the disk under the package manager.
ROOM = 15 << 30

Data = Mapping[str, Any]
Job = Callable[[], Any]


def _toolkit_download(transaction: Transaction, request: Request, needs: Data) -> Optional[Job]:
    later = [options for options in needs["transactions"] if set(options["packages"]) - set(needs["tools"])]
    for options in later:
        with contextlib.suppress(HostError):
            request = request.joined(Request(Transaction(Machine(), options).wanted()))
    placeholders = [options["placeholder"] for options in later if options.get("placeholder")]
    return transaction.manager.download_aside(request, placeholders) if later else None


def _jobs(packages: Optional[Job], needs: Data) -> Iterator[Job]:
    yield from filter(None, [packages])
    yield from (functools.partial(download, one["urls"], one["checksum"], one["folder"]) for one in needs["files"])
    yield from (functools.partial(download_wheel, wheel) for wheel in needs["wheels"])
    # One that exists is replaced only in its turn, which does not come if this transaction fails.
    new = (goal for goal in needs["environments"] if not read_torch(Machine(), goal["path"]))
    yield from (
        functools.partial(ensure_environment, goal) for goal in new if not (goal["conda"] or goal["wheelhouse"])
    )


def _try_each(jobs: Iterator[Job]) -> None:
    for job in jobs:
        with contextlib.suppress(HostError, OSError):
            job()


class Meanwhile:
    """Closing it waits for the work, so that none outlives the module or is cut off by a reboot."""

    def __init__(self, needs: Optional[Data]) -> None:
        has_room = all(free_bytes(path) > ROOM for path in (_paths.CACHE, "/var/cache/apt", "/usr"))
        self._needs = needs if has_room else None
        self._child: Optional[Child] = None

    def begin(self, transaction: Transaction, request: Request) -> None:
        """Once the transaction's own downloads are done."""
        needs = self._needs
        if not needs:
            return
        if needs["tools"]:
            with contextlib.suppress(HostError):
                transaction.carry_out(Request(dict.fromkeys(needs["tools"])))
        packages = None if bundled("") else _toolkit_download(transaction, request, needs)
        self._child = Child("A download", lambda: _try_each(_jobs(packages, needs)))

    def close(self) -> None:
        with contextlib.suppress(HostError):
            if self._child:
                self._child.result()
