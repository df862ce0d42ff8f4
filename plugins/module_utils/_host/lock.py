"""Private: locks that only their owner can open. Whoever can read a file can lock it, and would stall every run."""

import contextlib
import fcntl
import os
from typing import Iterator


def _is_public(path: str) -> bool:
    return os.path.exists(path) and bool(os.stat(path).st_mode & 0o077)


@contextlib.contextmanager
def private_lock(path: str) -> Iterator[None]:
    os.makedirs(os.path.dirname(path), 0o755, exist_ok=True)
    if _is_public(path):
        # A user may have it open already, so a new mode would come too late.
        os.unlink(path)
    handle = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.utime(handle)
        os.close(handle)


def is_locked(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return not _is_public(path)
    except OSError:
        pass
    return False
