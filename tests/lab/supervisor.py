"""Keeps one host running, through its reboots, until told to stop or until its owner process ends.

It runs in a mount namespace of its own, so no mount outlives it.
"""

import contextlib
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
SHARED_DOWNLOADS = ("uv", "downloads")


def link_packages(source, target):
    """Hard links, because hosts that shared apt's folder would also share its lock."""
    target.mkdir(parents=True, exist_ok=True)
    for package in source.glob("*.deb"):
        with contextlib.suppress(FileExistsError):
            os.link(package, target / package.name)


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
    for name in SHARED_DOWNLOADS:
        (CACHE / name).mkdir(exist_ok=True)
        command.append(f"--bind={CACHE / name}:/var/cache/gpulab/{name}")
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
    archives = folder / "upper/var/cache/apt/archives"
    try:
        owner_ended = os.pidfd_open(settings["owner"])
        link_packages(CACHE / "debs", archives)
        options = f"lowerdir={settings['lower']},upperdir={folder / 'upper'},workdir={folder / 'work'},volatile"
        run("mount", "-t", "overlay", "overlay", "-o", options, folder / "root")
        with own_control_group(f"gpulab-{os.getpid()}"):
            keep_running(folder, [signalled, owner_ended])
    finally:
        subprocess.run(["umount", "--lazy", folder / "root"], check=False)
        link_packages(archives, CACHE / "debs")
        shutil.rmtree(folder)


if __name__ == "__main__":
    supervise(Path(sys.argv[1]))
