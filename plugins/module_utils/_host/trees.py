"""Private: walks, empties and moves folders by their handles, so that no link, however late it comes, leads outside."""

import contextlib
import errno
import os
import stat
from typing import BinaryIO, Container, Iterator, NamedTuple, Optional

# Nothing that the collection installs lies deeper.
MAX_DEPTH = 64
FOLDER = os.O_DIRECTORY | os.O_NOFOLLOW
# Linux's own value: a Python that was built against an old glibc has no os.O_PATH.
O_PATH = 0o10000000


class Entry(NamedTuple):
    """`folder` is a handle, which lasts until the walk goes on. `path` is relative to where the walk began."""

    folder: int
    name: str
    path: str
    status: os.stat_result


@contextlib.contextmanager
def opened(path: str, within: Optional[int] = None, create: bool = False) -> Iterator[int]:
    """A handle of a folder that is reached through no link. It need not be readable."""
    handle = os.open("/", O_PATH) if within is None else os.dup(within)
    try:
        for name in filter(None, path.split("/")):
            if create:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(name, 0o755, dir_fd=handle)
            parent, handle = handle, os.open(name, O_PATH | FOLDER, dir_fd=handle)
            os.close(parent)
        yield handle
    finally:
        os.close(handle)


@contextlib.contextmanager
def readable(folder: int, name: str = ".") -> Iterator[int]:
    handle = os.open(name, os.O_RDONLY | FOLDER, dir_fd=folder)
    try:
        yield handle
    finally:
        os.close(handle)


def walk(folder: int, prefix: str = "", name: str = ".") -> Iterator[Entry]:
    """A folder comes after what is in it. Other file systems, and what is closed or has gone, are passed over."""
    with contextlib.suppress(PermissionError, FileNotFoundError, NotADirectoryError), readable(folder, name) as handle:
        device = os.fstat(handle).st_dev
        for inner in os.listdir(handle):
            try:
                status = os.lstat(inner, dir_fd=handle)
            except FileNotFoundError:
                continue
            if stat.S_ISDIR(status.st_mode):
                if status.st_dev != device or prefix.count("/") > MAX_DEPTH:
                    continue
                yield from walk(handle, f"{prefix}{inner}/", inner)
            yield Entry(handle, inner, prefix + inner, status)


def open_file(folder: int, name: str) -> BinaryIO:
    handle = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, dir_fd=folder)
    if not stat.S_ISREG(os.fstat(handle).st_mode):
        os.close(handle)
        raise OSError(errno.EINVAL, "Not a regular file", name)
    return open(handle, "rb")


def sweep(folder: int, files: Container[str]) -> None:
    """Removes these files, and each folder that is then empty. What will not go stays."""
    for entry in walk(folder):
        with contextlib.suppress(OSError):
            if stat.S_ISDIR(entry.status.st_mode):
                os.rmdir(entry.name, dir_fd=entry.folder)
            elif entry.path in files:
                os.unlink(entry.name, dir_fd=entry.folder)


def make_folder(parent: int, name: str, uid: int, gid: int, mode: Optional[int] = None) -> None:
    os.mkdir(name, 0o755, dir_fd=parent)
    with readable(parent, name) as handle:
        # Whoever can write to the parent could have put another folder in its place.
        if os.listdir(handle):
            raise OSError(errno.EEXIST, os.strerror(errno.EEXIST), name)
        if not os.geteuid():
            os.chown(handle, uid, gid)
        if mode is not None:
            os.chmod(handle, stat.S_IMODE(mode))


def move(source: int, name: str, target: int, new_name: str) -> None:
    """An overlay renames no folder of its lower layer, so there the files move one by one."""
    try:
        os.rename(name, new_name, src_dir_fd=source, dst_dir_fd=target)
        return
    except OSError as error:
        status = os.lstat(name, dir_fd=source)
        if error.errno != errno.EXDEV or not stat.S_ISDIR(status.st_mode):
            raise
    make_folder(target, new_name, status.st_uid, status.st_gid, status.st_mode | stat.S_IRWXU)
    with readable(source, name) as old, readable(target, new_name) as new:
        for inner in os.listdir(old):
            move(old, inner, new, inner)
    os.rmdir(name, dir_fd=source)
