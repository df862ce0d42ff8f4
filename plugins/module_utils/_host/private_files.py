"""Private: reads and writes files that may hold a password, so that none is opened to more readers."""

import os
import stat

from .edits import edit_file
from .machine import Machine, write_atomically


def read_exactly(machine: Machine, path: str) -> str:
    """Bytes that are not UTF-8, and the ends of lines, are written back as they were."""
    return (machine.content(path) or b"").decode("utf-8", "surrogateescape")


def is_private(machine: Machine, path: str) -> bool:
    return not os.stat(machine.root + path).st_mode & stat.S_IROTH


def _own_only() -> os.stat_result:
    return os.stat_result((0o600, 0, 0, 1, os.geteuid(), os.getegid(), 0, 0, 0, 0))


def write_file(machine: Machine, path: str, text: str, private: bool) -> bool:
    """Whether the file has changed."""
    content = text.encode("utf-8", "surrogateescape")
    changed = machine.content(path) != content or (private and not is_private(machine, path))
    if changed:
        write_atomically(machine.root + path, content, _own_only() if private else None)
    return changed


def rewrite_file(machine: Machine, path: str, text: str) -> bool:
    """Of a file that is there, whose mode and owner stay."""
    changed = read_exactly(machine, path) != text
    if changed:
        edit_file(machine.root + path, lambda _content: text.encode("utf-8", "surrogateescape"))
    return changed
