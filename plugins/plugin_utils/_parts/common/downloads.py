"""Private: what a part's work will download, and the sum over several parts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, cast

from ....module_utils._download.shapes import FileDownload, Source
from ....module_utils._environments.shapes import Goal, Wheel
from ....module_utils._host import paths as _paths
from ....module_utils._packages.shapes import TransactionOptions
from ....module_utils._tasks.shapes import Downloads, PrefetchingTransaction


class PartDownloads(NamedTuple):
    transactions: Sequence[TransactionOptions | None] = ()
    installers: Sequence[Source | None] = ()
    archives: Sequence[FileDownload] = ()
    wheels: Sequence[Wheel] = ()
    environments: Sequence[Goal] = ()
    # The packages without which the wheels cannot be fetched.
    tools: Sequence[str] = ()


def _without_prefetch(transaction: TransactionOptions) -> TransactionOptions:
    plain = cast(PrefetchingTransaction, transaction.copy())
    plain.pop("meanwhile", None)
    return plain


def all_downloads(parts: Sequence[PartDownloads]) -> Downloads:
    transactions = [_without_prefetch(one) for part in parts for one in part.transactions if one]
    installers = [one for part in parts for one in part.installers]
    installers += [transaction.get("local_repository") for transaction in transactions]
    files: list[FileDownload] = [
        {"urls": one["urls"], "checksum": one["checksum"], "folder": _paths.DOWNLOADS} for one in installers if one
    ]
    files += [one for part in parts for one in part.archives]
    return {
        "transactions": transactions,
        "files": [file for file in files if not file["urls"][0].startswith("file:")],
        "tools": sorted({name for part in parts for name in part.tools}),
        "wheels": [one for part in parts for one in part.wheels],
        "environments": [one for part in parts for one in part.environments],
    }


def prefetching(transaction: TransactionOptions, later: Sequence[PartDownloads]) -> TransactionOptions:
    downloads = all_downloads(later)
    extended: PrefetchingTransaction = {**transaction, "meanwhile": downloads}
    return extended if any(downloads.values()) else transaction
