"""Cuts a run short: its connections, or its controller."""

import contextlib
import os
import signal
import time
from pathlib import Path

# A staged fault that holds its step, the first time, until the test removes /run/paused.
PAUSE = (
    "[ -e /run/paused-once ] || { touch /run/paused-once /run/paused; while [ -e /run/paused ]; do sleep 0.2; done; }"
)


def wait_for(host, command, playbook=None):
    deadline = time.monotonic() + 300
    # Each look is a login, which a run would take for a user's. So they are short, and far apart.
    while host.backend.run(command).rc:
        assert time.monotonic() < deadline, f"never came true: {command}"
        assert playbook is None or playbook.poll() is None, f"the run ended before: {command}"
        time.sleep(1)


def _descendants(pid):
    children = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            children += map(int, (task / "children").read_text().split())
    return [pid, *(one for child in children for one in _descendants(child))]


def kill(playbook):
    for pid in _descendants(playbook.pid):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    playbook.wait()


def drop_connections(host):
    """With every process of their sessions, as logind ends them under KillUserProcesses."""
    host.backend.run("systemctl kill --signal=KILL ssh")
    wait_for(host, "true")
