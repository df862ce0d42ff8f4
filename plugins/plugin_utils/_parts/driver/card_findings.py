"""Private: what is to be said of the cards themselves, on either platform."""

from __future__ import annotations

from collections.abc import Iterator

from ..._catalog.vgpu import GUEST, MANAGER
from ..._model.facts import (
    Facts,
)
from ..._model.finding import Finding
from ..common.devices import card_names
from . import finding_kinds as kinds


def unknown_cards(facts: Facts) -> Iterator[Finding]:
    if guessed := [gpu for gpu in facts["gpus"] if gpu.get("assumed")]:
        message = f"Not in the catalog, so the compute capability is assumed: {card_names(guessed)}."
        yield kinds.CARD_UNKNOWN.found(message, "Add a row to gpu_catalog.cards.")


def vgpu_findings(facts: Facts) -> Iterator[Finding]:
    if guests := [gpu for gpu in facts["gpus"] if gpu["virtualization"] == GUEST]:
        message = f"A vGPU, which no stock driver runs: {card_names(guests)}."
        fix = "Install and update the guest driver that matches the hypervisor's vGPU manager by other means."
        yield kinds.VGPU_GUEST.found(message, fix)
    if divided := [gpu for gpu in facts["gpus"] if gpu["virtualization"] == MANAGER]:
        message = f"NVIDIA's vGPU manager runs {card_names(divided)}."
        yield kinds.VGPU_MANAGER.found(message, "Install and update its driver by other means.")
