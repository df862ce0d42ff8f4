"""Private: the checks that would prove the cuDNN of each toolkit."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ....module_utils._tasks.prove import HOST_PYTHON
from ..._model.check import Check, failed_check, new_check, skipped_check
from ..._model.facts import (
    Facts,
)
from ..common.damage import file_checks
from ..common.inspection import Batch, PartChecks, Prover, Stage, Subject, Watched
from ..toolkit.nvcc import Wanted, compile_with_msvc, wanted_toolkits
from .facts import cudnn_for, toolkit_of

PROGRAMS = Path(__file__).parent / "programs"


def _linux_check(series: str | None, facts: Facts, suffix: str = "") -> Check:
    name, toolkit, cudnn = f"cudnn{suffix}", toolkit_of(series, facts), cudnn_for(series, facts)
    if cudnn is None and toolkit:
        return failed_check(name, f"CUDA {series} has no cuDNN")
    if cudnn is None:
        return skipped_check(name, "there is no toolkit to look in")
    is_for_building = cudnn["managed"] or cudnn["path"] in facts["managed"]["binaries"]["cudnn_with_headers"]
    if not (toolkit and toolkit["nvcc"] and is_for_building):
        return new_check(name, "install", [HOST_PYTHON, "cudnn_loads.py", cudnn["path"], cudnn["version"]])
    root = toolkit["path"]
    flags = [f"-I{root}/include", f"-L{root}/lib64", "-Xlinker", "--disable-new-dtags"]
    flags += ["-Xlinker", f"-rpath={root}/lib64"]
    build = [toolkit["nvcc"], "cudnn.cu", "-lcudnn", *flags, "-o", name]
    return new_check(name, "install", build, [f"./{name}"], needs=[f"nvcc{suffix}"])


def _further_series(subject: Subject) -> list[str]:
    return [cudnn["toolkit"] for cudnn in subject.plan.get("other_cudnn", ())] if subject.plan else []


def _linux(subject: Subject) -> Iterator[Batch]:
    facts = subject.facts
    if (subject.plan or facts)["cudnn"]:
        default = next((wanted.series for wanted in wanted_toolkits(subject)), None)
        yield Batch(Stage.LIBRARIES, [_linux_check(default, facts)])
        yield Batch(Stage.FILES, file_checks("cudnn", facts))
    yield Batch(Stage.EXTRAS, [_linux_check(series, facts, f"_{series}") for series in _further_series(subject)])


def _windows_check(wanted: Wanted | None, subject: Subject) -> Check:
    if wanted is None or wanted.installed is None:
        return skipped_check("cudnn", "there is no nvcc to link with")
    name, toolkit = f"cudnn{wanted.suffix}", wanted.installed
    if not any(cudnn["path"] == toolkit["path"] for cudnn in subject.facts["cudnn"]):
        return failed_check(name, f"CUDA {toolkit['series']} has no cuDNN")
    check = compile_with_msvc(name, toolkit, wanted.msvc, subject, "cudnn.cu", "-lcudnn", "-o", "cudnn.exe")
    return {**check, "commands": [*check["commands"], [r".\cudnn.exe"]], "needs": [f"nvcc{wanted.suffix}"]}


def _windows(subject: Subject) -> Iterator[Batch]:
    toolkits = wanted_toolkits(subject)
    for place, wanted in enumerate(toolkits):
        if place and wanted.installed and wanted.series in _further_series(subject):
            yield Batch(Stage.FOUNDATION, [_windows_check(wanted, subject)], place)
    if (subject.plan or subject.facts)["cudnn"]:
        yield Batch(Stage.LIBRARIES, [_windows_check(next(iter(toolkits), None), subject)])


WATCHED: Watched = {"cudnn": lambda facts: facts["cudnn"]}
CHECKS = PartChecks(
    linux=Prover(_linux, [PROGRAMS / "cudnn.cu", PROGRAMS / "cudnn_loads.py"], WATCHED),
    windows=Prover(_windows, [PROGRAMS / "cudnn.cu"], WATCHED),
)
