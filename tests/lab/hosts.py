"""Starts and stops the hosts of a lab, and writes the inventory that reaches them."""

import contextlib
import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import stand_ins
from .roots import CACHE, KEY, STAND_IN, ensure_root, run, write

CARDS = {
    "k80": ["102d", "102d"],
    "rtx3090": ["2204"],
    "rtx5090": ["2b85"],
    "gtx1080ti": ["1b06"],
    "h100": ["2330"],
    "nocard": [],
}
SSH_OPTIONS = "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR -o IdentitiesOnly=yes"
BOOT_SECONDS = 90
WISHES = Path(__file__).with_name("wishes.yml")


def lab_folder(lab):
    return CACHE / "labs" / lab


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def start_host(folder, lower, owner, shares_downloads):
    """The host's name gives its cards: `k80`, or `k80-anything` for a second one."""
    cards = CARDS[folder.name.split("-")[0]]
    port = free_port()
    for name in ("work", "root"):
        (folder / name).mkdir(parents=True)
    etc = folder / "upper/etc"
    write(etc / "hostname", folder.name + "\n")
    write(etc / "hosts", Path("/etc/hosts").read_text() + f"\n127.0.0.1 {folder.name}\n")
    write(etc / "lab-cards", " ".join(cards) + "\n")
    write(etc / "ssh/sshd_config.d/listen.conf", f"ListenAddress 127.0.0.1:{port}\n")
    write(
        folder / "host.json",
        json.dumps({"lower": str(lower), "owner": owner, "port": port, "real": shares_downloads}),
    )
    with open(folder.with_suffix(".log"), "w") as log:
        supervisor = subprocess.Popen(
            ["unshare", "--mount", "--propagation", "private", sys.executable, "-m", "lab.supervisor", folder],
            cwd=Path(__file__).parent.parent,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    write(folder / "supervisor.pid", str(supervisor.pid))
    return port


def ssh_command(port, user="admin"):
    return ["ssh", *SSH_OPTIONS.split(), "-i", str(KEY), "-p", str(port), f"{user}@127.0.0.1"]


def port_of(lab, host):
    return json.loads((lab_folder(lab) / host / "host.json").read_text())["port"]


def wait_for_ssh(folder, port):
    deadline = time.monotonic() + BOOT_SECONDS
    while subprocess.run([*ssh_command(port), "true"], capture_output=True, stdin=subprocess.DEVNULL).returncode:
        if time.monotonic() > deadline or not folder.exists():
            raise SystemExit(f"lab: {folder.name} did not boot:\n{folder.with_suffix('.log').read_text()}")
        time.sleep(0.3)


def inventory(ports, variables):
    settings = {
        "ansible_host": "127.0.0.1",
        "ansible_user": "admin",
        "ansible_ssh_private_key_file": str(KEY),
        "ansible_ssh_common_args": SSH_OPTIONS,
        "ansible_python_interpreter": "/usr/bin/python3",
    }
    return {
        "all": {
            "hosts": {
                name: {
                    **settings,
                    "ansible_port": port,
                    "lab_spare_port": free_port(),
                    **(variables if stand_ins.system_of(name) else {}),
                }
                for name, port in ports.items()
            }
        }
    }


def up(lab, names, owner, suite="bookworm", cold=False):
    """Boots fresh hosts that live no longer than the process `owner`, and returns their inventory file.

    Real hosts start with what earlier ones have downloaded, unless they are `cold`.
    """
    down(lab)
    folder, others = lab_folder(lab), [name for name in names if stand_ins.system_of(name)]
    url, variables = stand_ins.serve(folder / "site", free_port(), owner) if others else (None, {})
    first_commands = {name: stand_ins.dress(name, folder / name / "upper", url) for name in others}
    ports = {
        name: start_host(
            folder / name, ensure_root(STAND_IN if name in others else suite), owner, not cold and name not in others
        )
        for name in names
    }
    for name, port in ports.items():
        wait_for_ssh(folder / name, port)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: run(*ssh_command(ports[name]), f"sudo sh -c '{first_commands[name]}'"), others))
    write(folder / "inventory.json", json.dumps(inventory(ports, variables), indent=2))
    return folder / "inventory.json"


def add_clones(lab, name, count):
    """More hosts that start as that one is now. Returns the inventory of the clones alone."""
    folder = lab_folder(lab)
    settings = json.loads((folder / name / "host.json").read_text())
    run(*ssh_command(settings["port"]), "sync")
    run("cp", "-al", folder / name / "upper", folder / "snapshot")
    lower = f"{folder / 'snapshot'}:{settings['lower']}"
    ports = {}
    for clone in (f"{name}-{number}" for number in range(1, count + 1)):
        ports[clone] = start_host(folder / clone, lower, settings["owner"], shares_downloads=False)
        wait_for_ssh(folder / clone, ports[clone])
    write(folder / "clones.json", json.dumps(inventory(ports, {}), indent=2))
    return folder / "clones.json"


def reboot(lab, name):
    ssh = ssh_command(port_of(lab, name))

    def boot_id():
        command = [*ssh, "cat /proc/sys/kernel/random/boot_id"]
        return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False).stdout

    old, deadline = boot_id(), time.monotonic() + BOOT_SECONDS
    subprocess.run([*ssh, "sudo systemctl reboot"], capture_output=True, stdin=subprocess.DEVNULL, check=False)
    while boot_id() in (old, b""):
        if time.monotonic() > deadline:
            raise SystemExit(f"lab: {name} did not come back")
        time.sleep(0.3)


def cut_network(port):
    script = Path(__file__).with_name("cut_network.sh").read_bytes()
    subprocess.run([*ssh_command(port), f"sudo sh -s {port}"], input=script, capture_output=True, check=False)
    if run(*ssh_command(port), "readlink /proc/self/ns/net").strip() == os.readlink("/proc/self/ns/net"):
        raise SystemExit("lab: the host still has its network")


def stop_supervisor(folder):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        pid = int((folder / "supervisor.pid").read_text())
        handle = os.pidfd_open(pid)
        # After a power cut the recorded id may belong to another process.
        if os.fsencode(folder) in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
            signal.pidfd_send_signal(handle, signal.SIGTERM)
            select.select([handle], [], [])
        os.close(handle)


def down(lab):
    folder = lab_folder(lab)
    if not re.fullmatch(r"[A-Za-z0-9-]+", lab):
        raise SystemExit(f"lab: {lab!r} cannot name a lab: use letters, digits and hyphens")
    for pid_file in list(folder.glob("*/supervisor.pid")):
        stop_supervisor(pid_file.parent)
    subprocess.run(["rm", "-rf", "--one-file-system", folder], check=True)


@contextlib.contextmanager
def running(lab, names, suite="bookworm", cold=False):
    try:
        yield up(lab, names, os.getpid(), suite, cold)
    finally:
        down(lab)
