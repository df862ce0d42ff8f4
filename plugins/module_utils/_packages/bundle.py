"""Private: the packages of a plan's transactions, resolved one after the other and never installed.

Both functions set sources up as the real transactions would, so they belong in a sandbox.
"""

import contextlib
from typing import Callable, Iterator, List, Sequence, Tuple

from .._host.errors import HostError
from .._host.machine import Machine
from .manager import Manager, Request
from .shapes import TransactionOptions
from .transaction import Transaction


@contextlib.contextmanager
def _requests(
    transactions: Sequence[TransactionOptions], more: Sequence[str] = ()
) -> Iterator[Tuple[Manager, List[Request]]]:
    """Each request includes those before it. The manager is the first one's, which has the driver's pins."""
    with contextlib.ExitStack() as stack:
        managers, requests = [], [Request({})]
        for options in transactions:
            transaction = Transaction(Machine(), {**options, "mend": False, "reinstall": []})
            managers.append(stack.enter_context(contextlib.closing(transaction.manager)))
            if transaction.manager.is_gathering:
                transaction.manager.set_holds(sorted(transaction.manager.holds()), False)
            request = requests[-1].joined(transaction.prepare())
            requests += [request] if request != requests[-1] else []
        helpers = sorted(managers[0].offered(more)) if more else []
        yield managers[0], requests[1:] + [Request({name: None}) for name in helpers]


def gather_packages(transactions: Sequence[TransactionOptions], before_closure: Callable[[], None]) -> None:
    """What this host lacks, with the upgrades that it forces; then all that a host with nothing would need."""
    with _requests(transactions, Manager.HELPERS) as (manager, requests):
        for request in requests:
            # It fails where this host has another driver, which is no concern of the bundle.
            manager.download(request._replace(may_remove=True))
        before_closure()
        manager.forget_installed()
        for request in requests:
            outcome = manager.download(request._replace(remove=()))
            if outcome.rc != 0:
                raise HostError(f"{manager.NAME} could not download {' '.join(request.install)}:\n{outcome.tail(8)}")
        manager.keep_sources()


def rehearse_packages(transactions: Sequence[TransactionOptions]) -> None:
    with _requests(transactions) as (manager, requests):
        for request in requests[-1:]:
            outcome = manager.download(request)
            if outcome.rc != 0:
                raise HostError(f"{manager.NAME} does not find all that it needs:\n{outcome.tail(8)}")
