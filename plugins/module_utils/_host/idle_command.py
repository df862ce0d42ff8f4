"""Private: runs the site's own test of whether a host is idle, unless it names a script that a user can change."""

import os
import re
from typing import Iterator

from .machine import Machine
from .process import REFUSED, Outcome

# These run nothing of the files that they are given, such as a mark that users leave.
READERS = {"test", "[", "[[", "grep", "cat", "ls", "stat", "wc", "head", "tail", "find", "fuser", "lsof", "echo"}
SHELL_WORDS = {"!", "if", "then", "elif", "else", "while", "until", "do", "{"}


def _possible_scripts(machine: Machine, idle_command: str) -> Iterator[str]:
    """Quotes are passed over, so that the commands within `sh -c '...'` count too."""
    folder = "/"
    for command in re.split(r"[;&|()`\n]", idle_command):
        words = [word for word in re.split(r"""[\s"'<>=]+""", command) if word and word not in SHELL_WORDS]
        quoted = re.findall(r"""(?<=["'])[~./][^"']*""", command)
        paths = [os.path.join(folder, os.path.expanduser(word)) for word in [*words, *quoted]]
        if words[-2:-1] == ["cd"]:
            folder = paths[-1]
        only_reads = bool(words) and os.path.basename(words[0]) in READERS and "-exec" not in command
        for path in paths:
            file = machine.root + path
            is_program = os.access(file, os.X_OK) or path.endswith((".sh", ".py"))
            if os.path.isfile(file) and (is_program or not only_reads):
                yield path


def run_idle_command(machine: Machine, idle_command: str) -> Outcome:
    for path in _possible_scripts(machine, idle_command):
        exposed = machine.exposure(path)
        if exposed:
            return Outcome(REFUSED, "", f"Root does not run {os.path.normpath(path)}, because {exposed.reason}.")
    return machine.run(["/bin/sh", "-c", idle_command], 60)
