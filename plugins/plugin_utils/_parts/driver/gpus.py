"""Private: a host's cards, from the bus and from what the driver says of them."""

from __future__ import annotations

from typing import cast

from ....module_utils._driver.observed import BusCard
from ....module_utils._tasks.observed import Readings
from ..._catalog.cards import identify
from ..._catalog.tables import Catalog
from ..._catalog.vgpu import GUEST, MANAGER
from ..._model.errors import InputError
from ..._model.facts import (
    Gpu,
)
from .nvidia_smi import DriverView

PASSTHROUGH_DRIVERS = ("vfio-pci", "pci-stub", "pciback", "xen-pciback")
TEGRA_BOARDS = {"tegra210": "Jetson Nano", "tegra186": "Jetson TX2", "tegra194": "Jetson AGX Xavier"}
TEGRA_BOARDS |= {"tegra234": "Jetson AGX Orin", "tegra264": "Jetson Thor"}


def named(gpu: Gpu, catalog: Catalog) -> Gpu:
    try:
        card = identify(gpu, catalog)
    except InputError:
        return {**gpu, "architecture": None, "compute_capability": gpu.get("compute_capability")}
    known: Gpu = {
        **gpu,
        "name": card.name,
        "architecture": card.chip.architecture,
        "compute_capability": card.capability.text,
        "virtualization": card.virtualization,
    }
    if card.assumption and not gpu.get("compute_capability"):
        known["assumed"] = True
    return known


def reported(gpu: Gpu) -> Gpu:
    """Without what the driver gave no value for."""
    return cast(Gpu, {key: value for key, value in gpu.items() if value is not None})


def _on_the_bus(card: BusCard, manages_vgpus: bool) -> Gpu:
    gpu: Gpu = {"pci_id": f"10de:{card['device'].removeprefix('0x')}", "bound_driver": card["driver"]}
    if all(card["subsystem"]):
        gpu["subsystem_id"] = ":".join(number.removeprefix("0x") for number in card["subsystem"])
    if card["vgpu_manager"] is not None:
        gpu |= {"virtualization": GUEST, "vgpu_manager": card["vgpu_manager"] or None}
    elif manages_vgpus and card["driver"] not in PASSTHROUGH_DRIVERS:
        gpu["virtualization"] = MANAGER
    return gpu


def gpu_facts(readings: Readings, views: list[DriverView], catalog: Catalog) -> list[Gpu]:
    gpus: dict[str | None, Gpu] = {
        card["address"]: _on_the_bus(card, readings["manages_vgpus"]) for card in readings["bus"]
    }
    for seen in (gpu for view in views for gpu in view.gpus):
        # Under WSL the driver has cards that are on no bus.
        gpu = gpus.setdefault(seen["address"], {"bound_driver": "nvidia"})
        gpu.update(reported(seen) | gpu)
    if not gpus and (tegra := readings["tegra"]):
        board = next((name for chip, name in TEGRA_BOARDS.items() if chip in tegra), None)
        gpus = {None: {"name": board, "bound_driver": None}} if board else {}
    blank = Gpu(pci_id=None, subsystem_id=None, name=None, uuid=None, memory_mib=None, mig=None, virtualization=None)
    return [
        named({**blank, **gpu, "address": address, "usable": gpu["bound_driver"] not in PASSTHROUGH_DRIVERS}, catalog)
        for address, gpu in gpus.items()
    ]
