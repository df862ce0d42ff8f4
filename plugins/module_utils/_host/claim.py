"""Private: which run is changing this host. The claim is on disk, because that run may reboot the host."""

import json
import re
import time
from typing import Optional, cast

from . import paths as _paths
from .lock import is_locked, private_lock
from .machine import Machine
from .observed import Claim, ClaimResult, Run
from .shape import Misshapen, read_stored

CLAIMING = "/run/gpulab/claiming"
SHAPE = {"run": {"id": str, "controller?": str, "patience?": int}, "held": bool}
UNKNOWN_RUN: Run = {"id": "unknown", "patience": 1800}


def _stored_claim(machine: Machine) -> Claim:
    """One that cannot be read may be held, so it is waited for like that of a run which was killed."""
    try:
        return cast(Claim, read_stored(machine, _paths.CLAIM, SHAPE) or {})
    except Misshapen as error:
        return {"run": UNKNOWN_RUN, "held": True, "fault": str(error)}


def read_claim(machine: Machine) -> Claim:
    """With whether a module is at work, and for how long the claiming run has given no sign of life."""
    booted = re.search(r"^btime (\d+)", machine.read("/proc/stat") or "", re.M)
    signs = [machine.modified(_paths.CLAIM), machine.modified(_paths.WORKING), booted and int(booted.group(1))]
    silence = round(time.time() - max(filter(None, signs), default=0))
    working = is_locked(machine.root + _paths.WORKING)
    return {**_stored_claim(machine), "working": working, "silent_seconds": silence}


def set_claim(machine: Machine, run: Run, held: bool, seen: Optional[str]) -> ClaimResult:
    """`seen` is the run whose claim was last when this one observed the host: after any other, its facts are old."""
    with private_lock(machine.root + CLAIMING):
        last = (_stored_claim(machine).get("run") or Run()).get("id")
        granted = last == run["id"] or (held and last == seen)
        if granted:
            machine.remove(_paths.CLAIM)
            machine.write(_paths.CLAIM, json.dumps({"format": 1, "run": run, "held": held}) + "\n")
    return {"changed": False, "granted": granted}
