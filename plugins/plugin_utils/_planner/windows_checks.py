"""Private: draws up the checks that would prove a Windows host's stack, under the ids that they have on Linux."""

from __future__ import annotations

import hashlib
import json
import ntpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...module_utils._tasks.check_shapes import Check
from ...module_utils._tasks.prove import NO_ROOM
from .._catalog.tables import Catalog
from .._model.check import arch_flag, failed_check, new_check
from .._model.errors import listing
from .._model.facts import Facts
from .._model.version import cuda_of_variant, version
from .._parts.common.busy import tell_busy
from .._parts.common.devices import on_each_device, usable_cards
from .._parts.common.host import Host
from .._parts.common.library_checks import usable_flags
from .._parts.common.rules import target_for
from .._parts.common.situation import Situation
from .._parts.common.windows_host import details, folder
from .._parts.common.wishes import TypedWishes, read_wishes
from .._parts.toolkit.msvc import installed_msvc
from . import checks as linux

PROGRAMS = Path(__file__).parent / "windows_programs"
SHARED_PROGRAMS = ("kernel.cu", "cudnn.cu", "torch_code.py", "torch_training.py")
DEMOS = {"deviceQuery": "device_query", "bandwidthTest": "bandwidth_test"}
LOCAL_ENVIRONMENT_FROM = (10,)


def programs() -> dict[str, str]:
    paths = [*(linux.PROGRAMS / name for name in SHARED_PROGRAMS), *sorted(PROGRAMS.iterdir())]
    return {path.name: path.read_text(encoding="utf-8").replace("\n", "\r\n") for path in paths}


def _expect(pattern: str, otherwise: str) -> dict[str, str]:
    return {"pattern": pattern, "otherwise": otherwise}


def _not_run(name: str, reason: str) -> Check:
    return new_check(name, "install", verdict={"status": "not_run", "detail": reason})


def _driver_checks(host: Host, wanted: Facts, has_toolkit: bool) -> Iterator[Check]:
    system, gpus = folder(host, "system"), usable_cards(host.facts)
    ask = [rf"{system}\WindowsPowerShell\v1.0\powershell.exe", "-NoProfile", "-ExecutionPolicy", "Bypass"]
    ask += ["-File", "device.ps1"]
    if wanted["driver"] and host.driver:
        success = f"Windows has the kernel driver nvlddmkm, of driver {host.driver.version}"
        # Windows puts the driver's libraries in place when it starts a card.
        load = [[*ask, "Load"]] if host.driver.details.get("loaded_version") else []
        yield new_check("kernel_module", "install", [rf"{system}\sc.exe", "qc", "nvlddmkm"], *load, success=success)
    elif wanted["driver"]:
        yield failed_check("kernel_module", "no NVIDIA driver is installed")
    addresses = [gpu["address"] for gpu in gpus if gpu["address"]]
    yield new_check(
        "driver_sees_cards",
        "device",
        [details(host)["smi_path"] or rf"{system}\nvidia-smi.exe", "--query-gpu=pci.bus_id", "--format=csv,noheader"],
        expect=[_expect(re.escape(one), f"the driver does not see the card at {one}") for one in addresses],
        success=f"the driver sees {len(addresses)} card(s)",
    )
    if len(gpus) > 1:
        yield new_check("cuda_sees_cards", "device", [*ask, "Count", str(len(gpus))])
    yield new_check("device_properties", "device", [*ask, "Properties"])
    yield new_check("copy_bandwidth", "device", [*ask, "Bandwidth"], needs=["device_properties"])
    if not has_toolkit:
        yield new_check("kernel_runs", "device", [*ask, "Kernel"], needs=["device_properties"])


def _msvc(toolkit: Facts, planned: str | None, host: Host, catalog: Catalog) -> Facts | None:
    """The plan's toolset where the host has it, else any that nvcc takes."""
    rows = [row for row in catalog.toolkits if row.version.agrees(version(toolkit["version"] or toolkit["series"]))]
    situations = (
        Situation(host, read_wishes(TypedWishes(msvc=wish), {}, host, catalog), catalog) for wish in (planned, None)
    )
    return next(filter(None, (installed_msvc(rows[-1] if rows else None, one) for one in situations)), None)


def _compile(name: str, toolkit: Facts, msvc: Facts | None, host: Host, *arguments: str) -> Check:
    if msvc is None:
        return _not_run(name, f"the host has no MSVC that CUDA {toolkit['series']} takes")
    local = ["--use-local-env"] * (version(toolkit["series"]) >= LOCAL_ENVIRONMENT_FROM)
    command = [
        rf"{folder(host, 'system')}\cmd.exe",
        "/d",
        "/c",
        r".\with_msvc.cmd",
        toolkit["nvcc"],
        *local,
        *arguments,
    ]
    environment = {
        "GPULAB_VCVARS": rf"{msvc['path']}\VC\Auxiliary\Build\vcvarsall.bat",
        "GPULAB_TOOLSET": msvc["version"],
    }
    return new_check(name, "install", command, environment=environment, first_on_path=_folders(toolkit))


def _folders(toolkit: Facts) -> str:
    return rf"{toolkit['path']}\bin;{toolkit['path']}\bin\x64"


def _toolkit_checks(toolkit: Facts, msvc: Facts | None, suffix: str, host: Host, catalog: Catalog) -> Iterator[Check]:
    cuda = version(toolkit["series"])
    row = catalog.series.get(cuda)
    targets = [(row and target_for(card, row.targets, cuda)) or card.capability for card in host.cards]
    flags = list(dict.fromkeys(map(arch_flag, targets)))
    code = [f"-gencode=arch=compute_{flag},code=sm_{flag}" for flag in flags]
    arguments = [*code, "-Wno-deprecated-gpu-targets", "kernel.cu", "-o", f"kernel{suffix}.exe"]
    success = f"nvcc {cuda} compiles and links for {listing(f'sm_{flag}' for flag in flags)}"
    yield {**_compile(f"nvcc{suffix}", toolkit, msvc, host, *arguments), "success": success}
    yield new_check(f"kernel_runs{suffix}", "device", [rf".\kernel{suffix}.exe"], needs=[f"nvcc{suffix}"])
    for program, name in DEMOS.items():
        if f"extras/demo_suite/{program}.exe" in details(host)["demos"][toolkit["path"]]:
            yield new_check(
                f"{name}{suffix}",
                "device",
                [rf"{toolkit['path']}\extras\demo_suite\{program}.exe"],
                expect=[_expect("Result = PASS", f"{program} did not pass")],
                success=f"{program} says Result = PASS",
                first_on_path=_folders(toolkit),
            )


def _cudnn_check(toolkit: Facts | None, msvc: Facts | None, suffix: str, host: Host) -> Check:
    name = f"cudnn{suffix}"
    if toolkit is None:
        return _not_run(name, "there is no nvcc to link with")
    if not any(cudnn["path"] == toolkit["path"] for cudnn in host.facts["cudnn"]):
        return failed_check(name, f"CUDA {toolkit['series']} has no cuDNN")
    check = _compile(name, toolkit, msvc, host, "cudnn.cu", "-lcudnn", "-o", "cudnn.exe")
    return {**check, "commands": [*check["commands"], [r".\cudnn.exe"]], "needs": [f"nvcc{suffix}"]}


def _logon_check(toolkit: Facts, host: Host) -> Check:
    system, nvcc = folder(host, "system"), toolkit["nvcc"]
    return new_check(
        "login_shell",
        "install",
        [rf"{system}\where.exe", "nvcc"],
        [rf"{system}\cmd.exe", "/d", "/c", "set", "CUDA_PATH"],
        expect=[
            _expect(rf"\A{re.escape(nvcc)}", f"a new logon does not find {nvcc} first"),
            _expect(rf"(?m)^CUDA_PATH={re.escape(toolkit['path'])}\\?\s*$", "a new logon has another CUDA_PATH"),
        ],
        success=f"a new logon finds {nvcc}",
    )


def _torch_checks(host: Host, catalog: Catalog) -> Iterator[Check]:
    torch = host.facts["torch"]
    if not torch:
        yield failed_check("torch", "torch is not installed")
        yield new_check("torch_training", "device", needs=["torch"])
        return
    is_conda = torch["source"] == "conda"
    python = [ntpath.join(torch["path"], "python.exe" if is_conda else r"Scripts\python.exe"), "-I"]
    activated = {"first_on_path": rf"{torch['path']};{torch['path']}\Library\bin"} if is_conda else {}
    cuda = cuda_of_variant(torch["variant"]) or version("0")
    cards = [f"{card.name}={','.join(usable_flags(card, cuda, catalog))}" for card in host.cards]
    yield new_check("torch", "install", [*python, "torch_code.py", *cards], **activated)
    yield new_check("torch_training", "device", [*python, "torch_training.py"], needs=["torch"], **activated)


def _beside_jobs(checks: list[Check], facts: Facts) -> list[Check]:
    jobs = [use for use in facts["busy"] if use["kind"] == "gpu_job"]
    excuse = {"beside_jobs": {"pattern": NO_ROOM, "reason": f"a job leaves no room on the card: {tell_busy(jobs)}"}}
    return [{**check, **excuse} if jobs and check["level"] == "device" else check for check in checks]


def draw_up(host: Host, plan: Facts | None, level: str, catalog: Catalog) -> list[Check]:
    """Without a plan, whatever is installed is checked. Checks of level `install` come first."""
    facts = host.facts
    plan = plan or {**facts, "toolkits": sorted(facts["toolkits"], key=lambda toolkit: not toolkit["default"])}
    installed = {toolkit["series"]: toolkit for toolkit in facts["toolkits"]}
    checks = list(_driver_checks(host, plan, bool(plan["toolkits"])))
    with_cudnn = [cudnn["toolkit"] for cudnn in plan.get("other_cudnn", ())]
    default, default_msvc = None, None
    for place, planned in enumerate(plan["toolkits"]):
        suffix, toolkit = f"_{planned['series']}" if place else "", installed.get(planned["series"])
        if toolkit is None:
            checks.append(failed_check(f"nvcc{suffix}", f"CUDA {planned['series']} is not installed"))
            continue
        msvc = _msvc(toolkit, planned.get("msvc"), host, catalog)
        checks += _toolkit_checks(toolkit, msvc, suffix, host, catalog)
        if not place:
            default, default_msvc = toolkit, msvc
        elif planned["series"] in with_cudnn:
            checks.append(_cudnn_check(toolkit, msvc, suffix, host))
    if plan["cudnn"]:
        checks.append(_cudnn_check(default, default_msvc, "", host))
    if default and "env" in plan.get("selected", ["env"]):
        checks.append(_logon_check(default, host))
    if plan["torch"]:
        checks += _torch_checks(host, catalog)
    checks = _beside_jobs(on_each_device(checks, facts), facts)
    levels = {"device": ("install", "device"), "install": ("install",), "none": ()}[level]
    return [check for wanted in levels for check in checks if check["level"] == wanted]


def fingerprint(facts: Facts, checks: Sequence[Check], user: str) -> str:
    """Changes with the boot, the cards, the findings, the variables, the checks, and any file of the stack."""
    stack = {key: facts[key] for key in ("boot_id", "gpus", "driver", "toolkits", "cudnn", "torch", "findings")}
    lasting = [{key: value for key, value in check.items() if key != "beside_jobs"} for check in checks]
    content = [stack, facts["managed"]["stamp"], facts["managed"]["variables"], lasting, user, programs()]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
