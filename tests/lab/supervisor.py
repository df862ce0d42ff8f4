"""Keeps one host running, through its reboots, until told to stop or until its owner process ends.

It runs in a mount namespace of its own, so no mount outlives it.
"""

import contextlib
import fcntl
import json
import os
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from .roots import CACHE, run

REBOOT_EXIT_CODE = 133
HAS_SYSTEMD = Path("/run/systemd/system").is_dir()
DOWNLOADS = {"var/cache/apt/archives": "*.deb", "var/cache/gpulab/downloads": "*.whl", "var/cache/gpulab/uv": "[a-z]*"}


def link_downloads(source_root, target_root):
    """Hard links, not a shared mount: hosts would fight over apt's lock, and uv could not link out of its cache."""
    with open(CACHE / "downloads.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for folder, pattern in DOWNLOADS.items():
            if paths := list((source_root / folder).glob(pattern)):
                (target_root / folder).mkdir(parents=True, exist_ok=True)
                # Some versions of cp count a file that it skips as a failure.
                subprocess.run(["cp", "-aln", *paths, target_root / folder], capture_output=True, check=False)


@contextlib.contextmanager
def own_control_group(name):
    """Hosts in one group would take each other's services for their own. Where systemd runs, it gives each a scope."""
    hierarchies = [Path("/sys/fs/cgroup", folder) for folder in ("systemd", "unified", "")]
    parents = [path for path in hierarchies if (path / "cgroup.procs").exists() and not HAS_SYSTEMD]
    for parent in parents:
        (parent / name).mkdir(exist_ok=True)
        (parent / name / "cgroup.procs").write_text(str(os.getpid()))
    try:
        yield
    finally:
        for parent in parents:
            with contextlib.suppress(OSError):
                (parent / "cgroup.procs").write_text(str(os.getpid()))
                for group, _groups, _files in os.walk(parent / name, topdown=False):
                    os.rmdir(group)


def boot(folder):
    command = ["systemd-nspawn", "--quiet", "--boot", "--register=no", "--console=passive"]
    command += [] if HAS_SYSTEMD else ["--keep-unit"]
    command += ["--timezone=off", "--link-journal=no", "--resolv-conf=copy-host"]
    command += [f"--directory={folder / 'root'}", f"--machine={folder.parent.name}-{folder.name}"[:74]]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL)


def power_off(machine):
    for pid in Path(f"/proc/{machine.pid}/task/{machine.pid}/children").read_text().split():
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)
    machine.terminate()
    machine.wait()


def keep_running(folder, stop_events):
    while True:
        machine = boot(folder)
        ready, _, _ = select.select([os.pidfd_open(machine.pid), *stop_events], [], [])
        if set(ready) & set(stop_events):
            power_off(machine)
            return
        if machine.wait() != REBOOT_EXIT_CODE:
            return


def signal_event():
    readable, writable = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(writable)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    return readable


def supervise(folder):
    signalled = signal_event()
    settings = json.loads((folder / "host.json").read_text())
    try:
        owner_ended = os.pidfd_open(settings["owner"])
        # A stand-in's packages have the real ones' names, so it shares no downloads.
        if settings["real"]:
            link_downloads(CACHE / "downloads", folder / "upper")
        options = f"lowerdir={settings['lower']},upperdir={folder / 'upper'},workdir={folder / 'work'},volatile"
        run("mount", "-t", "overlay", "overlay", "-o", options, folder / "root")
        with own_control_group(f"gpulab-{os.getpid()}"):
            keep_running(folder, [signalled, owner_ended])
    finally:
        subprocess.run(["umount", "--lazy", folder / "root"], check=False)
        if settings["real"]:
            link_downloads(folder / "upper", CACHE / "downloads")
        shutil.rmtree(folder)


if __name__ == "__main__":
    supervise(Path(sys.argv[1]))
