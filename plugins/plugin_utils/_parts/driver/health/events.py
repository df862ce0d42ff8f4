"""Private: what the kernel's log and the bus say of the hardware: cards out of reach, Xids and SXids."""

from __future__ import annotations

import collections
import math
import re
from collections.abc import Iterator

from .....module_utils._driver.observed import LogMessage
from ...._catalog.xids import ACTIONS, FAULTS, Xid, find_xid
from ...._model.errors import listing
from ...._model.finding import FindingKind, Severity
from . import kinds
from .scene import Scene, address_in
from .symptoms import AFTERMATH, Symptom

OFF_THE_BUS, CONTAINED, RECOVERY_ACTION = 79, 94, 154
# For so long after a card has failed, what its programs suffer is taken to follow from that.
AFTERMATH_SECONDS = 120
# A switch follows each event with such lines, which do not say whether it was fatal.
DETAILS = r"\): \d+, (?:Severity \d|Data \{)"
OVERCOME = ", though it answers now"
IN_A_GUEST = (
    "In this virtual machine, enlarge the 64-bit MMIO window (OVMF: X-PciMmio64Mb; VMware: "
    "pciPassthru.64bitMMIOSizeGB) and boot it by UEFI. On bare metal, that is Above 4G Decoding."
)
ON_BARE_METAL = (
    "Switch on Above 4G Decoding in the firmware and boot by UEFI, or try pci=realloc on the kernel's command line. "
    "In a virtual machine, enlarge the 64-bit MMIO window."
)
NO_CABLE = "a power cable is not connected, so the driver does not start the card"
LOST = "it has fallen off the bus"
# In the order of causes: the driver also calls a card that it cannot address or wake fallen off the bus.
OUT_OF_REACH = (
    (
        "64-bit BAR mapped above",
        kinds.BAR_UNASSIGNED,
        "its BAR lies above 4 GB, where the bridge before it has no window, which no driver can mend",
        "Boot with pci=realloc, and update the firmware. In a virtual machine, enlarge the 64-bit MMIO window.",
    ),
    ("power cables connected", kinds.POWER_CABLE_MISSING, NO_CABLE, ACTIONS["cables"]),
    (
        "Can't find an IRQ",
        kinds.IRQ_UNASSIGNED,
        "the firmware gave it no interrupt",
        "Take acpi=off, noapic and pci=nomsi off the kernel's command line, or let the firmware assign an IRQ to VGA.",
    ),
    (
        "(?:Unable to|can't) change power state from D3",
        kinds.CARD_ASLEEP,
        "it does not wake from its power-saving state",
        "Boot with pcie_port_pm=off, and keep TLP or bbswitch from switching the card off. Else reseat it.",
    ),
    (r"^(?!.*Xid \().*fallen off the bus", kinds.CARD_OFF_THE_BUS, LOST, ACTIONS["power_cycle"]),
)


def _reach(address: str, kind: FindingKind, text: str, fix: str, evidence: str, works: bool = False) -> Symptom:
    return Symptom(
        address,
        "bus",
        kind,
        text + (OVERCOME if works else ""),
        fix,
        evidence,
        "warning" if works else None,
        fault="slot",
    )


def _bars(scene: Scene) -> Iterator[Symptom]:
    logged: dict[str, list[re.Match[str]]] = collections.defaultdict(list)
    for address, match, _works in scene.refusals(r"BAR(\d) is \d+M @ 0x0+ "):
        logged[address].insert(0, match)
    found = [
        (address, sorted({int(one[1]) for one in matches}), "\n".join(one.string for one in matches))
        for address, matches in logged.items()
    ]
    found += [
        (address, card["unassigned_bars"], f"/sys/bus/pci/devices/{address}/resource starts it at 0")
        for address, card in scene.bus.items()
        if card["unassigned_bars"] and not card["lost"] and address in scene.cards and not scene.works(address)
    ]
    for address, bars, evidence in found:
        text = f"the firmware assigned no address to {listing(f'BAR{one}' for one in bars)}, which no driver can mend"
        fix = IN_A_GUEST if scene.readings["loading"]["is_guest"] else ON_BARE_METAL
        yield _reach(address, kinds.BAR_UNASSIGNED, text, fix, evidence)


def _silent(scene: Scene) -> Iterator[Symptom]:
    """nvidia-smi cannot determine a card's handle for many reasons, and calls only one of them lost."""
    lines = re.findall(r"^Unable to determine the device handle.{0,300}", scene.smi_said, re.MULTILINE)
    refused = {address_in(line): line for line in lines}
    for address in scene.cards:
        line = refused.get(address) or (refused.get(None, "") if len(scene.cards) == 1 else "")
        if "insufficiently powered" in line:
            yield _reach(address, kinds.POWER_CABLE_MISSING, NO_CABLE, ACTIONS["cables"], line)
        elif address in scene.bus and scene.bus[address]["lost"]:
            yield _reach(
                address, kinds.CARD_OFF_THE_BUS, LOST, ACTIONS["power_cycle"], f"{address} does not answer on the bus"
            )
        elif "GPU is lost" in line or "lost" in scene.states.get(address, {}):
            yield _reach(
                address, kinds.CARD_OFF_THE_BUS, LOST, ACTIONS["power_cycle"], line or "nvidia-smi: GPU is lost"
            )


def out_of_reach(scene: Scene) -> Iterator[Symptom]:
    yield from _bars(scene)
    for pattern, kind, text, fix in OUT_OF_REACH:
        for address, found, works in scene.refusals(pattern):
            yield _reach(address, kind, text, fix, found.string, works and kind is kinds.CARD_ASLEEP)
    yield from _silent(scene)


def corrupt_inforoms(scene: Scene) -> Iterator[Symptom]:
    for line in re.findall(r"^WARNING: infoROM is corrupted at gpu \S+", scene.smi_said, re.MULTILINE):
        if (address := address_in(line)) and address in scene.cards:
            fix = "Once its jobs have ended, switch the host off and on. If this stays, call the vendor."
            yield Symptom(address, "firmware", kinds.INFOROM_CORRUPT, "its InfoROM is corrupted", fix, line)


def _severity(line: str, row: Xid) -> Severity:
    """The NVLink errors say for themselves whether they are fatal. A program may have any name."""
    usual, line = row.severity, re.sub(r"name=[^,]*", "", line)
    if row.subject not in ("nvlink", "switch", "unknown"):
        return usual
    if re.search(r"[, ]Non-?fatal\b", line, re.IGNORECASE):
        return "warning" if usual == "error" else usual
    return "error" if re.search(r"[, ]Fatal(?:,| XC)", line) else usual


def _event(scene: Scene, address: str, word: str, code: int, message: LogMessage) -> Symptom:
    row, line = find_xid(word.lower(), code), message["text"]
    severity, fix = _severity(line, row), ACTIONS[row.action]
    kind = kinds.SXID if word == "SXid" else kinds.CARD_OFF_THE_BUS if code == OFF_THE_BUS else kinds.XID
    text = f"{word} {code}, {row.meaning}. That is {FAULTS[row.fault]}"
    if word == "SXid" and severity == "error":
        fix = ACTIONS["switch"]
    elif code == RECOVERY_ACTION and "Reboot" in line.rpartition(" to ")[2]:
        fix = ACTIONS["reboot"]
    elif code == RECOVERY_ACTION and line.endswith("(Drain and Reset)"):
        severity, fix = "warning", ACTIONS["reset_later"]
    if severity == "error" and message["before_load"] and (word == "SXid" or scene.works(address)):
        kind, severity = kinds.SXID if word == "SXid" else kinds.XID, "warning"
        text, fix = f"{text}. The driver has been loaded anew since", ACTIONS["watch"]
    return Symptom(address, row.subject, kind, text, fix, line, severity, message["count"], row.fault)


def _logged(scene: Scene) -> list[tuple[str, str, int, LogMessage]]:
    """The address, the word and the code of each event that still counts, the oldest first."""
    passed_through = {gpu["address"] for gpu in scene.facts["gpus"] if not gpu["usable"]}
    events = [
        (address, found[1], int(found[3]), message)
        for message, found in scene.logged(r"\b(S?Xid) \(([^)]*)\): (\d{1,9})\b")
        if (address := address_in(found[2])) and address not in passed_through
    ][::-1]
    headed = {(address, code) for address, _word, code, message in events if not re.search(DETAILS, message["text"])}
    last_request = {address: message for address, _word, code, message in events if code == RECOVERY_ACTION}
    return [
        (address, word, code, message)
        for address, word, code, message in events
        if not (re.search(DETAILS, message["text"]) and (address, code) in headed)
        if code != RECOVERY_ACTION or (message is last_request[address] and not message["text"].endswith("(None)"))
    ]


def logged_events(scene: Scene) -> list[Symptom]:
    """Those of a card that has to be returned come first, and otherwise the oldest, as later ones follow from it."""
    events: list[Symptom] = []
    struck_at: dict[str, float] = {}
    for address, word, code, message in _logged(scene):
        event = _event(scene, address, word, code, message)
        stamp = re.match(r"\[ *(\d+\.\d+)\]", message["text"])
        seconds = float(stamp[1]) if stamp else 0
        if event.subject in ("program", "engine") and seconds < struck_at.get(address, -math.inf) + AFTERMATH_SECONDS:
            event = event._replace(subject=AFTERMATH)
        elif (event.level == "error" or code == CONTAINED) and not message["before_load"]:
            struck_at[address] = seconds
        events.append(event)
    return sorted(events, key=lambda event: event.fix != ACTIONS["return"])
