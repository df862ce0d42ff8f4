"""Private: which run is changing this host. The claim is on disk, because that run may reboot the host."""

import contextlib
import fcntl
import json
import os
import re
import time
from typing import Any, Dict, Mapping, Optional

from . import _paths
from ._machine import Machine


def _is_working(machine: Machine) -> bool:
    try:
        with open(machine.root + _paths.WORKING, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False


def read_claim(machine: Machine) -> Dict[str, Any]:
    """With whether a module is at work, and for how long the claiming run has given no sign of life."""
    booted = re.search(r"^btime (\d+)", machine.read("/proc/stat") or "", re.M)
    signs = [machine.modified(_paths.CLAIM), machine.modified(_paths.WORKING), booted and int(booted.group(1))]
    silence = round(time.time() - max(filter(None, signs), default=0))
    return {**(machine.json(_paths.CLAIM) or {}), "working": _is_working(machine), "silent_seconds": silence}


def set_claim(machine: Machine, run: Mapping[str, Any], held: bool, seen: Optional[str]) -> Dict[str, Any]:
    """`seen` is the run whose claim was last when this one observed the host: after any other, its facts are old."""
    folder = os.path.dirname(machine.root + _paths.CLAIM)
    os.makedirs(folder, exist_ok=True)
    with contextlib.ExitStack() as stack:
        handle = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, handle)
        fcntl.flock(handle, fcntl.LOCK_EX)
        last = ((machine.json(_paths.CLAIM) or {}).get("run") or {}).get("id")
        granted = last == run["id"] or (held and last == seen)
        if granted:
            machine.remove(_paths.CLAIM)
            machine.write(_paths.CLAIM, json.dumps({"format": 1, "run": run, "held": held}) + "\n")
    return {"changed": False, "granted": granted}
