"""Private: what is wrong with a host, each with a stable id, the evidence and the fix."""

from __future__ import annotations

from collections.abc import Iterator

from .._catalog.tables import Catalog
from .._model.facts import Facts
from .._model.finding import RUN_SITE, Finding, new_finding
from .._parts.common.devices import card_names
from .._parts.common.exposures import exposure_findings
from .._parts.common.libraries import library_findings
from .._parts.common.package_findings import package_findings
from .._parts.driver.findings import lost_cards, module_findings
from .._parts.driver.nvidia_smi import DriverView
from .._parts.driver.vgpu_findings import vgpu_findings
from .._parts.toolkit.findings import toolkit_findings

# These need a card that answers, so they do not count against a host that is proved at level `install`.
NEED_A_DEVICE = ("nvidia_smi_failed", "nvidia_smi_hung", "card_not_seen")


def _cards(facts: Facts) -> Iterator[Finding]:
    if passed := [gpu for gpu in facts["gpus"] if not gpu["usable"]]:
        message = f"Held for a virtual machine, and left out of the plan: {card_names(passed)}."
        yield new_finding(
            "card_passed_through",
            "info",
            "driver",
            message,
            "None, if that is meant.",
            f"its driver is {passed[0]['bound_driver']}",
        )
    if guessed := [gpu for gpu in facts["gpus"] if gpu.get("assumed")]:
        message = f"Not in the catalog, so the compute capability is assumed: {card_names(guessed)}."
        yield new_finding("card_unknown", "warning", "driver", message, "Add a row to gpu_catalog.cards.")
    if held := [gpu for gpu in facts["gpus"] if gpu["bound_driver"] == "nouveau"]:
        message = f"nouveau holds {card_names(held)}, so CUDA cannot use it."
        yield new_finding(
            "nouveau_bound",
            "error",
            "driver",
            message,
            "Run site.yml, and reboot.",
            f"/sys/bus/pci/devices/{held[0]['address']}/driver is nouveau",
        )


def _tools(facts: Facts, readings: Facts, view: DriverView | None) -> Iterator[Finding]:
    fix = "Read the kernel's log: journalctl -k -b -g NVRM"
    tool, answer = ("nvidia-smi", readings["smi"]) if readings["smi"] else ("NVML", readings["nvml"])
    if answer and answer["rc"] is None:
        message = f"{tool} did not answer in time, and was stopped."
        yield new_finding("nvidia_smi_hung", "error", "driver", message, f"{fix}. A lost card needs a power cycle.")
    elif answer and (answer["rc"] != 0 or view is None):
        said = (answer["stdout"] + answer["stderr"]).strip()
        text = (
            "" if view else f": {said.splitlines()[0 if readings['smi'] else -1][:200]}" if said else " and no output"
        )
        severity = "error" if facts["gpus"] or facts["wsl"] else "info"
        yield new_finding(
            "nvidia_smi_failed", severity, "driver", f"{tool} ended with status {answer['rc']}{text}", fix
        )
    elif not readings["smi_path"] and facts["gpus"]:
        yield new_finding("nvidia_smi_missing", "warning", "driver", "nvidia-smi is not installed.", RUN_SITE)
    seen = {gpu["address"] for gpu in view.gpus} if view else None
    if unseen := [
        gpu
        for gpu in facts["gpus"]
        if seen is not None and gpu["bound_driver"] == "nvidia" and gpu["address"] not in seen
    ]:
        yield new_finding("card_not_seen", "error", "driver", f"The driver does not list {card_names(unseen)}.", fix)


def draw_findings(facts: Facts, readings: Facts, view: DriverView | None, catalog: Catalog) -> list[dict[str, str]]:
    found = [*_cards(facts), *vgpu_findings(facts), *lost_cards(readings)]
    if any(gpu["usable"] for gpu in facts["gpus"]) and not facts["jetson"]:
        found += module_findings(facts, readings, catalog)
    found += [*_tools(facts, readings, view), *package_findings(facts, readings), *toolkit_findings(facts, readings)]
    return [finding for finding in [*found, *exposure_findings(facts), *library_findings(facts)]]
