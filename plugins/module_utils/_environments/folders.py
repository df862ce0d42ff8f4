"""Private: an environment's folder and those beside it: the next one, the one before, and those of kept files."""

import contextlib
import ctypes
import errno
import itertools
import os
from typing import Iterator, List, Optional

from .._host.accounts import User, acting_as, user_of
from .._host.errors import HostError
from .._host.places import Place
from .._host.trees import make_folder, move, opened, readable
from .inventory import remove_installed
from .readings import KEPT

STAGING, PREVIOUS = ".gpulab-new", ".gpulab-previous"
RENAME_EXCHANGE = 2


def tell_kept(folder: str) -> str:
    return f"Files that the collection did not install are kept in {folder}."


def _exchange(parent: int, one: str, other: str) -> bool:
    """In one step, so that no kill finds the path empty. NFS, overlays and glibc before 2.28 cannot."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return bool(rename and not rename(parent, os.fsencode(one), parent, os.fsencode(other), RENAME_EXCHANGE))


def _status(parent: int, name: str) -> Optional[os.stat_result]:
    try:
        return os.lstat(name, dir_fd=parent)
    except FileNotFoundError:
        return None


def _free_name(parent: int, stem: str) -> str:
    return next(name for name in (f"{stem}{KEPT}{count}" for count in itertools.count(1)) if not _status(parent, name))


class Folders:
    """Each is emptied by the account that owns it.

    In a parent that is not the owner's, root makes and renames them, but never behind a link that a user could set.
    """

    def __init__(self, place: Place, owner: User) -> None:
        self.path, self.owner, self._place = place.path, owner, place
        self.kept: List[str] = []
        self._parent, self._name = os.path.split(place.path)
        nearest = self._parent
        while not os.path.exists(nearest):
            nearest = os.path.dirname(nearest)
        self._parents_worker = owner if place.is_private or os.stat(nearest).st_uid == owner.pw_uid else None

    @contextlib.contextmanager
    def _in_parent(self, what: str, create: bool = False) -> Iterator[int]:
        try:
            with contextlib.ExitStack() as stack:
                with acting_as(self._parents_worker):
                    parent = stack.enter_context(opened(self._parent, create=create))
                yield parent
        except OSError as error:
            worker = (self._parents_worker or user_of(os.geteuid())).pw_name
            remedy = "Remove the link that leads there" if self._place.is_private else "Mend that"
            raise HostError(
                f"As {worker}, could not {what}: {error.strerror}. {remedy}, or choose another path."
            ) from error

    def is_mount(self) -> bool:
        with acting_as(self._parents_worker):
            return os.path.ismount(self.path)

    def make(self, ending: str) -> None:
        self.clear(ending)
        with self._in_parent(f"create {self.path}{ending}", create=True) as parent, acting_as(self._parents_worker):
            make_folder(parent, self._name + ending, self.owner.pw_uid, self.owner.pw_gid)

    @contextlib.contextmanager
    def _inside(self, parent: int, name: str) -> Iterator[int]:
        with contextlib.ExitStack() as stack:
            with acting_as(self._parents_worker):
                folder = stack.enter_context(opened(name, parent))
            with acting_as(self._place.sole_worker or user_of(os.fstat(folder).st_uid)):
                yield folder

    def _keep_inside(self, mount: int, path: str) -> None:
        with readable(mount) as folder:
            names = [name for name in os.listdir(folder) if not name.startswith(KEPT) and name != "lost+found"]
            if names:
                kept = _free_name(folder, "")
                with opened(kept, folder, create=True) as target:
                    for name in names:
                        move(folder, name, target, name)
                self.kept.append(f"{path}/{kept}")

    def _vacate(self, parent: int, name: str) -> bool:
        """False for a mount point."""
        with acting_as(self._parents_worker):
            try:
                os.rmdir(name, dir_fd=parent)
            except OSError as error:
                if error.errno == errno.EBUSY:
                    return False
                kept = _free_name(parent, self._name)
                move(parent, name, parent, kept)
                self.kept.append(os.path.join(self._parent, kept))
        return True

    def clear(self, ending: str) -> None:
        """Removes what the collection installed. The rest moves to a name of its own, so that this one is free."""
        name = self._name + ending
        with acting_as(self._parents_worker):
            if not os.path.lexists(self.path + ending):
                return
        with self._in_parent(f"remove {self.path}{ending}") as parent:
            with contextlib.suppress(NotADirectoryError), self._inside(parent, name) as folder:
                remove_installed(folder, is_staging=ending == STAGING)
            if not self._vacate(parent, name):
                with self._inside(parent, name) as folder:
                    self._keep_inside(folder, self.path + ending)

    def switch(self, is_occupied: bool) -> None:
        """The staged one takes the path, and the one that is there becomes the previous one."""
        name, staging, previous = self._name, self._name + STAGING, self._name + PREVIOUS
        if is_occupied:
            self.clear(PREVIOUS)
        with self._in_parent(f"put the new environment at {self.path}") as parent, acting_as(self._parents_worker):
            if is_occupied:
                move(parent, staging, parent, previous)
                if _exchange(parent, previous, name):
                    return
                move(parent, previous, parent, staging)
                move(parent, name, parent, previous)
            move(parent, staging, parent, name)
