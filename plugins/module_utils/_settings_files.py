"""Private: a copy of the settings that a transaction may change, to put back when it fails."""

import base64
from typing import Dict, Mapping

from . import _paths
from ._machine import Machine, write_atomically

PATTERNS = (*_paths.REPOSITORY_FILES, *_paths.VENDOR_KEYRINGS, _paths.DNF_STREAM, _paths.MODPROBE)


def save_settings(machine: Machine) -> Dict[str, str]:
    paths = (path for pattern in PATTERNS for path in machine.glob(pattern))
    return {path: base64.b64encode(machine.content(path) or b"").decode() for path in paths}


def restore_settings(machine: Machine, saved: Mapping[str, str]) -> None:
    now = save_settings(machine)
    for path in now.keys() - saved.keys():
        machine.remove(path)
    for path, content in saved.items():
        if now.get(path) != content:
            write_atomically(machine.root + path, base64.b64decode(content))
