"""Private: the checks that would prove that the stack's libraries and programs are whole."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._host.binaries import is_binary
from ...module_utils._tasks.prove import HOST_PYTHON
from .._model.check import Check, failed_check, new_check
from .._model.facts import Facts
from .._parts.common.host import Host
from .._parts.common.package_findings import corrupt_files


def driver_library_checks(host: Host) -> Iterator[Check]:
    names = host.facts["managed"]["binaries"]["driver_libraries"]
    if host.driver and not (host.wsl or host.embedded):
        names = sorted({"libcuda.so.1", *names})
    if names and (host.driver or host.embedded):
        yield new_check("driver_libraries", "install", [HOST_PYTHON, "driver_libraries.py", *names])


def unread_toolkit_checks(facts: Facts) -> Iterator[Check]:
    """The facts leave out a toolkit whose nvcc does not answer, or whose installer was cut short."""
    binaries, known = facts["managed"]["binaries"], [toolkit["path"] for toolkit in facts["toolkits"]]
    for root in binaries["unfinished_roots"]:
        yield failed_check(f"nvcc:{root}", "its installer was cut short")
    for root in binaries["nvcc_roots"]:
        if root not in (*known, *binaries["unfinished_roots"]):
            yield new_check(f"nvcc:{root}", "install", [f"{root}/bin/nvcc", "--version"], success="it runs")


def file_checks(plan: Facts, host: Host) -> Iterator[Check]:
    """Programs open most libraries only when they first need them, so no other check would meet these."""
    managed = host.facts["managed"]
    toolkits = plan["toolkits"] or plan.get("every_nvcc")
    judged = {"driver": host.driver, "toolkit": toolkits, "cudnn": plan["cudnn"], "torch": plan["torch"]}
    for part in filter(judged.get, judged):
        faults = [f"{path} is cut short or overwritten" for path in corrupt_files(managed, part)]
        faults += [
            f"{fault['package']} has lost {fault['detail']}"
            for fault in managed["damaged_packages"]
            if (fault["part"], fault["fault"]) == (part, "file") and is_binary(fault["detail"])
        ]
        if faults:
            yield failed_check(f"{part}_files", "; ".join(faults[:3]))
