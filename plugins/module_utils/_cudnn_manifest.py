"""Private: the record of what cudnn_merge put into a toolkit."""

import re
import stat
from typing import Any, List, Mapping, Optional

from ._machine import Machine

FORMAT = 1
STORE = ".gpulab-cudnn"
MANIFEST = STORE + "/manifest.json"


def header_version(text: str) -> Optional[str]:
    found = [re.search(rf"#\s*define\s+CUDNN_{name}\s+(\d+)", text) for name in ("MAJOR", "MINOR", "PATCHLEVEL")]
    numbers = [number.group(1) for number in found if number]
    return ".".join(numbers) if len(numbers) == len(found) else None


def _is_as_recorded(machine: Machine, path: str, entry: Mapping[str, Any]) -> bool:
    status = machine.watch(path)
    if status is None:
        return False
    if "link" in entry:
        return bool(machine.link(path) == entry["link"])
    return stat.S_ISREG(status.st_mode) and status.st_size == entry["size"]


def damaged_files(machine: Machine, root: str, manifest: Mapping[str, Any]) -> List[str]:
    """By size and link target, not by content: a daily run must not hash a gigabyte."""
    if not manifest.get("complete"):
        return [MANIFEST]
    return [name for name, entry in manifest["files"].items() if not _is_as_recorded(machine, f"{root}/{name}", entry)]
