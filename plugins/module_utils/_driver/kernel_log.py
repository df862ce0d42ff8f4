"""Private: what the kernel's log of this boot says of the driver, with each repeated message once."""

import itertools
import re
import time
from typing import Dict, List, Set

from .._host.machine import Machine
from .._host.process import NOT_FOUND, Outcome
from .observed import KernelLog, LogMessage

DMESG = ["dmesg"]
JOURNAL = ["journalctl", "-k", "-b", "--quiet", "--no-pager", "--output=short-monotonic"]
MAX_SECONDS, MAX_BYTES, MAX_MESSAGES, MAX_LENGTH, MAX_LINES = 10, 256 << 20, 500, 600, 4
# A flood of the driver's lines gets this share of the time. Then only new Xids and the log's end are read.
DIGEST_SHARE, NEWEST_BYTES = 0.6, 2 << 20
# For the end of a journal that could not be printed whole.
NEWEST_LINES, NEWEST_SECONDS = 20000, 3

# Looking for these first spares the patterns nearly all of a long log.
HINTS = (b"NVRM", b"nvidia", b" module", b"/modules:", b"ENDBR", b"decompression failed")
OF_INTEREST = re.compile(
    r"NVRM:|(?<![\w/=-])nvidia[-\w]*(?: [0-9a-f:.]+)?: |Module nvidia\w* is blacklisted|Missing ENDBR: _nv"
    r"|Loading of (?:unsigned module|module with un\w+ \w+) is rejected|Lockdown: .*unsigned module"
    r"|x86/modules: .*nvalid relocation target|failed to validate module \[nvidia"
    r"|(?:ZSTD-)?decompression failed with status|not an? \w+ compressed module"
)
STAMP = re.compile(r"\[ *\d+\.\d+\]")
# The driver prints these over several lines.
OPENS = re.compile(r"NVRM: +(?:The NVIDIA (?!probe)|This PCI I/O|This is a 64-bit BAR|API mismatch|GPU at PCI)")
STANDS_ALONE = re.compile(r"NVRM: +(?:Xid|GPU (?:at )?[0-9a-f]{4,8}:|The NVIDIA|loading|No NVIDIA|None of|ignoring)")
UUID, SERIAL = "GPU at PCI", "Serial Number"
EVENT = re.compile(r"Xid \([^)]*\): \d+(?:.*?(?:[Nn]on-?)?[Ff]atal|, .*recovery action.*)?")
VARYING = re.compile(r"([0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}|BAR\d)|'[^']*'|0x[0-9a-f]+|\d+")
LOADED = "NVRM: loading NVIDIA"
SKIMMED = re.compile(rb"NVRM: +(?:Xid \([^)\n]*\): \d+|loading NVIDIA)")


class _Digest:
    """Takes a log piece by piece. Xids have room of their own, so that no other flood crowds them out."""

    def __init__(self) -> None:
        self.events: Dict[str, LogMessage] = {}
        self.others: Dict[str, LogMessage] = {}
        self.limits: Dict[str, str] = {}
        self.begins_at_boot = False
        self.has_load = False
        self.is_cut = False
        self._size = 0
        self._seconds = 0.0
        self._rest = b""
        self._newest = bytearray()
        self._open: List[str] = []
        self._skimmed: Set[bytes] = set()

    def read(self, machine: Machine, command: List[str], seconds: float) -> Outcome:
        outcome = machine.run(command, seconds, sink=self._take)
        self._digest(bytes(self._newest) + b"\n")
        self._close()
        self.is_cut = outcome.rc is None
        if self.is_cut:
            self.limits.setdefault("end", f"it was stopped after {seconds} seconds")
        return outcome

    def _take(self, piece: bytes) -> bool:
        """Whether it takes more."""
        if not self._size:
            self.begins_at_boot = b"] Linux version " in piece[:1000]
        self._size += len(piece)
        if self._seconds <= MAX_SECONDS * DIGEST_SHARE:
            start = time.monotonic()
            self._digest(piece)
            self._seconds += time.monotonic() - start
        else:
            self._put_off(piece)
        if self._size > MAX_BYTES:
            self.limits["end"] = f"it was stopped after its first {MAX_BYTES >> 20} MB"
        return self._size <= MAX_BYTES

    def _put_off(self, piece: bytes) -> None:
        self._newest += piece
        if len(self._newest) > NEWEST_BYTES:
            end = self._newest.find(b"\n", -NEWEST_BYTES) + 1 or len(self._newest)
            self._skim(self._rest + self._newest[:end])
            del self._newest[:end]
            self._rest = b""
            self._close()
            self.limits["middle"] = (
                f"after {MAX_SECONDS * DIGEST_SHARE:g} seconds only new Xids were read, "
                f"up to its last {NEWEST_BYTES >> 20} MB"
            )

    def _skim(self, lines: bytes) -> None:
        """Reads each card's first Xid of each number since the module was loaded."""
        for found in SKIMMED.finditer(lines):
            if found.group() not in self._skimmed:
                self._skimmed.add(found.group())
                if found.group().endswith(b"NVIDIA"):
                    self._skimmed.clear()
                self._rest = b""
                self._digest(lines[lines.rfind(b"\n", 0, found.start()) + 1 : lines.find(b"\n", found.end()) + 1])

    def _digest(self, piece: bytes) -> None:
        whole, _newline, rest = (self._rest + piece).rpartition(b"\n")
        self._rest = rest[: MAX_LENGTH * MAX_LINES]
        if any(hint in whole for hint in HINTS):
            for line in re.sub(r"#012|\\x0a", "\n", whole.decode("utf-8", "replace")).split("\n"):
                self._line(line[:MAX_LENGTH])

    def _continues(self, text: str) -> bool:
        if not 0 < len(self._open) < MAX_LINES or not text.startswith("NVRM:") or STANDS_ALONE.match(text):
            return False
        return SERIAL in text or UUID not in self._open[0]

    def _line(self, line: str) -> None:
        found = OF_INTEREST.search(line)
        if not found:
            return
        text = line[found.start() :].strip()
        opens = OPENS.match(text)
        if not opens and self._continues(text):
            self._open.append(text[len("NVRM:") :].strip())
            return
        self._close()
        stamp = STAMP.search(line, 0, found.start())
        self._open = [f"{stamp.group()} {text}" if stamp else text]
        if not opens:
            self._close()

    def _close(self) -> None:
        if not self._open:
            return
        text, self._open = " ".join(self._open), []
        if LOADED in text:
            self.has_load = True
            for message in (*self.events.values(), *self.others.values()):
                message["before_load"] = True
        event = EVENT.search(text)
        if event:
            kept, key = self.events, re.sub(r", pid=.*?(?=, [^n])", "", event.group())
        else:
            kept, key = self.others, VARYING.sub(r"\1", STAMP.sub("", text))
        earlier = kept.pop(key, None)
        if len(kept) >= MAX_MESSAGES:
            del kept[next(itertools.islice(kept, MAX_MESSAGES // 2, None))]
            self.limits["room"] = f"only the oldest and the newest were kept, {MAX_MESSAGES} different messages in all"
        kept[key] = {"text": text, "count": earlier["count"] + 1 if earlier else 1, "before_load": False}


def _merged(digests: List[_Digest]) -> List[LogMessage]:
    """What a reading that was cut short has alone is older than all that the others have."""
    messages: Dict[str, LogMessage] = {}
    is_loaded_later = any(digest.has_load and not digest.is_cut for digest in digests)
    for digest in sorted(digests, key=lambda one: not one.is_cut):
        for key, message in (*digest.others.items(), *digest.events.items()):
            message["count"] = max(message["count"], messages.pop(key, message)["count"])
            message["before_load"] |= digest.is_cut and is_loaded_later
            messages[key] = message
    return list(messages.values())


def read_kernel_log(machine: Machine) -> KernelLog:
    """The journal is the slower, and has what the kernel's own buffer has lost."""
    digests, limits, refusals, is_read = [], [], [], False
    for command in (DMESG, JOURNAL):
        digest = _Digest()
        outcome = digest.read(machine, command, MAX_SECONDS)
        digests.append(digest)
        if digest.is_cut and command is JOURNAL:
            digests.append(_Digest())
            if digests[-1].read(machine, [*JOURNAL, f"--lines={NEWEST_LINES}"], NEWEST_SECONDS).rc == 0:
                digest.limits["end"] += f", and then its newest {NEWEST_LINES} lines were read"
        limits += [f"{command[0]}: {limit}" for limit in digest.limits.values()]
        if outcome.rc not in (None, 0, NOT_FOUND):
            refusals.append(outcome.tail(1)[:200] or f"{command[0]} ended with status {outcome.rc}")
        is_read = is_read or outcome.rc == 0
        if digest.begins_at_boot and (digest.events or digest.others) and outcome.rc == 0:
            break
    return {"messages": _merged(digests), "limits": limits, "refusals": [] if is_read else refusals}
