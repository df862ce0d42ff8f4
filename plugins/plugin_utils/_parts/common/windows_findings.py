"""Private: what is wrong with a Windows host, under the ids that Linux has for the same fault."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.facts import Facts
from ..._model.finding import RUN_SITE, Finding, new_finding
from ..driver.nvidia_smi import DriverView
from ..driver.vgpu_findings import vgpu_findings
from .devices import card_names
from .libraries import library_findings

NEEDS_RESTART = 14
LOOK = "Read the card's status in Device Manager, and the events of nvlddmkm in the System log."


def _cards(facts: Facts) -> Iterator[Finding]:
    if disabled := [gpu for gpu in facts["gpus"] if not gpu["usable"]]:
        message = f"Disabled in Device Manager, and left out of the plan: {card_names(disabled)}."
        yield new_finding("card_disabled", "info", "driver", message, "None, if that is meant.")
    if guessed := [gpu for gpu in facts["gpus"] if gpu.get("assumed")]:
        message = f"Not in the catalog, so the compute capability is assumed: {card_names(guessed)}."
        yield new_finding("card_unknown", "warning", "driver", message, "Add a row to gpu_catalog.cards.")


def _driver(facts: Facts, readings: Facts, gpus: list[Facts]) -> Iterator[Finding]:
    driver = facts["driver"]
    if not driver:
        yield new_finding("driver_missing", "error", "driver", "No NVIDIA driver is installed.", RUN_SITE)
        return
    if "nvcuda.dll" not in readings["system_files"]:
        yield new_finding(
            "driver_damaged", "error", "driver", "The driver lacks nvcuda.dll, which CUDA needs.", RUN_SITE
        )
    if not readings["smi_path"]:
        fix = "Set nvidia_driver_version to latest."
        yield new_finding("nvidia_smi_missing", "warning", "driver", "nvidia-smi is not installed.", fix)
    if driver["loaded_version"] not in (None, driver["version"]):
        message = f"Driver {driver['loaded_version']} is loaded and {driver['version']} is installed."
        yield new_finding("driver_version_mismatch", "error", "driver", message, "Reboot.")
    for gpu in gpus:
        if not gpu["driver_version"]:
            yield new_finding(
                "driver_not_bound", "error", "driver", f"No NVIDIA driver holds {card_names([gpu])}.", RUN_SITE
            )
        elif gpu["problem"]:
            message = f"Windows has stopped {card_names([gpu])} with problem code {gpu['problem']}."
            fix = "Reboot." if gpu["problem"] == NEEDS_RESTART else LOOK
            yield new_finding("driver_not_bound", "error", "driver", message, fix)


def _smi(answer: Facts, view: DriverView | None, gpus: list[Facts]) -> Iterator[Finding]:
    if answer["rc"] is None:
        yield new_finding(
            "nvidia_smi_hung", "error", "driver", "nvidia-smi did not answer in time, and was stopped.", LOOK
        )
    elif answer["rc"] != 0 or view is None:
        said = (answer["stdout"] + answer["stderr"]).strip().splitlines()
        text = f": {said[0][:200]}" if said and not view else ""
        yield new_finding(
            "nvidia_smi_failed", "error", "driver", f"nvidia-smi ended with status {answer['rc']}{text}", LOOK
        )
    elif unseen := [gpu for gpu in gpus if gpu["bound_driver"] and not gpu.get("seen")]:
        yield new_finding("card_not_seen", "error", "driver", f"The driver does not list {card_names(unseen)}.", LOOK)


def _system(facts: Facts) -> Iterator[Finding]:
    if facts["reboot_pending"]:
        message = "Windows waits for a reboot to finish an update, which can make an installer fail."
        yield new_finding("reboot_pending", "warning", "driver", message, "Reboot.")
    if facts["toolkits"] and not facts["compilers"]:
        message = "There is no MSVC, so nvcc cannot compile."
        yield new_finding("compiler_missing", "warning", "toolkit", message, "Set cuda_toolkit_build_tools to install.")


def _passed_over(readings: Facts) -> Iterator[Finding]:
    for program, reason in sorted(readings.get("passed_over", {}).items()):
        message = f"{program} is not run or managed, because {reason}."
        fix = "Move it away, or if you trust it, let only administrators change it and its folders."
        name = "toolkit_not_managed" if program.endswith("nvcc.exe") else "writable_by_users"
        yield new_finding(name, "warning", "toolkit", message, fix)


def draw_findings(facts: Facts, readings: Facts, view: DriverView | None) -> list[dict[str, str]]:
    found = [*_cards(facts), *vgpu_findings(facts)]
    if gpus := [gpu for gpu in facts["gpus"] if gpu["usable"]]:
        found += _driver(facts, readings, gpus)
        found += _smi(readings["smi"], view, gpus) if readings["smi"] and facts["driver"] else ()
    return [finding for finding in (*found, *_system(facts), *_passed_over(readings), *library_findings(facts))]
