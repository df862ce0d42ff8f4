"""The lab by hand: `python -m lab up mine k80 nocard`, `python -m lab ssh mine k80`, `python -m lab down mine`.

The hosts also end with the shell that started them.
"""

import argparse
import os

from . import hosts


def main():
    parser = argparse.ArgumentParser(prog="lab", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    up, down, ssh = (commands.add_parser(name) for name in ("up", "down", "ssh"))
    for command in (up, down, ssh):
        command.add_argument("lab")
    up.add_argument("hosts", nargs="+", help=f"named after their cards: {', '.join(hosts.CARDS)}")
    up.add_argument("--suite", default="bookworm")
    ssh.add_argument("host")
    ssh.add_argument("words", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()

    if arguments.command == "up":
        print(hosts.up(arguments.lab, arguments.hosts, os.getppid(), arguments.suite))
    elif arguments.command == "down":
        hosts.down(arguments.lab)
    else:
        os.execvp("ssh", [*hosts.ssh_command(hosts.port_of(arguments.lab, arguments.host)), *arguments.words])


main()
