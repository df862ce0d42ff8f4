"""Private: raw readings of the cards: the PCI bus, then NVML, nvidia-smi and procfs."""

import importlib.util
import os
import re
import sys
from typing import List, Optional

from .._host.exposures import module_exposures
from .._host.machine import Machine
from .._host.observed import Answer
from .._host.process import MAX_OUTPUT_BYTES
from .._host.trust import Exposure
from .known_cards import read_known_cards
from .nvml import NO_PYNVML, NVML_SCRIPT
from .observed import BusCard, CardReadings, PciLink, SmiAnswer

NVIDIA = "0x10de"
DISPLAY_CLASSES = ("0x0300", "0x0302")
WSL_TOOLS = "/usr/lib/wsl/lib"
CAPABILITY_LIST, VENDOR_CAPABILITY, VGPU_SIGNATURE = 0x34, 0x09, b"VF"
# From linux/ioport.h.
IORESOURCE_MEM = 0x200
# With this status nvidia-smi has answered in full, and added a warning that names the card.
INFOROM_CORRUPTED = 14


def _devices(machine: Machine) -> List[str]:
    devices = machine.glob("/sys/bus/pci/devices/*")
    return [
        one
        for one in devices
        if machine.line(one + "/vendor") == NVIDIA and machine.line(one + "/class").startswith(DISPLAY_CLASSES)
        # The SR-IOV functions that a hypervisor makes for its vGPUs are no cards.
        if not machine.link(one + "/physfn")
    ]


def _vendor_capability(config: bytes) -> bytes:
    """Only root may read that far into a device's configuration space."""
    place, seen = config[CAPABILITY_LIST] if len(config) == 256 else 0, set()
    while 0 < place < 253 and place not in seen:
        if config[place] == VENDOR_CAPABILITY:
            return config[place : place + config[place + 2]]
        seen.add(place)
        place = config[place + 1]
    return b""


def _vgpu_manager(config: bytes) -> Optional[str]:
    """None for a real card, else the version of the hypervisor's vGPU manager, or "" where it gives none.

    The layout is the one that NVIDIA/k8s-device-plugin reads in internal/vgpu.
    """
    capability = _vendor_capability(config)
    if capability[3:5] != VGPU_SIGNATURE:
        return None
    version = re.search(rb"\d{3}(\.\d+)+", capability[5:])
    return version.group().decode() if version else ""


def _link(machine: Machine, device: str) -> PciLink:
    port = os.path.dirname(machine.resolve(device))
    fatal = re.search(r"TOTAL_ERR_FATAL (\d+)", machine.line(device + "/aer_dev_fatal"))
    return {
        "width": machine.line(device + "/current_link_width"),
        "card_width": machine.line(device + "/max_link_width"),
        "slot_width": machine.line(port + "/max_link_width"),
        "speed": machine.line(device + "/current_link_speed"),
        "card_speed": machine.line(device + "/max_link_speed"),
        "slot_speed": machine.line(port + "/max_link_speed"),
        "fatal_errors": int(fatal.group(1)) if fatal else 0,
    }


def _unassigned_bars(machine: Machine, device: str) -> List[int]:
    """The kernel may blank the line of a BAR that has found no room, and every card has a BAR0."""
    regions = re.findall(r"^(0x[0-9a-f]+) \S+ (0x[0-9a-f]+)$", machine.line(device + "/resource"), re.M)[:6]
    return [
        number
        for number, (start, flags) in enumerate(regions)
        if not int(start, 16) and (not number or int(flags, 16) & IORESOURCE_MEM)
    ]


def _card(machine: Machine, device: str) -> BusCard:
    config = machine.content(device + "/config", 256) or b""
    return {
        "address": os.path.basename(device),
        "device": machine.line(device + "/device"),
        "subsystem": [machine.line(device + "/subsystem_vendor"), machine.line(device + "/subsystem_device")],
        # A card that has fallen off the bus answers every question with ones.
        "lost": config.startswith(b"\xff\xff"),
        "driver": os.path.basename(machine.link(device + "/driver") or "") or None,
        "vgpu_manager": _vgpu_manager(config),
        "link": _link(machine, device),
        "unassigned_bars": _unassigned_bars(machine, device),
    }


def read_bus(machine: Machine) -> List[BusCard]:
    return [_card(machine, device) for device in _devices(machine)]


def _pynvml_exposure(machine: Machine) -> Optional[Exposure]:
    spec = importlib.util.find_spec("pynvml")
    if spec is None or not spec.origin:
        return None
    folder = os.path.dirname(spec.origin)
    if spec.submodule_search_locations:
        return machine.exposure_within(folder)
    return machine.exposure(spec.origin) or machine.exposure_within(folder + "/__pycache__")


def _ask(machine: Machine, command: List[str], timeout: float) -> Answer:
    """A program that never stops printing counts as one that hangs."""
    output = bytearray()

    def take(piece: bytes) -> bool:
        output.extend(piece)
        return len(output) < MAX_OUTPUT_BYTES

    outcome = machine.run(command, timeout, sink=take)
    stdout = output.decode("utf-8", "replace")
    has_only_warned = outcome.rc == INFOROM_CORRUPTED and "infoROM is corrupted at" in stdout + outcome.stderr
    rc = 0 if has_only_warned else outcome.rc
    return Answer(rc=rc, stdout="" if rc is None else stdout, stderr=outcome.stderr)


def _ask_nvml(machine: Machine, timeout: float) -> Optional[Answer]:
    if module_exposures(machine) or _pynvml_exposure(machine):
        return None
    answer = _ask(machine, [sys.executable, "-c", NVML_SCRIPT], timeout)
    return None if answer["rc"] == NO_PYNVML else answer


def _ask_smi(machine: Machine, program: str, timeout: float) -> SmiAnswer:
    first = _ask(machine, [program, "-q", "-x"], timeout)
    if first["rc"] is not None and "<nvidia_smi_log" not in first["stdout"]:
        first = _ask(machine, [program, "-q"], timeout)
    answer, said = SmiAnswer(rc=first["rc"], stdout=first["stdout"], stderr=first["stderr"]), first["stdout"]
    if first["rc"] == 0:
        # Old drivers do not know this field, and the catalog covers their cards.
        query = _ask(machine, [program, "--query-gpu=pci.bus_id,compute_cap", "--format=csv,noheader"], timeout)
        answer["capabilities"] = query["stdout"] if query["rc"] == 0 else ""
    if "<mig_device>" in said or "MIG Device" in said:
        # Only this listing has the instances' UUIDs.
        answer["listing"] = _ask(machine, [program, "-L"], timeout)["stdout"]
    if first["rc"] == 0 and ("SXM" in said or len(re.findall(r"<gpu id|^GPU \w+:", said, re.M)) > 1):
        answer["nvlinks"] = _ask(machine, [program, "nvlink", "-s"], timeout)["stdout"]
    return answer


def read_gpus(machine: Machine, timeout: float) -> CardReadings:
    program = machine.which("nvidia-smi", WSL_TOOLS)
    bus = read_bus(machine)
    # Either tool makes the kernel try the module, which is pointless while other drivers hold every card.
    held_by_others = bool(bus) and all(card["driver"] not in (None, "nvidia") for card in bus)
    nvml = None if held_by_others else _ask_nvml(machine, timeout)
    needs_smi = not held_by_others and (nvml is None or nvml["rc"] not in (0, None))
    smi = _ask_smi(machine, program, timeout) if program and needs_smi else None
    # These wait for the same lock in the driver, and here nothing would end the wait.
    is_hung = any(answer and answer["rc"] is None for answer in (nvml, smi))
    information = [] if is_hung else machine.glob("/proc/driver/nvidia/gpus/*/information")
    return {
        "nvml": nvml,
        "smi_path": program,
        "smi": smi,
        "bus": read_bus(machine),
        "noted_cards": read_known_cards(machine),
        "manages_vgpus": machine.exists("/sys/module/nvidia_vgpu_vfio") or machine.exists("/usr/bin/nvidia-vgpu-mgr"),
        "display_in_use": machine.line("/sys/module/nvidia_drm/refcnt") not in ("", "0"),
        "loaded_version": machine.line("/sys/module/nvidia/version") or None,
        "proc_version": machine.read("/proc/driver/nvidia/version"),
        "proc_gpus": {path.split("/")[-2]: machine.read(path) for path in information},
        "tegra": machine.read("/proc/device-tree/compatible") if machine.exists("/etc/nv_tegra_release") else None,
    }
