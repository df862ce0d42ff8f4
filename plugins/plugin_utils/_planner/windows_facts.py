"""Private: turns a Windows host's raw readings into the same `ansible_facts.gpu` as on Linux."""

from __future__ import annotations

import contextlib
import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from ...module_utils._driver.known_cards import FORGET, SHAPE
from ...module_utils._host.shape import Misshapen, parse_json
from .._catalog.cards import identify
from .._catalog.tables import Catalog
from .._model.errors import InputError
from .._model.version import leading_version
from .._parts.common.windows_findings import draw_findings
from .._parts.common.windows_host import STATE_KEY
from .._parts.common.windows_libraries import library_facts
from .._parts.driver.nvidia_smi import DriverView, read_processes, read_smi

Readings = Mapping[str, Any]
Facts = dict[str, Any]

DESKTOP_BUILDS = {22000: "11", 10240: "10", 9600: "8.1", 0: "7"}
SERVER_BUILDS = {26100: "2025", 20348: "2022", 17763: "2019", 14393: "2016", 0: "2012"}
PORTABLE_CHASSIS = {8, 9, 10, 14, 30, 31, 32}
# Device Manager's problem code.
DISABLED = 22


def nvidia_number(windows_version: str | None) -> str | None:
    """32.0.15.6094 is 560.94."""
    found = re.fullmatch(r"\d+\.\d+\.(\d+)\.(\d{1,4})", (windows_version or "").strip())
    if not found:
        return None
    digits = (found.group(1) + found.group(2).zfill(4))[-5:]
    return f"{digits[:3]}.{digits[3:]}"


def _system(readings: Readings) -> Facts:
    system = readings["system"]
    builds = SERVER_BUILDS if system["server"] else DESKTOP_BUILDS
    return {
        "os": {"id": "windows", "version": next(name for first, name in builds.items() if system["build"] >= first)},
        "arch": {"AMD64": "x86_64", "ARM64": "aarch64"}.get(system["arch"], system["arch"]),
        "kernel": f"10.0.{system['build']}",
        "glibc": None,
        "wsl": False,
        "jetson": False,
        "secure_boot": readings["secure_boot"] == "1",
        "boot_id": system["boot_id"],
        "reboot_pending": bool(readings["reboot_keys"]),
    }


def _device(raw: Readings) -> Facts | None:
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


def _named(gpu: Facts, catalog: Catalog) -> Facts:
    blank = dict.fromkeys(("name", "uuid", "memory_mib", "mig", "virtualization", "architecture", "compute_capability"))
    named = {**blank, **gpu}
    with contextlib.suppress(InputError):
        card = identify(named, catalog)
        assumed = {"assumed": True} if card.assumption and not named["compute_capability"] else {}
        known = {"name": card.name, "architecture": card.chip.architecture, "compute_capability": card.capability.text}
        return {**named, **known, **assumed, "virtualization": card.virtualization}
    return named


def _gpus(readings: Readings, view: DriverView | None, catalog: Catalog) -> list[Facts]:
    gpus = [gpu for raw in readings["devices"] if (gpu := _device(raw))]
    addresses = [gpu["address"] for gpu in gpus]
    # In a virtual machine Windows and the driver may number the bus differently; then the kind of card decides.
    for seen in sorted(view.gpus if view else (), key=lambda one: one["address"] not in addresses):
        free = [gpu for gpu in gpus if "seen" not in gpu and gpu["bound_driver"]]
        same = [gpu for gpu in free if gpu["address"] == seen["address"]]
        for gpu in (same or [gpu for gpu in free if gpu["pci_id"] == seen["pci_id"]])[:1]:
            gpu.update({key: value for key, value in seen.items() if value is not None}, seen=True)
    return [_named(gpu, catalog) for gpu in sorted(gpus, key=lambda gpu: gpu["address"] or "")]


def _driver(gpus: list[Facts], view: DriverView | None) -> Facts | None:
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


def _toolkit(raw: Readings, state: Mapping[str, str], catalog: Catalog) -> Facts | None:
    found = re.search(r"release (\d+\.\d+), V(\d+\.\d+\.\d+)", raw["nvcc"]["stdout"])
    if not found:
        return None
    series, nvcc = found.groups()
    releases = [row for row in catalog.toolkits if row.version.series.text == series]
    own_word = ((raw["version_json"] or {}).get("cuda") or {}).get("version")
    clues = (
        [row for row in releases if row.version.text == own_word],
        [row for row in releases if str(row.nvcc) == nvcc],
        [row for row in releases if [row.version.text] == state.get(f"CUDA {series}", "").split()[:1]],
    )
    return {
        "series": series,
        "version": next((rows[0].version.text for rows in clues if len(rows) == 1), None),
        "path": raw["path"],
        "nvcc": rf"{raw['path']}\bin\nvcc.exe",
        "source": "local_installer",
    }


def _toolkits(readings: Readings, catalog: Catalog) -> list[Facts]:
    found = [toolkit for raw in readings["toolkits"] if (toolkit := _toolkit(raw, readings["state"], catalog))]
    found.sort(key=lambda toolkit: leading_version(toolkit["series"]) or ())
    variables = {name.upper(): value for name, value in readings["variables"].items()}
    chosen = variables.get("CUDA_PATH", "").rstrip("\\").lower()
    default = max(reversed(found), key=lambda toolkit: toolkit["path"].lower() == chosen, default=None)
    return [{**toolkit, "default": toolkit is default} for toolkit in found]


def _compilers(readings: Readings) -> list[Facts]:
    return [
        {"name": "msvc", "version": toolset, "path": studio["path"]}
        for studio in readings["visual_studios"]
        for toolset in sorted(studio["toolsets"])
    ]


def _pythons(readings: Readings) -> list[Facts]:
    """A tag such as 3.9-32 or 3.13t names a build for which there is no torch."""
    found = [python for python in readings["pythons"] if re.fullmatch(r"3\.\d+", python["tag"])]
    found.sort(key=lambda python: leading_version(python["tag"]) or (), reverse=True)
    return [{"version": python["tag"], "path": python["path"]} for python in found]


def _busy(readings: Readings) -> list[Facts]:
    """Windows lists every window as a user of the card, under the type C+G."""
    users = {process["pid"]: process["user"] for process in readings["processes"]}
    busy = []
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


def _noted_cards(state: Mapping[str, str]) -> Facts | None:
    if "cards" not in state:
        return None
    try:
        return parse_json(str(state["cards"]).encode(), SHAPE, f"The value cards of {STATE_KEY}")
    except Misshapen as error:
        raise InputError(f"{error} {FORGET}") from error


def _managed(readings: Readings) -> Facts:
    files = [[raw["files"] for raw in readings["toolkits"]], (readings["torch"] or {}).get("files")]
    kept = (
        "account",
        "folders",
        "variables",
        "visual_studios",
        "uninstallers",
        "conda",
        "torch_path",
        "state",
        "proof",
    )
    return {
        **{key: readings[key] for key in kept},
        "noted_cards": _noted_cards(readings["state"]),
        "smi_path": readings["smi_path"],
        "has_cpp_runtime": {"msvcp140.dll", "vcruntime140_1.dll"} <= set(readings["system_files"]),
        "portable": bool(PORTABLE_CHASSIS & set(readings["system"]["chassis"])),
        "toolkit_folders": [raw["path"] for raw in readings["toolkits"]],
        "demos": {
            raw["path"]: [name for name in raw["files"] if name.startswith("extras/")] for raw in readings["toolkits"]
        },
        "stamp": hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest(),
    }


def interpret_windows(readings: Readings, catalog: Catalog) -> Facts:
    smi = readings["smi"]
    view = read_smi(smi["stdout"], smi.get("capabilities", "")) if smi else None
    gpus = _gpus(readings, view, catalog)
    facts = {
        **_system(readings),
        "gpus": gpus,
        "busy": _busy(readings),
        "compilers": _compilers(readings),
        "pythons": _pythons(readings),
        "driver": _driver(gpus, view),
        "toolkits": _toolkits(readings, catalog),
        **library_facts(readings),
        "managed": _managed(readings),
    }
    return {**facts, "findings": draw_findings(facts, readings, view)}
