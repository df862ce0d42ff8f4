"""Private: tells this run of Ansible from any other that has claimed a host."""

from __future__ import annotations

import os
import socket
from pathlib import Path

from ...module_utils._host import paths as _paths
from ...module_utils._host.observed import Claim, Run
from .._model.facts import Facts

# Longer than a reboot may take.
PATIENCE_SECONDS = 1800


def _started(pid: int | str) -> str | None:
    """With the process id, this names a process for good. None where there is no such process, or no /proc."""
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if state == "Z" else fields[18]


def _process_table() -> str:
    """Containers share the boot, and not the processes."""
    try:
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}-{os.stat('/proc/self/ns/pid').st_ino}"
    except OSError:
        return socket.gethostname()


def this_run() -> Run:
    """An action plugin runs in a child of the ansible-playbook process."""
    return {"id": f"{_process_table()}/{os.getppid()}/{_started(os.getppid())}", "controller": socket.gethostname()}


def _is_alive(run: Run) -> bool | None:
    """None for a run on another controller."""
    table, pid, started = [*str(run.get("id")).split("/"), "", ""][:3]
    return _started(pid) == started if table == _process_table() and started != "None" else None


def is_seen_running(claim: Claim) -> bool:
    other = claim.get("run") or {}
    return bool(claim.get("held") and other.get("id") != this_run()["id"] and _is_alive(other))


def _holder(claim: Claim, run: Run) -> Run | None:
    """A run on another controller is given up only after its patience."""
    other = claim.get("run") or {}
    if not claim.get("held") or other.get("id") == run["id"]:
        return None
    is_alive = _is_alive(other)
    if is_alive is None:
        is_alive = claim.get("working") or claim["silent_seconds"] < other.get("patience", 0)
    return other if is_alive else None


def rival(claim: Claim, run: Run) -> str | None:
    """Why the host is someone else's for now."""
    if claim.get("working"):
        return "Another run is changing this host. Run again when it has ended."
    other = _holder(claim, run)
    if other and claim.get("fault"):
        return f"{claim['fault']} Another run may be changing this host. If none is, delete that file."
    advice = f"Run again when it has ended; if it was killed, wait a while or delete {_paths.CLAIM}."
    return f"Another run, from {other.get('controller')}, is changing this host. {advice}" if other else None


def has_unfinished_change(facts: Facts) -> bool:
    return bool(((facts.get("managed") or {}).get("state") or {}).get("change"))


def has_orphaned_step(facts: Facts) -> bool:
    """Whether a step still works on the host after its connection or its run has gone."""
    claim = (facts.get("managed") or {}).get("claim") or {}
    was_begun = claim.get("held") or has_unfinished_change(facts)
    return bool(claim.get("working") and was_begun and not _holder(claim, this_run()))
