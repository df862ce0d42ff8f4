"""Private: builds a torch environment beside the old one and switches, or mends the one that is there."""

import contextlib
import ctypes
import os
import shutil
from typing import Any, Dict, Iterator, Mapping, Optional

from ._accounts import find_user, owner_name, run_as
from ._conda import Conda, provide_python
from ._errors import HostError
from ._machine import Machine
from ._process import run_program
from ._python_tools import make_cache_for, must_run
from ._read_torch import conda_packages, read_torch
from ._route import bundled
from ._torch_contents import Contents
from ._torch_installers import FromIndex, FromWheelhouse, Installer, wheels_folder

STAGING, PREVIOUS = ".gpulab-new", ".gpulab-previous"
MAX_SCRIPT_BYTES = 1 << 20
AT_FDCWD, RENAME_EXCHANGE = -100, 2
CONDA_FAILED = "conda failed: "

Goal = Mapping[str, Any]


def _relocate(staging: str, path: str) -> None:
    """Scripts name their interpreter. They are replaced, not rewritten, since they may be links into a cache."""
    for name in ["pyvenv.cfg", *(f"bin/{name}" for name in os.listdir(staging + "/bin"))]:
        file = os.path.join(staging, name)
        if os.path.islink(file) or not os.path.isfile(file) or os.path.getsize(file) > MAX_SCRIPT_BYTES:
            continue
        with open(file, "rb") as old:
            content = old.read()
        if os.fsencode(staging) in content and b"\0" not in content:
            with open(file + STAGING, "wb") as new:
                new.write(content.replace(os.fsencode(staging), os.fsencode(path)))
            shutil.copymode(file, file + STAGING)
            os.replace(file + STAGING, file)


def _exchange(one: str, other: str) -> bool:
    """In one step, so that no kill finds the path empty. NFS and glibc before 2.28 cannot."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return bool(rename and not rename(AT_FDCWD, os.fsencode(one), AT_FDCWD, os.fsencode(other), RENAME_EXCHANGE))


class Change:
    """Root gets the tools. All that touches the environment is done by its owner."""

    def __init__(self, goal: Goal, path: str, before: Optional[Goal]) -> None:
        self._goal, self._path, self._before = goal, path, before
        self._staging = path + STAGING
        self._owner = find_user(goal["owner"] or owner_name(path) or str(os.geteuid()))
        parent = os.path.dirname(path)
        while not os.path.exists(parent):
            parent = os.path.dirname(parent)
        owns_parent = os.stat(parent).st_uid == self._owner.pw_uid
        self._parents_owner = self._owner if owns_parent else find_user(str(os.geteuid()))
        make_cache_for(self._owner)
        tools = goal["tools"]
        self._installer: Installer = (
            FromWheelhouse(goal["wheelhouse"]) if goal["wheelhouse"] else FromIndex(tools, bundled(wheels_folder(goal)))
        )
        is_venv = not (goal["adopted"] or goal["conda"])
        self._python = provide_python(goal["python_version"], tools) if is_venv else None

    def _contents(self) -> Contents:
        return Contents(self._goal, self._installer, self._path)

    @contextlib.contextmanager
    def _empty_staging(self) -> Iterator[None]:
        def clear() -> None:
            shutil.rmtree(self._staging, ignore_errors=True)

        def make() -> None:
            clear()
            os.makedirs(self._staging)
            os.chown(self._staging, self._owner.pw_uid, self._owner.pw_gid)

        run_as(self._parents_owner, make)
        try:
            yield
        finally:
            run_as(self._parents_owner, clear)

    def _copy(self) -> None:
        must_run(f"copy {self._path}", "cp", "-a", "--reflink=auto", self._path + "/.", self._staging)

    def _fill_staging(self, conda: Optional[Conda]) -> None:
        contents = self._contents()
        if self._goal["adopted"]:
            self._copy()
            contents.take_out_torch(self._staging, conda)
        if self._python:
            self._installer.make(self._python, self._staging)
        if conda and self._goal["conda"]:
            try:
                contents.add_from_conda(self._staging, conda)
            except HostError as error:
                raise HostError(f"{CONDA_FAILED}{error}") from error
        contents.complete(self._staging)
        _relocate(self._staging, self._path)

    def _switch(self) -> None:
        previous = self._path + PREVIOUS
        if not (os.path.isdir(self._path) and os.listdir(self._path)):
            os.rename(self._staging, self._path)
            return
        if not self._before:
            raise HostError(f"{self._path} holds files that root cannot see, as on NFS. Choose another torch_path.")
        shutil.rmtree(previous, ignore_errors=True)
        os.rename(self._staging, previous)
        if not _exchange(previous, self._path):
            os.rename(previous, self._staging)
            os.rename(self._path, previous)
            os.rename(self._staging, self._path)

    def _conda(self) -> Optional[Conda]:
        has_condas_torch = self._goal["adopted"] and "pytorch" in conda_packages(Machine(), self._path)
        try:
            return Conda(self._goal["tools"]) if self._goal["conda"] or has_condas_torch else None
        except HostError as error:
            raise HostError(f"{CONDA_FAILED}{error}") from error

    def replace(self) -> None:
        if os.path.ismount(self._path):
            raise HostError(f"{self._path} is a mount point, which cannot be switched. Choose a torch_path inside it.")
        conda = self._conda()
        with self._empty_staging():
            run_as(self._owner, lambda: self._fill_staging(conda))
            run_as(self._parents_owner, self._switch)

    def _fill(self, path: str) -> None:
        if self._python:
            self._installer.make(self._python, path)
        self._contents().complete(path)

    def _rehearse(self) -> None:
        # Installers replace files and do not write into them, so the links leave the original as it is.
        if run_program(["cp", "-al", self._path + "/.", self._staging], None).rc != 0:
            self._copy()
        self._contents().complete(self._staging)

    def amend(self) -> None:
        """In place, so that running jobs and bind mounts keep their folder. A working one is first tried on a copy."""
        if self._before and self._before["version_py"] and not any(self._before["damage"].values()):
            with self._empty_staging():
                run_as(self._owner, self._rehearse)
        run_as(self._owner, lambda: self._fill(self._path))


def _carry_out(goal: Goal, path: str, before: Optional[Goal]) -> None:
    change = Change(goal, path, before)
    recorded = (before and before["recorded"]) or goal["describes"]
    is_same = all(recorded.get(key) == goal["describes"][key] for key in ("version", "variant"))
    has_this_torch = before and is_same and not goal["rebuild"]
    if has_this_torch or (os.path.ismount(path) and not before and not goal["conda"]):
        change.amend()
    else:
        change.replace()


def with_wheels(goal: Goal, wheels: Optional[Mapping[str, Any]]) -> Goal:
    if not wheels:
        return goal
    names = sorted(wheels, key=lambda name: name != "torch")
    return {**goal, "torch_requirements": [f"{name} @ file://{wheels[name]['path']}" for name in names]}


def ensure_environment(goal: Goal) -> Dict[str, Any]:
    path, machine, notice = os.path.realpath(goal["path"]), Machine(), None
    before = read_torch(machine, path)
    if before and not (before["ours"] or (before["kind"] and goal["adopted"])):
        raise HostError(f"{path} holds files that this collection did not install. Choose another torch_path.")
    try:
        _carry_out(goal, path, before)
    except HostError as error:
        if not (str(error).startswith(CONDA_FAILED) and goal["fallback"]):
            raise
        why = str(error)[len(CONDA_FAILED) :]
        _carry_out({**goal, **goal["fallback"], "instead_of_conda": why.splitlines()[0]}, path, before)
        notice = f"conda failed, so {path} has torch from {goal['fallback']['describes']['source']} instead. {why}"
    return {"changed": read_torch(machine, path) != before or bool(goal["rebuild"]), "notice": notice}
