"""Private: says that a host's driver is not ours to install, because of vGPU."""

from __future__ import annotations

from collections.abc import Iterator

from ..._catalog.vgpu import GUEST, MANAGER
from ..._model.facts import Facts
from ..._model.finding import Finding, new_finding
from ..common.devices import card_names


def vgpu_findings(facts: Facts) -> Iterator[Finding]:
    if guests := [gpu for gpu in facts["gpus"] if gpu["virtualization"] == GUEST]:
        message = f"A vGPU, which no stock driver runs: {card_names(guests)}."
        fix = "Install and update the guest driver that matches the hypervisor's vGPU manager by other means."
        yield new_finding("vgpu_guest", "info", "driver", message, fix)
    if divided := [gpu for gpu in facts["gpus"] if gpu["virtualization"] == MANAGER]:
        message = f"NVIDIA's vGPU manager runs {card_names(divided)}."
        yield new_finding("vgpu_manager", "info", "driver", message, "Install and update its driver by other means.")
