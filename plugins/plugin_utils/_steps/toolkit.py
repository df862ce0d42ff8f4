"""Private: the difference between a host's toolkits and the planned ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...module_utils import _paths
from .._solver.candidates import Driver, Situation, Toolkit
from .._solver.pair_rules import paired_driver
from .._solver.tools import gcc_for
from .work import Work, change, is_from_debian, step, transaction

PACKAGE = "nvidia-cuda-toolkit"


def toolkit_root(toolkit: Toolkit) -> str:
    known = toolkit.installed.details.get("path") if toolkit.installed else None
    return str(known or (_paths.DISTRO_TOOLKIT if toolkit.source == "distro" else f"/usr/local/cuda-{toolkit.cuda}"))


def _placeholder(toolkit: Toolkit, driver: Driver | None, situation: Situation) -> dict[str, Any] | None:
    """Debian's toolkit depends on the libraries of its default driver, which would displace any other driver.

    It also accepts whatever provides these names, and an empty package does.
    """
    paired = paired_driver(toolkit.cuda, situation)
    if paired is None or (driver and driver.source == "distro" and driver.version.major >= paired.major):
        return None
    provides = [f"libcuda-{toolkit.cuda}-1", f"libnvidia-ml.so.1 (= {paired.major})"]
    return {"name": f"gpulab-cuda-{toolkit.cuda}-any-driver", "provides": provides}


def _debian_transaction(toolkit: Toolkit, driver: Driver | None, situation: Situation) -> dict[str, Any] | None:
    # nvcc calls the plain `gcc` for some of its work, and Debian's package does not depend on it.
    gcc = gcc_for(toolkit.row, situation) if toolkit.row else None
    found = transaction(situation.host, "toolkit", [PACKAGE, "g++", *([f"g++-{gcc}"] if gcc else [])])
    if found and (PACKAGE in found["packages"] or found["mend"]):
        return {**found, "placeholder": _placeholder(toolkit, driver, situation)}
    return found


def toolkit_work(toolkits: Sequence[Toolkit], driver: Driver | None, situation: Situation) -> Work:
    host = situation.host
    steps, tasks = [], None
    for toolkit in toolkits:
        if not toolkit.installed:
            same_series = (part.version for part in host.toolkits if part.version.series == toolkit.cuda)
            steps.append(change("toolkit", next(same_series, None), toolkit.version))
        if is_from_debian(toolkit.source, host) and (found := _debian_transaction(toolkit, driver, situation)):
            tasks = {"transaction": found}
            steps += [step("toolkit", "repair", toolkit.version, toolkit.version)] if toolkit.installed else []
    return Work(steps, tasks)
