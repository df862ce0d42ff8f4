"""Private: draws up the checks that would prove a host's stack, from its facts and its plan."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...module_utils._host import paths as _paths
from ...module_utils._host.shape import FORMAT, fault_of
from ...module_utils._tasks.check_shapes import Check
from ...module_utils._tasks.prove import HOST_PYTHON
from .._catalog.tables import Catalog
from .._model.check import arch_flag, failed_check, new_check
from .._model.errors import listing
from .._model.facts import Facts
from .._model.version import version
from .._parts.common.busy import tell_busy
from .._parts.common.devices import is_partitioned, on_each_device, usable_cards
from .._parts.common.host import Host
from .._parts.common.library_checks import cudnn_check, more_library_checks, torch_checks
from .._parts.common.rules import target_for
from .._parts.containers.checks import container_checks
from .file_checks import driver_library_checks, file_checks, unread_toolkit_checks

LEVELS = ("device", "install", "none")
PROGRAMS = Path(__file__).parent / "programs"
LOGIN_SHELL = """
nvcc=$(command -v nvcc)
[ "$CUDA_HOME" = "$1" ] && [ "$nvcc" = "$1/bin/nvcc" ] && nvcc --version >/dev/null && exit 0
echo "a login shell has CUDA_HOME=$CUDA_HOME and the nvcc ${nvcc:-of no toolkit}, not those of $1"; exit 1
"""
RESULT_SHAPE = {"id": str, "level": {"install", "device"}, "status": {"passed", "failed", "not_run"}, "detail": str}


def programs() -> dict[str, str]:
    return {path.name: path.read_text(encoding="utf-8") for path in sorted(PROGRAMS.iterdir()) if path.is_file()}


def _driver_checks(host: Host, wanted: Facts, has_toolkit: bool) -> Iterator[Check]:
    gpus = usable_cards(host.facts)
    # A system container has the libraries, and its host has the module.
    is_guest = (
        host.driver and not host.driver.details["source"] and not host.facts["managed"]["kernels"][0]["installed"]
    )
    if wanted["driver"] and not (host.wsl or host.embedded or is_guest):
        expected = host.driver.version.text if host.driver else wanted["driver"]["branch"]
        yield new_check("kernel_module", "install", [HOST_PYTHON, "kernel_module.py", expected])
    yield from driver_library_checks(host)
    if not host.embedded:
        addresses = [gpu["address"] for gpu in gpus if gpu["address"]]
        yield new_check("driver_sees_cards", "device", [HOST_PYTHON, "driver_cards.py", *addresses])
    if len(gpus) > 1 and not any(map(is_partitioned, gpus)):
        yield new_check("cuda_sees_cards", "device", [HOST_PYTHON, "device.py", "count", str(len(gpus))])
    yield new_check("device_properties", "device", [HOST_PYTHON, "device.py", "properties"])
    yield new_check("copy_bandwidth", "device", [HOST_PYTHON, "device.py", "bandwidth"], needs=["device_properties"])
    if not has_toolkit:
        yield new_check("kernel_runs", "device", [HOST_PYTHON, "device.py", "kernel"], needs=["device_properties"])


def _installed(planned: Facts, facts: Facts) -> Facts | None:
    same = [one for one in facts["toolkits"] if one["series"] == planned["series"]]
    return max(same, key=lambda one: (one["source"] == "distro") == (planned.get("source") == "distro"), default=None)


def _toolkit_checks(planned: Facts, suffix: str, host: Host, catalog: Catalog) -> Iterator[Check]:
    series, toolkit = planned["series"], _installed(planned, host.facts)
    if toolkit and not toolkit["nvcc"]:
        yield new_check(
            f"cuda_runtime{suffix}", "install", [HOST_PYTHON, "cuda_runtime.py", toolkit["runtime"], series]
        )
        return
    if toolkit is None:
        yield failed_check(f"nvcc{suffix}", f"CUDA {series} is not installed")
    else:
        row = catalog.series.get(version(series))
        targets = [(row and target_for(card, row.targets, version(series))) or card.capability for card in host.cards]
        flags = list(dict.fromkeys(map(arch_flag, targets)))
        code = [f"-gencode=arch=compute_{flag},code=sm_{flag}" for flag in flags]
        command = [toolkit["nvcc"], *code, "-Wno-deprecated-gpu-targets", "kernel.cu", "-o", f"kernel{suffix}"]
        success = f"nvcc {series} compiles and links for {listing(f'sm_{flag}' for flag in flags)}"
        yield new_check(f"nvcc{suffix}", "install", command, success=success)
    yield new_check(f"kernel_runs{suffix}", "device", [f"./kernel{suffix}"], needs=[f"nvcc{suffix}"])


def draw_up(host: Host, plan: Facts | None, level: str, catalog: Catalog) -> list[Check]:
    """Without a plan, whatever is installed is checked. Checks of level `install` come first."""
    facts = host.facts
    if plan is None:
        toolkits = sorted(facts["toolkits"], key=lambda toolkit: not toolkit["default"])
        driver = facts["driver"] and {"branch": facts["driver"]["version"]}
        plan = {**facts, "toolkits": toolkits, "driver": driver, "every_nvcc": True}
    series = [toolkit["series"] for toolkit in plan["toolkits"]]
    default = _installed(plan["toolkits"][0], facts) if series else None
    checks = list(_driver_checks(host, plan, bool(series) and (not default or bool(default["nvcc"]))))
    for place, one in enumerate(plan["toolkits"]):
        checks += _toolkit_checks(one, f"_{one['series']}" if place else "", host, catalog)
    checks += unread_toolkit_checks(facts) if plan.get("every_nvcc") else ()
    if plan["cudnn"]:
        checks.append(cudnn_check(next(iter(series), None), facts))
    if default and default["nvcc"] and facts["managed"]["files"][_paths.PROFILE]:
        command = ["bash", "--login", "-c", LOGIN_SHELL, "bash", default["path"]]
        checks.append(
            new_check("login_shell", "install", command, success=f"a login shell finds {default['path']}/bin/nvcc")
        )
    if plan["torch"]:
        checks += torch_checks(host, catalog)
    checks += more_library_checks(plan, host, catalog)
    checks += container_checks(plan["container_toolkit"], facts) if plan.get("container_toolkit") else ()
    checks = on_each_device([*checks, *file_checks(plan, host)], facts)
    levels = {"device": ("install", "device"), "install": ("install",), "none": ()}[level]
    return [check for wanted in levels for check in checks if check["level"] == wanted]


def why_cards_must_wait(facts: Facts, plan: Facts | None, spare_jobs: bool) -> str | None:
    if plan and [step["action"] for step in plan["steps"] if step["part"] == "driver"] in (["reboot"], ["reload"]):
        return "the driver is not loaded yet"
    jobs = [use for use in facts["busy"] if use["kind"] == "gpu_job"]
    return tell_busy(jobs) if jobs and spare_jobs else None


def postponed(checks: Sequence[Check], reason: str | None) -> list[Check]:
    verdict = {"verdict": {"status": "not_run", "detail": reason}}
    return [{**check, **verdict} if reason and check["level"] == "device" else check for check in checks]


def fingerprint(facts: Facts, checks: Sequence[Check], user: str) -> str:
    """Changes with the boot, the cards, the findings, the checks, and the size or time of any file of the stack."""
    stack = {key: facts[key] for key in ("boot_id", "gpus", "driver", "toolkits", "cudnn", "torch", "findings")}
    stack["containers"] = [facts.get("container_toolkit"), facts["managed"].get("containers")]
    content = [stack, facts["managed"]["stamp"], facts["managed"]["alternatives"], checks, user, programs()]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def last_proof(facts: Facts, expected: str) -> list[Check]:
    """The host's last results, if nothing has changed since."""
    proof = facts["managed"]["proof"]
    is_usable = not fault_of(proof, {"format?": {FORMAT}, "fingerprint": {expected}, "checks": [RESULT_SHAPE]})
    return list(proof["checks"]) if is_usable else []


def could_say_more(results: Sequence[Check], cards_must_wait: bool) -> bool:
    open_ones = [(check["status"], check["level"]) for check in results if check["status"] != "passed"]
    return not results or any(not cards_must_wait or kind != ("not_run", "device") for kind in open_ones)
