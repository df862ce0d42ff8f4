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


def _wait(is_true, what, playbook):
    deadline = time.monotonic() + 300
    while not is_true():
        assert time.monotonic() < deadline, f"never came true: {what}"
        assert playbook is None or playbook.poll() is None, f"the run ended before: {what}"
        time.sleep(1)


def wait_for(host, command, playbook=None):
    """Each look is a login, which a run may take for a user's."""
    _wait(lambda: not host.backend.run(command).rc, command, playbook)


def wait_for_pause(lab, name, playbook):
    """From outside the host, with no login."""

    def is_paused():
        return any(os.path.exists(f"/proc/{pid}/root/run/paused") for pid in _descendants(lab.supervisor(name)))

    _wait(is_paused, f"{name} is paused", playbook)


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
