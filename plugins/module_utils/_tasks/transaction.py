"""Private: carries a step's package transaction out, with the toolkit's runfile that it may replace or make way for."""

import contextlib
from typing import Optional

from .._download.runfiles import fetch_runfile
from .._host.errors import HostError
from .._host.machine import Machine
from .._packages.shapes import TransactionOptions, TransactionResult
from .._packages.transaction import Transaction, WhenFetched
from .._toolkit.runfile import uninstall_toolkit


def apply_transaction(
    machine: Machine, options: TransactionOptions, when_fetched: Optional[WhenFetched] = None
) -> TransactionResult:
    transaction = Transaction(machine, options)
    with contextlib.closing(transaction.manager), transaction.undone_on_failure():
        request = transaction.prepare()
        if options.get("download_first"):
            fetch_runfile(machine, options["download_first"])
        if request.install or request.remove:
            request, changes = transaction.fetch(request)
            if when_fetched:
                when_fetched(transaction, request)
            if options.get("gives_way"):
                uninstall_toolkit(machine, options["gives_way"])
            if options.get("remove_first") and request.remove:
                # Those that need them go too, where the request brings them back.
                coming_back = set(transaction.manager.removal(request.remove)) & set(request.install)
                if not transaction.removed_alone([*request.remove, *sorted(coming_back)]):
                    raise HostError(f"{' '.join(request.remove)} must go first, and cannot go without other packages.")
                request = request._replace(remove=[])
            transaction.apply(request, changes)
        transaction.settle_holds()
    return transaction.result()
