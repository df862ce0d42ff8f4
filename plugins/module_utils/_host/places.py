"""Private: where a path leads, and which account has it in hand, so that root does not follow a user's links."""

import os
import stat
from typing import NamedTuple, Optional

from .accounts import User, acting_as, stranger, user_of
from .machine import Machine
from .trust import MAX_LINKS


class Place(NamedTuple):
    """`path` has no links. `holder` is the last account but root that owns something on the way.

    A private place lies behind the holder's link, or in a folder that is closed to root, as a home on NFS is.
    """

    path: str
    holder: Optional[User]
    is_private: bool

    @property
    def sole_worker(self) -> Optional[User]:
        return self.holder if self.is_private else None


def _private(path: str, uid: int) -> Place:
    holder = user_of(uid)
    with acting_as(holder):
        return Place(os.path.realpath(path), holder, True)


def locate(path: str) -> Place:
    ahead, here, uid, links = path.split("/"), "/", 0, 0
    while ahead:
        here = os.path.normpath(os.path.join(here, ahead.pop(0)))
        try:
            status = os.lstat(here)
        except PermissionError:
            if uid:
                return _private(os.path.join(here, *ahead), uid)
            continue
        except (OSError, ValueError):
            continue
        uid = status.st_uid or uid
        if stat.S_ISLNK(status.st_mode) and uid:
            return _private(os.path.join(here, *ahead), uid)
        if stat.S_ISLNK(status.st_mode) and links < MAX_LINKS:
            here, ahead, links = (
                "/",
                os.path.join(os.path.dirname(here), os.readlink(here)).split("/") + ahead,
                links + 1,
            )
    return Place(here, user_of(uid) if uid else None, False)


def reader_of(machine: Machine, path: str) -> Optional[User]:
    """None where root has the path to itself. What a group shares is read with that group's rights and no more."""
    holder, exposed = locate(machine.root + path).holder, machine.exposure(path)
    if holder or not exposed:
        return holder
    try:
        status = os.lstat(machine.root + exposed.path)
    except OSError:
        return stranger()
    return stranger(gid=status.st_gid) if status.st_gid else stranger()
