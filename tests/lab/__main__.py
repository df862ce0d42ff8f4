"""The lab by hand: `python -m lab up mine k80 nocard`, `python -m lab ssh mine k80`, `python -m lab down mine`."""

import argparse
import os
import shutil
from pathlib import Path

from . import hosts


def nearest_ancestor(program):
    pid = os.getppid()
    while pid > 1:
        words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
        if program in (Path(word).name for word in words[:2]):
            return pid
        pid = int(Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[1])
    raise SystemExit(f"lab: this command was not started by {program}")


def main():
    parser = argparse.ArgumentParser(prog="lab", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    up, down, ssh = (commands.add_parser(name) for name in ("up", "down", "ssh"))
    for command in (up, down, ssh):
        command.add_argument("lab")
    up.add_argument("hosts", nargs="+", help=f"named after their cards: {', '.join(hosts.CARDS)}")
    up.add_argument("--suite", default="bookworm")
    up.add_argument("--owner", help="the calling program whose end stops the hosts (default: the calling shell)")
    up.add_argument("--inventory", type=Path, help="also write the inventory here")
    ssh.add_argument("host")
    ssh.add_argument("words", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()

    if arguments.command == "up":
        owner = nearest_ancestor(arguments.owner) if arguments.owner else os.getppid()
        inventory = hosts.up(arguments.lab, arguments.hosts, owner, arguments.suite)
        print(shutil.copy(inventory, arguments.inventory) if arguments.inventory else inventory)
    elif arguments.command == "down":
        hosts.down(arguments.lab)
    else:
        os.execvp("ssh", [*hosts.ssh_command(hosts.port_of(arguments.lab, arguments.host)), *arguments.words])


main()
