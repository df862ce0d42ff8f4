"""Private: what is wrong with a host, each with a stable id, the evidence and the fix."""

from __future__ import annotations

from collections.abc import Iterator

from .._errors import listing
from .driver_output import DriverView
from .finding import RUN_SITE, Facts, Finding
from .libraries import library_findings

# These need a card that answers, so they do not count against a host that is proved at level `install`.
NEED_A_DEVICE = ("nvidia_smi_failed", "nvidia_smi_hung", "card_not_seen")


def _names(gpus: list[Facts]) -> str:
    return listing(f"{gpu['name'] or gpu['pci_id']} at {gpu['address']}" for gpu in gpus)


def _cards(facts: Facts) -> Iterator[Finding]:
    if passed := [gpu for gpu in facts["gpus"] if not gpu["usable"]]:
        message = f"Held for a virtual machine, and left out of the plan: {_names(passed)}."
        yield Finding("card_passed_through", "info", "driver", message, "None, if that is meant.")
    if guessed := [gpu for gpu in facts["gpus"] if gpu.get("assumed")]:
        message = f"Not in the catalog, so the compute capability is assumed: {_names(guessed)}."
        yield Finding("card_unknown", "warning", "driver", message, "Add a row to gpu_catalog.cards.")
    if held := [gpu for gpu in facts["gpus"] if gpu["bound_driver"] == "nouveau"]:
        message = f"nouveau holds {_names(held)}, so CUDA cannot use it."
        yield Finding("nouveau_bound", "error", "driver", message, "Run site.yml, and reboot.")


def _kernel_module(facts: Facts) -> Iterator[Finding]:
    driver = facts["driver"]
    if not driver or not driver["on_disk"]:
        yield Finding("driver_missing", "error", "driver", "No NVIDIA driver is installed.", RUN_SITE)
        return
    for place, kernel in enumerate(facts["managed"]["kernels"]):
        if kernel["installed"] and not has_module(kernel, driver["version"]):
            which = "which boots next" if place else "which is running"
            message = f"Driver {driver['version']} has no whole module for Linux {kernel['release']}, {which}."
            fix = "Install that kernel's headers and rebuild the module; for Debian's packages, site.yml does."
            yield Finding("module_missing", "error", "driver", message, fix)
    if driver["loaded_version"] not in (None, driver["version"]):
        message = f"Driver {driver['loaded_version']} is loaded and {driver['version']} is installed: new jobs fail."
        yield Finding("driver_version_mismatch", "error", "driver", message, "Reboot.")
    elif unbound := [gpu for gpu in facts["gpus"] if gpu["bound_driver"] is None]:
        fix = "Reboot. If that does not help, read why with: journalctl -k -b -g NVRM"
        yield Finding("driver_not_bound", "error", "driver", f"No driver holds {_names(unbound)}.", fix)


def has_module(kernel: Facts, version: str) -> bool:
    return any(module.get("version") == version and module["complete"] for module in kernel["modules"].values())


def _tools(facts: Facts, readings: Facts, view: DriverView | None) -> Iterator[Finding]:
    fix = "Read the kernel's log: journalctl -k -b -g NVRM"
    tool, answer = ("nvidia-smi", readings["smi"]) if readings["smi"] else ("NVML", readings["nvml"])
    if answer and answer["rc"] is None:
        message = f"{tool} did not answer in time, and was stopped."
        yield Finding("nvidia_smi_hung", "error", "driver", message, f"{fix}. A lost card needs a power cycle.")
    elif answer and (answer["rc"] != 0 or view is None):
        said = (answer["stdout"] + answer["stderr"]).strip()
        text = (
            "" if view else f": {said.splitlines()[0 if readings['smi'] else -1][:200]}" if said else " and no output"
        )
        severity = "error" if facts["gpus"] or facts["wsl"] else "info"
        yield Finding("nvidia_smi_failed", severity, "driver", f"{tool} ended with status {answer['rc']}{text}", fix)
    elif not readings["smi_path"] and facts["gpus"]:
        yield Finding("nvidia_smi_missing", "warning", "driver", "nvidia-smi is not installed.", RUN_SITE)
    seen = {gpu["address"] for gpu in view.gpus} if view else None
    if unseen := [
        gpu
        for gpu in facts["gpus"]
        if seen is not None and gpu["bound_driver"] == "nvidia" and gpu["address"] not in seen
    ]:
        yield Finding("card_not_seen", "error", "driver", f"The driver does not list {_names(unseen)}.", fix)


def _damage(facts: Facts) -> Iterator[Finding]:
    wording = {"state": "is {}", "file": "has lost {}", "dependency": "lacks the package {}"}
    for part in ("driver", "toolkit"):
        faults = [fault for fault in facts["managed"]["damaged_packages"] if fault["part"] == part]
        if faults:
            told = "; ".join(
                f"{fault['package']} {wording[fault['fault']].format(fault['detail'])}" for fault in faults[:3]
            )
            yield Finding("package_damaged", "error", part, f"Of the {part}'s packages, {told}.", RUN_SITE)


def draw_findings(facts: Facts, readings: Facts, view: DriverView | None) -> list[dict[str, str]]:
    found = list(_cards(facts))
    if any(gpu["usable"] for gpu in facts["gpus"]) and not facts["jetson"]:
        found += _kernel_module(facts)
    found += [*_tools(facts, readings, view), *_damage(facts), *library_findings(facts)]
    return [finding._asdict() for finding in found]
