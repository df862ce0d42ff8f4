"""Private: the checks that would prove the driver, and that CUDA reaches each card."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from ....module_utils._tasks.prove import HOST_PYTHON
from ..._model.check import Check, failed_check, new_check
from ..._model.facts import (
    Facts,
    windows_managed,
)
from ..common.damage import file_checks
from ..common.devices import is_partitioned, on_each_device, usable_cards
from ..common.host import Host
from ..common.inspection import Batch, PartChecks, Prover, Stage, Subject, Watched
from ..common.windows_host import folder

PROGRAMS = Path(__file__).parent / "programs"


def ask_cuda(host: Host, question: str, *arguments: str) -> list[str]:
    """A command that puts a question to the driver's own API, for which no toolkit is needed."""
    if not host.windows:
        return [HOST_PYTHON, "device.py", question, *arguments]
    shell = rf"{folder(host, 'system')}\WindowsPowerShell\v1.0\powershell.exe"
    return [shell, "-NoProfile", "-ExecutionPolicy", "Bypass", "-File", "device.ps1", question.title(), *arguments]


def kernel_check(subject: Subject) -> Check:
    """In place of a toolkit's own, where there is no nvcc."""
    check = new_check("kernel_runs", "device", ask_cuda(subject.host, "kernel"), needs=["device_properties"])
    return on_each_device(check, subject.facts)


def _device_checks(host: Host, facts: Facts) -> Iterator[Check]:
    gpus = usable_cards(facts)
    if len(gpus) > 1 and (host.windows or not any(map(is_partitioned, gpus))):
        yield new_check("cuda_sees_cards", "device", ask_cuda(host, "count", str(len(gpus))))
    yield on_each_device(new_check("device_properties", "device", ask_cuda(host, "properties")), facts)
    bandwidth = new_check("copy_bandwidth", "device", ask_cuda(host, "bandwidth"), needs=["device_properties"])
    yield on_each_device(bandwidth, facts)


def _addresses(facts: Facts) -> list[str]:
    return [gpu["address"] for gpu in usable_cards(facts) if gpu["address"]]


def _wanted(subject: Subject) -> str | None:
    """The planned branch, or without a plan the installed version."""
    if subject.plan:
        return subject.plan["driver"]["branch"] if subject.plan["driver"] else None
    return subject.facts["driver"]["version"] if subject.facts["driver"] else None


def _linux_driver(subject: Subject) -> Iterator[Check]:
    host, managed, wanted = subject.host, subject.facts["managed"], _wanted(subject)
    # A system container has the libraries, and its host has the module.
    is_guest = host.driver and not host.driver.details["source"] and not managed["kernels"][0]["installed"]
    # One that is not managed and of no known source may run from a container, as the GPU operator's does.
    if host.driver and host.driver.details["source"]:
        wanted = wanted or host.driver.version.text
    if wanted and not (host.wsl or host.embedded or is_guest):
        expected = host.driver.version.text if host.driver else wanted
        yield new_check("kernel_module", "install", [HOST_PYTHON, "kernel_module.py", expected])
    libraries = managed["binaries"]["driver_libraries"]
    if host.driver and wanted and not (host.wsl or host.embedded):
        libraries = sorted({"libcuda.so.1", *libraries})
    if libraries and (host.driver or host.embedded):
        yield new_check("driver_libraries", "install", [HOST_PYTHON, "driver_libraries.py", *libraries])
    if not host.embedded:
        yield new_check("driver_sees_cards", "device", [HOST_PYTHON, "driver_cards.py", *_addresses(subject.facts)])


def _windows_driver(subject: Subject) -> Iterator[Check]:
    host, addresses = subject.host, _addresses(subject.facts)
    system, is_wanted = folder(host, "system"), bool((subject.plan or subject.facts)["driver"])
    if is_wanted and host.driver:
        success = f"Windows has the kernel driver nvlddmkm, of driver {host.driver.version}"
        # Windows puts the driver's libraries in place when it starts a card.
        load = [ask_cuda(host, "load")] if host.driver.details.get("loaded_version") else []
        yield new_check("kernel_module", "install", [rf"{system}\sc.exe", "qc", "nvlddmkm"], *load, success=success)
    elif is_wanted:
        yield failed_check("kernel_module", "no NVIDIA driver is installed")
    smi = windows_managed(subject.facts)["smi_path"] or rf"{system}\nvidia-smi.exe"
    yield new_check(
        "driver_sees_cards",
        "device",
        [smi, "--query-gpu=pci.bus_id", "--format=csv,noheader"],
        expect=[
            {"pattern": re.escape(one), "otherwise": f"the driver does not see the card at {one}"} for one in addresses
        ],
        success=f"the driver sees {len(addresses)} card(s)",
    )


def _linux(subject: Subject) -> Iterator[Batch]:
    yield Batch(Stage.FOUNDATION, [*_linux_driver(subject), *_device_checks(subject.host, subject.facts)])
    if subject.host.driver:
        yield Batch(Stage.FILES, file_checks("driver", subject.facts))


def _windows(subject: Subject) -> Iterator[Batch]:
    yield Batch(Stage.FOUNDATION, [*_windows_driver(subject), *_device_checks(subject.host, subject.facts)])


WATCHED: Watched = {"gpus": lambda facts: facts["gpus"], "driver": lambda facts: facts["driver"]}
CHECKS = PartChecks(
    linux=Prover(_linux, sorted(PROGRAMS.glob("*.py")), WATCHED),
    windows=Prover(_windows, [PROGRAMS / "device.cs", PROGRAMS / "device.ps1"], WATCHED),
)
