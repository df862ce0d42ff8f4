"""Private: all that a plan's work will download: to fetch it early, to gather it, or to look for it in a bundle."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._host import paths as _paths

Data = Mapping[str, Any]
Needs = dict[str, list[Any]]


def each_task(work: Data, role: str) -> list[Data]:
    first = work.get(role) or {}
    return [task for task in (first, *first.get("others", ())) if task.keys() - {"others"}]


def _driver(work: Data) -> Data:
    step = work.get("nvidia_driver") or {}
    return step["driver"] if step.get("next") in ("install", "replace") else {}


def _transactions(work: Data) -> Iterator[Data | None]:
    yield _driver(work).get("transaction")
    yield from (work.get("cuda_toolkit") or {}).get("transactions", ())
    for role in ("cudnn", "torch", "container_toolkit"):
        yield from (task.get("transaction") for task in each_task(work, role))


def _files(work: Data, transactions: Sequence[Data]) -> Iterator[Data]:
    installers = [
        _driver(work).get("runfile"),
        *(work.get("cuda_toolkit") or {}).get("runfiles", ()),
        *(transaction.get("local_repository") for transaction in transactions),
    ]
    for one in filter(None, installers):
        yield {"urls": one["urls"], "checksum": one["checksum"], "folder": _paths.DOWNLOADS}
    for archive in filter(None, (task.get("archive") for task in each_task(work, "cudnn"))):
        if "url" in archive:
            folder = posixpath.dirname(archive["path"])
            yield {"urls": [archive["url"]], "checksum": archive["checksum"] or None, "folder": folder}


def needs_of(work: Data) -> Needs:
    """`tools` are the packages without which the wheels cannot be fetched."""
    transactions = [
        {key: value for key, value in one.items() if key != "meanwhile"} for one in _transactions(work) if one
    ]
    with_wheels = [task for task in each_task(work, "cudnn") if task.get("wheel")]
    torches = [task for task in each_task(work, "torch") if not task["build"]]
    tools = {name for task in (*with_wheels, *torches) for name in (task["transaction"] or {}).get("packages", ())}
    return {
        "transactions": transactions,
        "files": [file for file in _files(work, transactions) if not file["urls"][0].startswith("file:")],
        "tools": sorted(tools),
        "wheels": [task["wheel"] for task in with_wheels],
        "environments": [task["environment"] for task in torches],
    }


def _meanwhile(transaction: Data, later: Data) -> dict[str, Any]:
    needs = needs_of(later)
    return {**transaction, "meanwhile": needs} if any(needs.values()) else dict(transaction)


def with_early_downloads(work: Data) -> dict[str, Any]:
    """The next long step, a new driver's build or the toolkit's unpacking, gets ahead with those after it."""
    driver, toolkit = work.get("nvidia_driver") or {}, work.get("cuda_toolkit") or {}
    if driver.get("next") == "install" and driver["driver"]["is_new"]:
        transaction = _meanwhile(driver["driver"]["transaction"], {**work, "nvidia_driver": None})
        return {**work, "nvidia_driver": {**driver, "driver": {**driver["driver"], "transaction": transaction}}}
    if toolkit.get("transactions"):
        first, *others = toolkit["transactions"]
        later = {role: work.get(role) for role in ("cudnn", "torch")}
        return {**work, "cuda_toolkit": {**toolkit, "transactions": [_meanwhile(first, later), *others]}}
    return dict(work)
