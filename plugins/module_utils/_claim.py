"""Private: which run is changing this host. The claim is on disk, because that run may reboot the host."""

import json
import re
import time
from typing import Any, Dict, Mapping, Optional

from . import _paths
from ._lock import is_locked, private_lock
from ._machine import Machine

CLAIMING = "/run/gpulab/claiming"


def read_claim(machine: Machine) -> Dict[str, Any]:
    """With whether a module is at work, and for how long the claiming run has given no sign of life."""
    booted = re.search(r"^btime (\d+)", machine.read("/proc/stat") or "", re.M)
    signs = [machine.modified(_paths.CLAIM), machine.modified(_paths.WORKING), booted and int(booted.group(1))]
    silence = round(time.time() - max(filter(None, signs), default=0))
    working = is_locked(machine.root + _paths.WORKING)
    return {**(machine.json(_paths.CLAIM) or {}), "working": working, "silent_seconds": silence}


def set_claim(machine: Machine, run: Mapping[str, Any], held: bool, seen: Optional[str]) -> Dict[str, Any]:
    """`seen` is the run whose claim was last when this one observed the host: after any other, its facts are old."""
    with private_lock(machine.root + CLAIMING):
        last = ((machine.json(_paths.CLAIM) or {}).get("run") or {}).get("id")
        granted = last == run["id"] or (held and last == seen)
        if granted:
            machine.remove(_paths.CLAIM)
            machine.write(_paths.CLAIM, json.dumps({"format": 1, "run": run, "held": held}) + "\n")
    return {"changed": False, "granted": granted}
