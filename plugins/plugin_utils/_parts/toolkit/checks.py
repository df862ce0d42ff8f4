"""Private: the checks that would prove each toolkit, and that a login finds the default one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from ....module_utils._host import paths as _paths
from ....module_utils._tasks.prove import HOST_PYTHON
from ..._model.check import Check, arch_flag, failed_check, new_check
from ..._model.errors import listing
from ..._model.facts import (
    Facts,
    ToolkitFacts,
    windows_managed,
)
from ..._model.version import version
from ..common.damage import file_checks
from ..common.devices import on_each_device
from ..common.inspection import Batch, PartChecks, Prover, Stage, Subject, Watched
from ..common.rules import target_for
from ..common.windows_host import folder
from ..driver.checks import kernel_check
from .nvcc import Wanted, compile_with_msvc, dll_folders, wanted_toolkits

PROGRAMS = Path(__file__).parent / "programs"
DEMOS = {"deviceQuery": "device_query", "bandwidthTest": "bandwidth_test"}
LOGIN_SHELL = """
nvcc=$(command -v nvcc)
[ "$CUDA_HOME" = "$1" ] && [ "$nvcc" = "$1/bin/nvcc" ] && nvcc --version >/dev/null && exit 0
echo "a login shell has CUDA_HOME=$CUDA_HOME and the nvcc ${nvcc:-of no toolkit}, not those of $1"; exit 1
"""


def _kernel_build(series: str, program: str, subject: Subject) -> tuple[list[str], str]:
    """nvcc's arguments, and what its success shows."""
    cuda = version(series)
    row = subject.catalog.series.get(cuda)
    targets = [(row and target_for(card, row.targets, cuda)) or card.capability for card in subject.host.cards]
    flags = list(dict.fromkeys(map(arch_flag, targets)))
    code = [f"-gencode=arch=compute_{flag},code=sm_{flag}" for flag in flags]
    success = f"nvcc {series} compiles and links for {listing(f'sm_{flag}' for flag in flags)}"
    return [*code, "-Wno-deprecated-gpu-targets", "kernel.cu", "-o", program], success


def _kernel_runs(suffix: str, program: str, facts: Facts) -> Check:
    return on_each_device(new_check(f"kernel_runs{suffix}", "device", [program], needs=[f"nvcc{suffix}"]), facts)


def _linux_toolkit(wanted: Wanted, subject: Subject) -> Iterator[Check]:
    series, suffix, toolkit = wanted.series, wanted.suffix, wanted.installed
    if toolkit is None:
        yield failed_check(f"nvcc{suffix}", f"CUDA {series} is not installed")
    elif toolkit["nvcc"]:
        arguments, success = _kernel_build(series, f"kernel{suffix}", subject)
        yield new_check(f"nvcc{suffix}", "install", [toolkit["nvcc"], *arguments], success=success)
    else:
        command = [HOST_PYTHON, "cuda_runtime.py", str(toolkit["runtime"]), series]
        yield new_check(f"cuda_runtime{suffix}", "install", command)
        return
    yield _kernel_runs(suffix, f"./kernel{suffix}", subject.facts)


def _unread_toolkits(facts: Facts) -> Iterator[Check]:
    """The facts leave out a toolkit whose nvcc does not answer, or whose installer was cut short."""
    binaries, known = facts["managed"]["binaries"], [toolkit["path"] for toolkit in facts["toolkits"]]
    for root in binaries["unfinished_roots"]:
        yield failed_check(f"nvcc:{root}", "its installer was cut short")
    for root in binaries["nvcc_roots"]:
        if root not in (*known, *binaries["unfinished_roots"]):
            yield new_check(f"nvcc:{root}", "install", [f"{root}/bin/nvcc", "--version"], success="it runs")


def _linux(subject: Subject) -> Iterator[Batch]:
    toolkits = wanted_toolkits(subject)
    if not toolkits or (toolkits[0].installed and not toolkits[0].installed["nvcc"]):
        yield Batch(Stage.FOUNDATION, [kernel_check(subject)])
    for wanted in toolkits:
        yield Batch(Stage.FOUNDATION, _linux_toolkit(wanted, subject))
    every_nvcc = not subject.plan or subject.plan.get("every_nvcc")
    if every_nvcc:
        yield Batch(Stage.FOUNDATION, _unread_toolkits(subject.facts))
    if toolkits or every_nvcc:
        yield Batch(Stage.FILES, file_checks("toolkit", subject.facts))


def _windows_toolkit(wanted: Wanted, subject: Subject) -> Iterator[Check]:
    suffix, toolkit = wanted.suffix, wanted.installed
    if toolkit is None:
        yield failed_check(f"nvcc{suffix}", f"CUDA {wanted.series} is not installed")
        return
    arguments, success = _kernel_build(wanted.series, f"kernel{suffix}.exe", subject)
    yield {**compile_with_msvc(f"nvcc{suffix}", toolkit, wanted.msvc, subject, *arguments), "success": success}
    yield _kernel_runs(suffix, rf".\kernel{suffix}.exe", subject.facts)
    for program, name in DEMOS.items():
        if f"extras/demo_suite/{program}.exe" in windows_managed(subject.facts)["demos"][toolkit["path"]]:
            yield new_check(
                f"{name}{suffix}",
                "device",
                [rf"{toolkit['path']}\extras\demo_suite\{program}.exe"],
                expect=[{"pattern": "Result = PASS", "otherwise": f"{program} did not pass"}],
                success=f"{program} says Result = PASS",
                first_on_path=dll_folders(toolkit),
            )


def _windows(subject: Subject) -> Iterator[Batch]:
    toolkits = wanted_toolkits(subject)
    if not toolkits:
        yield Batch(Stage.FOUNDATION, [kernel_check(subject)])
    for place, wanted in enumerate(toolkits):
        yield Batch(Stage.FOUNDATION, _windows_toolkit(wanted, subject), place)


def _default(subject: Subject) -> ToolkitFacts | None:
    return next((wanted.installed for wanted in wanted_toolkits(subject)), None)


def _login_shell(subject: Subject) -> Iterator[Batch]:
    toolkit = _default(subject)
    if toolkit and toolkit["nvcc"] and subject.facts["managed"]["files"][_paths.PROFILE]:
        command = ["bash", "--login", "-c", LOGIN_SHELL, "bash", toolkit["path"]]
        success = f"a login shell finds {toolkit['path']}/bin/nvcc"
        yield Batch(Stage.LIBRARIES, [new_check("login_shell", "install", command, success=success)])


def _logon(subject: Subject) -> Iterator[Batch]:
    toolkit = _default(subject)
    if not toolkit or (subject.plan and "env" not in subject.plan.get("selected", ["env"])):
        return
    system, nvcc, home = folder(subject.host, "system"), str(toolkit["nvcc"]), re.escape(toolkit["path"])
    check = new_check(
        "login_shell",
        "install",
        [rf"{system}\where.exe", "nvcc"],
        [rf"{system}\cmd.exe", "/d", "/c", "set", "CUDA_PATH"],
        expect=[
            {"pattern": rf"\A{re.escape(nvcc)}", "otherwise": f"a new logon does not find {nvcc} first"},
            {"pattern": rf"(?m)^CUDA_PATH={home}\\?\s*$", "otherwise": "a new logon has another CUDA_PATH"},
        ],
        success=f"a new logon finds {nvcc}",
    )
    yield Batch(Stage.LIBRARIES, [check])


WATCHED: Watched = {"toolkits": lambda facts: facts["toolkits"]}
CHECKS = PartChecks(
    linux=Prover(_linux, [PROGRAMS / "kernel.cu", PROGRAMS / "cuda_runtime.py"], WATCHED),
    windows=Prover(_windows, [PROGRAMS / "kernel.cu", PROGRAMS / "with_msvc.cmd"], WATCHED),
)
SHELL_CHECKS = PartChecks(linux=Prover(_login_shell), windows=Prover(_logon))
