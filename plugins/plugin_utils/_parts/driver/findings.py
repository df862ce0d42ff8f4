"""Private: what is wrong with a host's cards and driver."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._tasks.observed import Readings
from ..._catalog.tables import Catalog
from ..._model.facts import (
    Facts,
)
from ..._model.finding import RUN_SITE, Finding
from ..common.devices import card_names, usable_cards
from ..common.inspection import PartFindings
from . import finding_kinds as kinds
from .card_findings import unknown_cards, vgpu_findings
from .module_findings import lost_cards, module_findings
from .nvidia_smi import driver_view
from .package_findings import package_findings
from .windows_findings import windows_findings


def _cards(facts: Facts) -> Iterator[Finding]:
    if passed := [gpu for gpu in facts["gpus"] if not gpu["usable"]]:
        message = f"Held for a virtual machine, and left out of the plan: {card_names(passed)}."
        yield kinds.CARD_PASSED_THROUGH.found(
            message, "None, if that is meant.", f"its driver is {passed[0]['bound_driver']}"
        )
    yield from unknown_cards(facts)
    if held := [gpu for gpu in facts["gpus"] if gpu["bound_driver"] == "nouveau"]:
        message = f"nouveau holds {card_names(held)}, so CUDA cannot use it."
        yield kinds.NOUVEAU_BOUND.found(
            message, "Run site.yml, and reboot.", f"/sys/bus/pci/devices/{held[0]['address']}/driver is nouveau"
        )


def _tools(facts: Facts, readings: Readings) -> Iterator[Finding]:
    view = driver_view(readings)
    fix = "Read the kernel's log: journalctl -k -b -g NVRM"
    tool, answer = ("nvidia-smi", readings["smi"]) if readings["smi"] else ("NVML", readings["nvml"])
    if answer and answer["rc"] is None:
        message = f"{tool} did not answer in time, and was stopped."
        yield kinds.NVIDIA_SMI_HUNG.found(message, f"{fix}. A lost card needs a power cycle.")
    elif answer and (answer["rc"] != 0 or view is None):
        said = (answer["stdout"] + answer["stderr"]).strip()
        text = (
            "" if view else f": {said.splitlines()[0 if readings['smi'] else -1][:200]}" if said else " and no output"
        )
        message = f"{tool} ended with status {answer['rc']}{text}"
        yield kinds.NVIDIA_SMI_FAILED.found(message, fix, severity=None if facts["gpus"] or facts["wsl"] else "info")
    elif not readings["smi_path"] and facts["gpus"]:
        yield kinds.NVIDIA_SMI_MISSING.found("nvidia-smi is not installed.", RUN_SITE)
    seen = {gpu["address"] for gpu in view.gpus} if view else None
    if unseen := [
        gpu
        for gpu in facts["gpus"]
        if seen is not None and gpu["bound_driver"] == "nvidia" and gpu["address"] not in seen
    ]:
        yield kinds.CARD_NOT_SEEN.found(f"The driver does not list {card_names(unseen)}.", fix)


def _linux(facts: Facts, readings: Readings, catalog: Catalog) -> Iterator[Finding]:
    yield from _cards(facts)
    yield from vgpu_findings(facts)
    yield from lost_cards(readings)
    if usable_cards(facts) and not facts["jetson"]:
        yield from module_findings(facts, readings, catalog)
    yield from _tools(facts, readings)
    yield from package_findings(facts, readings)


FINDINGS = PartFindings(kinds.KINDS, _linux, windows_findings)
