"""Private: what NVML, nvidia-smi and procfs say, in one shape. The same code serves Linux and Windows."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from xml.etree import ElementTree

from .._version import leading_version

MISSING = re.compile(r"\[.*\]|n/a|unknown.*|gpu is lost|.*deprecated.*|.*\?\?.*|", re.IGNORECASE)


class DriverView(NamedTuple):
    """What the loaded driver reports. A card's values are None where it gives none."""

    version: str | None
    cuda: str | None
    gpus: list[dict[str, Any]]


class Process(NamedTuple):
    """`kind` is C for compute, G for graphics, or C+G."""

    pid: int
    kind: str
    name: str


def _value(text: str | None) -> str | None:
    return None if text is None or MISSING.fullmatch(text.strip()) else text.strip()


def _number(*texts: str | None) -> str | None:
    return next((number.text for number in map(leading_version, texts) if number), None)


def bus_address(text: str | None) -> str | None:
    """nvidia-smi writes 00000000:3B:00.0 for the kernel's 0000:3b:00.0."""
    found = re.fullmatch(r"([0-9a-f]+):([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])", (text or "").strip().lower())
    return f"{int(found.group(1), 16):04x}:{found.group(2)}" if found else None


def _card(
    bus_id: str | None, device_id: str | None, name: str | None, uuid: str | None, memory: str | None
) -> dict[str, Any]:
    device = re.fullmatch(r"(?:0x)?([0-9a-f]{4})10de", (device_id or "").strip().lower())
    mebibytes = re.match(r"\s*(\d+) MiB", memory or "")
    return {
        "address": bus_address(bus_id),
        "pci_id": f"10de:{device.group(1)}" if device else None,
        "name": (_value(name) or "").removeprefix("NVIDIA ") or None,
        "uuid": _value(uuid),
        "memory_mib": int(mebibytes.group(1)) if mebibytes else None,
    }


def _from_xml(text: str) -> DriverView | None:
    # Starting at the root element leaves out the DTD, so no entity can be declared, and any warning printed before it.
    document = re.search(r"<nvidia_smi_log\b.*</nvidia_smi_log>", text, re.DOTALL)
    try:
        log = ElementTree.fromstring(re.sub(r"[\x00-\x08\x0b-\x1f]", "", document.group() if document else ""))
    except ElementTree.ParseError:
        return None
    fields = ("pci/pci_device_id", "product_name", "uuid", "fb_memory_usage/total")
    gpus = [_card(gpu.get("id"), *map(gpu.findtext, fields)) for gpu in log.findall("gpu")]
    version = _number(log.findtext("kmd_version"), log.findtext("driver_version"))
    return DriverView(version, _number(log.findtext("cuda_umd_version"), log.findtext("cuda_version")), gpus)


def _field(text: str, label: str) -> str | None:
    found = re.search(rf"^\s*{label}[ \t]*:[ \t]*(.*)$", text, re.MULTILINE)
    return found.group(1) if found else None


def _from_text(text: str) -> DriverView | None:
    head, *sections = re.split(r"^GPU ([0-9A-Fa-f]+:[0-9A-Fa-f:.]+)\s*$", text.replace("\r", ""), flags=re.MULTILINE)
    version = _number(_field(head, "KMD Version"), _field(head, "Driver Version"))
    labels = ("Device Id", "Product Name", "GPU UUID", r"FB Memory Usage\s+Total")
    gpus = {
        bus_id: _card(bus_id, *(_field(section, label) for label in labels))
        for bus_id, section in zip(sections[::2], sections[1::2], strict=True)
    }
    cuda = _number(_field(head, "CUDA UMD Version"), _field(head, "CUDA Version"))
    return DriverView(version, cuda, list(gpus.values())) if version or gpus else None


def read_smi(output: str, capabilities: str = "") -> DriverView | None:
    """Reads `nvidia-smi -q -x` or `nvidia-smi -q`. None where the text is neither."""
    view = _from_xml(output) or _from_text(output)
    by_address = {
        bus_address(bus_id): number for bus_id, number in re.findall(r"^(\S+), *(\d+\.\d+)\s*$", capabilities, re.M)
    }
    for gpu in view.gpus if view else ():
        gpu["compute_capability"] = by_address.get(gpu["address"])
    return view


def read_processes(output: str) -> list[Process]:
    """Those that `nvidia-smi -q -x` or `nvidia-smi -q` lists, once each."""
    in_xml = r"<pid>(\d+)</pid>\s*<type>([^<]*)</type>\s*<process_name>([^<]*)<"
    in_text = r"^\s*Process ID\s*: (\d+)\s+Type\s*: (\S+)\s+Name\s*: ?(.*)$"
    found = [(pid, kind, html.unescape(name)) for pid, kind, name in re.findall(in_xml, output)]
    found += re.findall(in_text, output, re.MULTILINE)
    return list({pid: Process(int(pid), kind, name.strip()) for pid, kind, name in found}.values())


def read_nvml(output: str) -> DriverView | None:
    try:
        answer = json.loads(output.strip().splitlines()[-1])
    except (IndexError, ValueError):
        return None
    gpus = [
        {
            **_card(
                gpu["bus_id"], gpu["device_id"], gpu["name"], gpu["uuid"], f"{(gpu['memory'] or 0) >> 20 or ''} MiB"
            ),
            "compute_capability": ".".join(map(str, gpu["capability"] or ())) or None,
        }
        for gpu in answer["gpus"]
    ]
    cuda = answer["cuda"] and f"{answer['cuda'] // 1000}.{answer['cuda'] % 1000 // 10}"
    return DriverView(answer["driver"], cuda or None, gpus)


def read_procfs(version: str | None, information: Mapping[str, str | None]) -> DriverView:
    found = re.search(r"Kernel Module(?: for \S+)?\s+(\d+(?:\.\d+)+)", version or "")
    gpus = [
        _card(address, None, _field(text or "", "Model"), _field(text or "", "GPU UUID"), None)
        for address, text in information.items()
    ]
    return DriverView(found.group(1) if found else None, None, gpus)


def driver_view(readings: Mapping[str, Any]) -> DriverView | None:
    """From NVML where it answered, else from nvidia-smi."""
    nvml, smi = readings.get("nvml"), readings.get("smi")
    view = read_nvml(nvml["stdout"]) if nvml and nvml["rc"] == 0 else None
    return view or (read_smi(smi["stdout"], smi.get("capabilities", "")) if smi else None)
