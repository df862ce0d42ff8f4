"""Private: what NVML, nvidia-smi and procfs say, in one shape. The same code serves Linux and Windows."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Mapping
from typing import NamedTuple
from xml.etree import ElementTree

from ....module_utils._driver.observed import CardReadings, SmiAnswer
from ..._catalog.vgpu import MODES
from ..._model.facts import Gpu, Mig
from ..._model.version import leading_version

MISSING = re.compile(r"\[.*\]|n/a|unknown.*|gpu is lost|.*deprecated.*|.*\?\?.*|", re.IGNORECASE)


class DriverView(NamedTuple):
    """What the loaded driver reports. A card's values are None where it gives none."""

    version: str | None
    cuda: str | None
    gpus: list[Gpu]


class Process(NamedTuple):
    """`kind` is C for compute, G for graphics, or C+G."""

    pid: int
    kind: str
    name: str


def known(text: str | None) -> str | None:
    return None if text is None or MISSING.fullmatch(text.strip()) else text.strip()


def _number(*texts: str | None) -> str | None:
    return next((number.text for number in map(leading_version, texts) if number), None)


def bus_address(text: str | None) -> str | None:
    """nvidia-smi writes 00000000:3B:00.0 for the kernel's 0000:3b:00.0."""
    found = re.fullmatch(r"([0-9a-f]+):([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])", (text or "").strip().lower())
    return f"{int(found.group(1), 16):04x}:{found.group(2)}" if found else None


def _mig(mode: str | None, instances: list[str]) -> Mig | None:
    return Mig(enabled=known(mode) == "Enabled", instances=instances) if known(mode) else None


def _card(
    bus_id: str | None,
    device_id: str | None,
    name: str | None,
    uuid: str | None,
    memory: str | None = None,
    virtualization: str | None = None,
    *,
    mig: Mig | None = None,
) -> Gpu:
    device = re.fullmatch(r"(?:0x)?([0-9a-f]{4})10de", (device_id or "").strip().lower())
    mebibytes = re.match(r"\s*(\d+) MiB", memory or "")
    return {
        "address": bus_address(bus_id),
        "pci_id": f"10de:{device.group(1)}" if device else None,
        "name": (known(name) or "").removeprefix("NVIDIA ") or None,
        "uuid": known(uuid),
        "memory_mib": int(mebibytes.group(1)) if mebibytes else None,
        "virtualization": MODES.get((virtualization or "").strip().lower()),
        "mig": mig,
    }


def _card_from_xml(gpu: ElementTree.Element) -> Gpu:
    fields = ("pci/pci_device_id", "product_name", "uuid", "fb_memory_usage/total", "*/virtualization_mode")
    instances = [index.text or "" for index in gpu.findall("mig_devices/mig_device/index")]
    return _card(gpu.get("id"), *map(gpu.findtext, fields), mig=_mig(gpu.findtext("mig_mode/current_mig"), instances))


def xml_log(text: str) -> ElementTree.Element | None:
    # Starting at the root element leaves out the DTD, so no entity can be declared, and any warning printed before it.
    document = re.search(r"<nvidia_smi_log\b.*</nvidia_smi_log>", text, re.DOTALL)
    try:
        return ElementTree.fromstring(re.sub(r"[\x00-\x08\x0b-\x1f]", "", document.group() if document else ""))
    except ElementTree.ParseError:
        return None


def _from_xml(text: str) -> DriverView | None:
    log = xml_log(text)
    if log is None:
        return None
    gpus = [_card_from_xml(gpu) for gpu in log.findall("gpu")]
    version = _number(log.findtext("kmd_version"), log.findtext("driver_version"))
    return DriverView(version, _number(log.findtext("cuda_umd_version"), log.findtext("cuda_version")), gpus)


def _field(text: str, label: str) -> str | None:
    found = re.search(rf"^\s*{label}[ \t]*:[ \t]*(.*)$", text, re.MULTILINE)
    return found.group(1) if found else None


def _card_from_text(bus_id: str, section: str) -> Gpu:
    # An instance's memory may have the same heading as the card's, further in.
    instance = r"^( +)MIG Device\s+Index *: *(\d+).*\n(?:\1 .*\n)*"
    instances = [index for _indent, index in re.findall(instance, section, re.MULTILINE)]
    own = re.sub(instance, "", section, flags=re.MULTILINE)
    labels = ("Device Id", "Product Name", "GPU UUID", r"FB Memory Usage\s+Total", "Virtualization [Mm]ode")
    mig = _mig(_field(own, r"MIG Mode\s+Current"), instances)
    return _card(bus_id, *(_field(own, label) for label in labels), mig=mig)


def text_sections(text: str) -> tuple[str, dict[str, str]]:
    """The head of `nvidia-smi -q`, and each card's section by its bus id."""
    head, *sections = re.split(r"^GPU ([0-9A-Fa-f]+:[0-9A-Fa-f:.]+)\s*$", text.replace("\r", ""), flags=re.MULTILINE)
    return head, dict(zip(sections[::2], sections[1::2], strict=True))


def _from_text(text: str) -> DriverView | None:
    head, sections = text_sections(text)
    version = _number(_field(head, "KMD Version"), _field(head, "Driver Version"))
    gpus = [_card_from_text(bus_id, section) for bus_id, section in sections.items()]
    cuda = _number(_field(head, "CUDA UMD Version"), _field(head, "CUDA Version"))
    return DriverView(version, cuda, gpus) if version or gpus else None


def _instance_uuids(listing: str) -> dict[tuple[str, str], str]:
    """From `nvidia-smi -L`, by the card's UUID and the instance's index."""
    return {
        (card, index): uuid
        for card, lines in re.findall(r"^GPU \d+: .*\(UUID: (\S+)\)\s*?\n((?: +MIG .*\n?)*)", listing, re.MULTILINE)
        for index, uuid in re.findall(r"Device +(\d+): \(UUID: (\S+)\)", lines)
    }


def read_smi(output: str, capabilities: str = "", listing: str = "") -> DriverView | None:
    """Reads `nvidia-smi -q -x` or `nvidia-smi -q`. None where the text is neither."""
    view = _from_xml(output) or _from_text(output)
    by_address = {
        bus_address(bus_id): number for bus_id, number in re.findall(r"^(\S+), *(\d+\.\d+)\s*$", capabilities, re.M)
    }
    uuids = _instance_uuids(listing)
    for gpu in view.gpus if view else ():
        gpu["compute_capability"] = by_address.get(gpu["address"])
        if gpu["mig"]:
            gpu["mig"]["instances"] = [
                uuids.get((gpu["uuid"] or "", index), index) for index in gpu["mig"]["instances"]
            ]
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
    gpus: list[Gpu] = [
        {
            **_card(
                gpu["bus_id"], gpu["device_id"], gpu["name"], gpu["uuid"], f"{(gpu['memory'] or 0) >> 20 or ''} MiB"
            ),
            "compute_capability": ".".join(map(str, gpu["capability"] or ())) or None,
            "virtualization": dict(enumerate(MODES.values())).get(gpu["virtualization"]),
            "mig": Mig(enabled=gpu["mig_mode"][0] == 1, instances=gpu["mig_instances"]) if gpu["mig_mode"] else None,
        }
        for gpu in answer["gpus"]
    ]
    cuda = answer["cuda"] and f"{answer['cuda'] // 1000}.{answer['cuda'] % 1000 // 10}"
    return DriverView(answer["driver"], cuda or None, gpus)


def read_procfs(version: str | None, information: Mapping[str, str | None]) -> DriverView:
    found = re.search(r"Kernel Module(?: for \S+)?\s+(\d+(?:\.\d+)+)", version or "")
    gpus = [
        _card(address, None, _field(text or "", "Model"), _field(text or "", "GPU UUID"))
        for address, text in information.items()
    ]
    return DriverView(found.group(1) if found else None, None, gpus)


def smi_view(smi: SmiAnswer | None) -> DriverView | None:
    return read_smi(smi["stdout"], smi.get("capabilities", ""), smi.get("listing", "")) if smi else None


def driver_view(readings: CardReadings) -> DriverView | None:
    """From NVML where it answered, else from nvidia-smi."""
    nvml = readings["nvml"]
    view = read_nvml(nvml["stdout"]) if nvml and nvml["rc"] == 0 else None
    return view or smi_view(readings["smi"])
