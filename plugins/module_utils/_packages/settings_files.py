"""Private: a copy of the settings that a transaction may change, to put back when it fails."""

import base64
import os
from typing import Dict, List, Mapping

from .._download.route import short_key
from .._host import paths as _paths
from .._host.machine import Machine
from .._host.private_files import is_private, read_exactly, write_file
from .repository_files import hide_logins

PATTERNS = (*_paths.REPOSITORY_FILES, *_paths.VENDOR_KEYRINGS, _paths.DNF_STREAM, _paths.MODPROBE)
# No text in base64 has a hyphen.
COPIES = _paths.PRIVATE + "/saved-"


def _saved(machine: Machine, path: str) -> str:
    """The content, which goes into the state file and the facts. Of a file that only root reads, the path of a copy."""
    if not (machine.exists(path) and is_private(machine, path)):
        return base64.b64encode(machine.content(path) or b"").decode()
    copy = f"{COPIES}{short_key([path, os.stat(machine.root + path).st_mtime_ns])}"
    write_file(machine, copy, read_exactly(machine, path), private=True)
    return copy


def _settings(machine: Machine) -> List[str]:
    return [path for pattern in PATTERNS for path in machine.glob(pattern)]


def save_settings(machine: Machine) -> Dict[str, str]:
    return {path: _saved(machine, path) for path in _settings(machine)}


def restore_settings(machine: Machine, saved: Mapping[str, str]) -> None:
    for path in set(_settings(machine)) - saved.keys():
        machine.remove(path)
    for path, content in saved.items():
        if not content.startswith(COPIES):
            write_file(machine, path, base64.b64decode(content).decode("utf-8", "surrogateescape"), private=False)
        elif machine.exists(content):
            write_file(machine, path, read_exactly(machine, content), private=True)
    # Earlier releases saved their sources with their logins.
    hide_logins(machine)
