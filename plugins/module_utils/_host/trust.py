"""Private: tells whether another account can change what a path leads to. Root runs, loads and writes nothing there."""

import functools
import grp
import os
import pwd
import shlex
import stat
import struct
from typing import Iterator, List, NamedTuple, Optional

MAX_LINKS = 40
# Older Debian gives /usr/local to staff, which has no members until an admin adds them.
ADMIN_GROUPS = ("root", "staff")
# From linux/posix_acl.h.
ACL_USER, ACL_GROUP_OBJ, ACL_GROUP, ACL_WRITE = 0x02, 0x04, 0x08, 0x02


class Exposure(NamedTuple):
    """The first file or folder on the way that root does not have to itself."""

    path: str
    writer: str

    @property
    def reason(self) -> str:
        return f"{self.writer} can write to {self.path}"

    @property
    def remedy(self) -> str:
        return f"chown -h root: {shlex.quote(self.path)} && chmod go-w {shlex.quote(self.path)}"


def _user(uid: int) -> Optional[str]:
    try:
        return f"the user {pwd.getpwuid(uid).pw_name}" if uid else None
    except KeyError:
        return f"the user {uid}"


@functools.lru_cache(maxsize=None)
def _group(gid: int) -> Optional[str]:
    """A directory service need not list a group's members, so no other group counts as empty."""
    try:
        group = grp.getgrgid(gid)
    except KeyError:
        return f"the group {gid}"
    if group.gr_name in ADMIN_GROUPS and set(group.gr_mem) <= {"root"}:
        # Red Hat's operator, sync, halt and shutdown are in root's group, and nobody logs in as them.
        accounts = (user for user in pwd.getpwall() if user.pw_gid == gid and user.pw_uid)
        if all(user.pw_shell.endswith(("/nologin", "/false", "/sync", "/halt", "/shutdown")) for user in accounts):
            return None
    return f"the group {group.gr_name}"


def _group_class_writers(path: str, gid: int) -> Iterator[Optional[str]]:
    """With an ACL, the mode's group bits are the most that any of its entries grants."""
    try:
        entries = list(struct.iter_unpack("<HHI", os.getxattr(path, "system.posix_acl_access")[4:]))
    except OSError:
        entries = [(ACL_GROUP_OBJ, ACL_WRITE, gid)]
    for tag, permissions, number in entries:
        if permissions & ACL_WRITE and tag == ACL_USER:
            yield _user(number)
        elif permissions & ACL_WRITE and tag in (ACL_GROUP, ACL_GROUP_OBJ):
            yield _group(number if tag == ACL_GROUP else gid)


def _writer(path: str, status: os.stat_result) -> Optional[str]:
    if status.st_uid:
        return _user(status.st_uid)
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        return None
    if status.st_mode & stat.S_IWOTH:
        return "every user"
    if status.st_mode & stat.S_IWGRP:
        return next(filter(None, _group_class_writers(path, status.st_gid)), None)
    return None


def _status(path: str) -> Optional[os.stat_result]:
    try:
        return os.lstat(path)
    except (OSError, ValueError):
        return None


def exposure(path: str, root: str = "") -> Optional[Exposure]:
    """Follows the path as the kernel would. One that is absent is exposed where another account could create it.

    A caller that is not root has no privilege to lose, and nothing is exposed for it.
    """
    if os.geteuid():
        return None
    ahead = (path if os.path.isabs(path) else os.path.join(os.getcwd(), path)).split("/")
    here, links = "/", 0
    while True:
        ahead = [name for name in ahead if name not in ("", ".")]
        status = _status(root + here)
        if status is None:
            return None
        following = os.path.normpath(os.path.join(here, ahead[0])) if ahead else here
        next_status = _status(root + following) if ahead else None
        # In a sticky folder of root's, such as /tmp, only an entry's owner can replace it.
        is_guarded = status.st_mode & stat.S_ISVTX and not status.st_uid and next_status and not next_status.st_uid
        writer = None if is_guarded else _writer(root + here, status)
        if writer:
            return Exposure(here, writer)
        if next_status is None or links > MAX_LINKS:
            return None
        if stat.S_ISLNK(next_status.st_mode):
            target = os.readlink(root + following)
            here, ahead, links = "/" if os.path.isabs(target) else here, target.split("/") + ahead[1:], links + 1
        else:
            here, ahead = following, ahead[1:]


def exposure_within(folder: str, root: str = "", depth: int = MAX_LINKS) -> Optional[Exposure]:
    """Of the folder, of what is in it down to `depth`, and of what the links there lead to."""
    found = exposure(folder, root)
    if found or os.geteuid():
        return found
    level = [folder]
    for _level in range(depth):
        below: List[str] = []
        for path in (f"{parent}/{name}" for parent in level for name in _names(root + parent)):
            status = _status(root + path)
            if status is None:
                continue
            if stat.S_ISLNK(status.st_mode) or _writer(root + path, status):
                found = exposure(path, root)
            if found:
                return found
            if stat.S_ISDIR(status.st_mode):
                below.append(path)
        level = below
    return None


def _names(folder: str) -> List[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
