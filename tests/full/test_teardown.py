import os
import signal
import subprocess
import sys
import time

import pytest

from lab import hosts
from lab.driving import CHECKOUT

OWNER = """
import time
from lab import hosts
with hosts.running({lab!r}, ["nocard"]):
    print("up", flush=True)
    time.sleep(600)
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_hosts_end_with_the_program_that_started_them(how):
    lab = f"teardown-{os.getpid()}"
    command = [sys.executable, "-c", OWNER.format(lab=lab)]
    # A test run in the background would pass on that it ignores Ctrl-C.
    with subprocess.Popen(
        command,
        cwd=CHECKOUT / "tests",
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as owner:
        assert b"up\n" in iter(owner.stdout.readline, b"")
        ssh = [*hosts.ssh_command(hosts.port_of(lab, "nocard")), "true"]
        assert subprocess.run(ssh).returncode == 0
        owner.send_signal(how)
    deadline = time.monotonic() + 60
    while (hosts.lab_folder(lab) / "nocard").exists() and time.monotonic() < deadline:
        time.sleep(0.2)
    assert not (hosts.lab_folder(lab) / "nocard").exists()
    assert subprocess.run(ssh).returncode == 255
    hosts.down(lab)
