"""Private: a Windows host's cards, their driver, and who uses them."""

from __future__ import annotations

import re
from typing import cast

from ....module_utils._driver.known_cards import FORGET, SHAPE
from ....module_utils._driver.observed import KnownCards
from ....module_utils._host.observed import Use
from ....module_utils._host.shape import Misshapen, parse_json
from ..._catalog.tables import Catalog
from ..._model.errors import InputError
from ..._model.facts import (
    DriverFacts,
    Facts,
    Gpu,
    WindowsManaged,
)
from ..._model.version import leading_version
from ..._model.windows_readings import PnpDevice, WindowsReadings
from ..common.windows_host import STATE_KEY
from .gpus import named, reported
from .nvidia_smi import DriverView, read_processes, smi_view

# Device Manager's problem code.
DISABLED = 22


def nvidia_number(windows_version: str | None) -> str | None:
    """32.0.15.6094 is 560.94."""
    found = re.fullmatch(r"\d+\.\d+\.(\d+)\.(\d{1,4})", (windows_version or "").strip())
    if not found:
        return None
    digits = (found.group(1) + found.group(2).zfill(4))[-5:]
    return f"{digits[:3]}.{digits[3:]}"


def _device(raw: PnpDevice) -> Gpu | None:
    """None for a card's sound and USB functions, and for chipsets."""
    kind = re.search(r"CC_03(0[02])", " ".join(filter(None, raw["hardware_ids"])))
    number = re.search(r"DEV_([0-9A-F]{4})", raw["id"].upper())
    if not kind or not number:
        return None
    subsystem = re.search(r"subsys_([0-9a-f]{4})([0-9a-f]{4})", raw["id"].lower())
    bus, place = raw["BusNumber"], raw["Address"] or 0
    driver = nvidia_number(raw["DriverVersion"]) if "nvidia" in (raw["DriverProvider"] or "").lower() else None
    return {
        "address": None if bus is None else f"{bus >> 8:04x}:{bus & 255:02x}:{place >> 16:02x}.{place & 7}",
        "pci_id": f"10de:{number.group(1).lower()}",
        "subsystem_id": f"{subsystem.group(2)}:{subsystem.group(1)}" if subsystem else None,
        "bound_driver": "nvidia" if driver and not raw["problem"] else None,
        "usable": raw["problem"] != DISABLED,
        "driver_version": driver,
        "problem": raw["problem"] or None,
        "has_display": kind.group(1) == "00",
    }


def _gpus(readings: WindowsReadings, view: DriverView | None, catalog: Catalog) -> list[Gpu]:
    gpus = [gpu for raw in readings["devices"] if (gpu := _device(raw))]
    addresses = [gpu["address"] for gpu in gpus]
    # In a virtual machine Windows and the driver may number the bus differently; then the kind of card decides.
    for seen in sorted(view.gpus if view else (), key=lambda one: one["address"] not in addresses):
        free = [gpu for gpu in gpus if "seen" not in gpu and gpu["bound_driver"]]
        same = [gpu for gpu in free if gpu["address"] == seen["address"]]
        for gpu in (same or [gpu for gpu in free if gpu["pci_id"] == seen["pci_id"]])[:1]:
            gpu.update({**reported(seen), "seen": True})
    blank = Gpu(name=None, uuid=None, memory_mib=None, mig=None, virtualization=None)
    return [named(blank | gpu, catalog) for gpu in sorted(gpus, key=lambda gpu: gpu["address"] or "")]


def _driver(gpus: list[Gpu], view: DriverView | None) -> DriverFacts | None:
    numbers = [number for gpu in gpus if (number := leading_version(gpu["driver_version"]))]
    if not numbers:
        return None
    return {
        "version": max(numbers).text,
        "loaded_version": view.version if view else None,
        "module": None,
        "source": "local_installer",
        "package": None,
        "cuda": view.cuda if view else None,
        "on_disk": True,
    }


def _busy(readings: WindowsReadings) -> list[Use]:
    """Windows lists every window as a user of the card, under the type C+G."""
    users = {process["pid"]: process["user"] for process in readings["processes"]}
    busy: list[Use] = []
    for process in read_processes(readings["smi"]["stdout"] if readings["smi"] else ""):
        name = re.sub(r".*[\\/]", "", process.name)
        if process.kind == "C" or ("C" in process.kind and name.lower().startswith("python")):
            user = users.get(process.pid) or "someone"
            busy.append({"kind": "gpu_job", "user": user, "pid": process.pid, "process": name})
    desktops = {process["user"] or "someone" for process in readings["processes"] if process["name"] == "explorer"}
    busy += [{"kind": "login", "user": user} for user in sorted(desktops)]
    if (idle := readings["idle"]) and idle["rc"] != 0:
        busy.append({"kind": "idle_command", "rc": idle["rc"], "output": idle["stdout"].strip()[-200:]})
    return busy


def facts(readings: WindowsReadings, catalog: Catalog) -> Facts:
    view = smi_view(readings["smi"])
    gpus = _gpus(readings, view, catalog)
    return {"gpus": gpus, "busy": _busy(readings), "driver": _driver(gpus, view)}


def managed(readings: WindowsReadings) -> WindowsManaged:
    if "cards" not in readings["state"]:
        return {"noted_cards": None}
    try:
        noted = parse_json(str(readings["state"]["cards"]).encode(), SHAPE, f"The value cards of {STATE_KEY}")
    except Misshapen as error:
        raise InputError(f"{error} {FORGET}") from error
    return {"noted_cards": cast(KnownCards, noted)}
