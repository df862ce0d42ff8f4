"""Private: does work as another user. Root must not run what a user can write, and cannot write to a home on NFS."""

import os
import pwd
from typing import Any, Callable, Optional

from ._child import Child
from ._errors import HostError

User = pwd.struct_passwd


def find_user(name: str) -> User:
    try:
        return pwd.getpwuid(int(name)) if name.isdigit() else pwd.getpwnam(name)
    except KeyError:
        raise HostError(f"The host has no user {name!r} to own the environment. Add it, or set torch_owner.") from None


def owner_name(path: str) -> Optional[str]:
    try:
        uid = os.stat(path).st_uid
    except OSError:
        return None
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def _work_as(user: User, work: Callable[[], Any]) -> Any:
    os.initgroups(user.pw_name, user.pw_gid)
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    os.chdir("/")
    for name in [name for name in os.environ if name.startswith(("XDG_", "TMP"))]:
        del os.environ[name]
    os.environ.update(HOME=user.pw_dir, USER=user.pw_name, LOGNAME=user.pw_name)
    return work()


def run_as(user: User, work: Callable[[], Any]) -> Any:
    """The result comes back as JSON."""
    if user.pw_uid == os.geteuid():
        return work()
    return Child(f"The work as {user.pw_name}", lambda: _work_as(user, work)).result()
