"""Private: edits a file that someone else wrote: as bytes, all at once, and with its links, owner, mode and labels."""

import contextlib
import os
import secrets
import stat
from typing import Callable

from .accounts import acting_as
from .places import locate
from .trees import open_file, opened


def _copy_attributes(old: int, new: int) -> None:
    status = os.fstat(old)
    os.chown(new, status.st_uid, status.st_gid)
    os.chmod(new, stat.S_IMODE(status.st_mode))
    with contextlib.suppress(OSError):
        for name in os.listxattr(old):
            os.setxattr(new, name, os.getxattr(old, name))


def _replace(folder: int, name: str, change: Callable[[bytes], bytes]) -> None:
    temporary = f".gpulab-{secrets.token_hex(8)}"
    with open_file(folder, name) as old:
        content = change(old.read())
        handle = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
        try:
            with open(handle, "wb") as new:
                new.write(content)
                new.flush()
                _copy_attributes(old.fileno(), handle)
                os.fsync(handle)
            os.replace(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            os.unlink(temporary, dir_fd=folder)
            raise


def edit_file(path: str, change: Callable[[bytes], bytes]) -> None:
    """One that is not there stays so."""
    place = locate(path)
    parent, name = os.path.split(place.path)
    with acting_as(place.sole_worker), contextlib.suppress(FileNotFoundError), opened(parent) as folder:
        _replace(folder, name, change)
