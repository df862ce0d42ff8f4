"""Private: the lines of a kernel module's build log that tell why it failed."""

import re
from typing import List, Sequence

from .._host.machine import Machine


def decisive_lines(log: str) -> List[str]:
    lines = log.splitlines()
    return [
        line[:300] for line in [line for line in lines if re.search(r"error\b|\*\*\*", line, re.I)][:6] or lines[-6:]
    ]


def tell_build_logs(machine: Machine, paths: Sequence[str]) -> str:
    lines = [line for path in paths[:1] for line in decisive_lines(machine.read(path) or "")]
    return "\nThe module's build log says:\n" + "\n".join(lines) if lines else ""
