"""Private: does work as another user. Root must not run what a user can write, and cannot write to a home on NFS."""

import contextlib
import os
import pwd
from typing import Callable, Iterator, Optional

from .child import Child, T
from .errors import HostError

User = pwd.struct_passwd
NOBODY = 65534


def find_user(name: str) -> User:
    try:
        return pwd.getpwuid(int(name)) if name.isdigit() else pwd.getpwnam(name)
    except KeyError:
        raise HostError(f"The host has no user {name!r} to own the environment. Add it, or name another.") from None


def stranger(uid: int = NOBODY, gid: int = NOBODY) -> User:
    return User((str(uid), "x", uid, gid, "", "/", ""))


def user_of(uid: int) -> User:
    """Files outlive their owner's account."""
    try:
        return pwd.getpwuid(uid)
    except KeyError:
        return stranger(uid)


def owner_name(path: str) -> Optional[str]:
    try:
        return user_of(os.stat(path).st_uid).pw_name
    except OSError:
        return None


@contextlib.contextmanager
def acting_as(user: Optional[User]) -> Iterator[None]:
    """For work on files, which the user can neither stop nor kill. A program would get root back: use run_as."""
    if not user or not user.pw_uid or os.geteuid():
        yield
        return
    with contextlib.ExitStack() as undo:
        undo.callback(os.setgroups, os.getgroups())
        os.initgroups(user.pw_name, user.pw_gid)
        undo.callback(os.setegid, os.getegid())
        os.setegid(user.pw_gid)
        undo.callback(os.seteuid, 0)
        os.seteuid(user.pw_uid)
        yield


def _work_as(user: User, work: Callable[[], T]) -> T:
    os.initgroups(user.pw_name, user.pw_gid)
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    os.chdir("/")
    for name in [name for name in os.environ if name.startswith(("XDG_", "TMP"))]:
        del os.environ[name]
    os.environ.update(HOME=user.pw_dir, USER=user.pw_name, LOGNAME=user.pw_name)
    return work()


def run_as(user: User, work: Callable[[], T]) -> T:
    """The result comes back as JSON."""
    if user.pw_uid == os.geteuid():
        return work()
    return Child(f"The work as {user.pw_name}", lambda: _work_as(user, work)).result()
