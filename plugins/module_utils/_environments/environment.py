"""Private: builds an environment beside the old one and switches, or mends the one that is there."""

import os
import shutil
import stat
from typing import Callable, Dict, List, Mapping, Optional

from .._download.route import bundled
from .._host.accounts import User, find_user, run_as, user_of
from .._host.errors import HostError, Result
from .._host.machine import Machine, open_regular
from .._host.places import Place, locate
from .._host.process import run_program
from .._host.trust import Exposure, exposure, exposure_within
from .conda import Conda, provide_python
from .contents import Contents
from .extensions import LACKING, Builder
from .folders import STAGING, Folders, tell_kept
from .installers import FromIndex, FromWheelhouse, Installer, wheels_folder
from .inventory import SCRATCH, mark_as_scratch, rescuing, taking_inventory
from .observed import EnvironmentReading
from .probe import import_frameworks
from .python_tools import make_cache_for, must_run
from .readings import read_torch, wheelhouse_folder
from .shapes import BuiltWheel, Goal

MAX_SCRIPT_BYTES = 1 << 20
CONDA_FAILED = "conda failed: "


class EnvironmentResult(Result):
    notice: Optional[str]
    # Both are folders under WHEELS: that of a wheel which has to be sent or built first, and those that have theirs.
    lacking: Optional[str]
    built: Dict[str, BuiltWheel]


def _relocate(staging: str, path: str) -> None:
    """Scripts name their interpreter. They are replaced, not rewritten, since they may be links into a cache."""
    for name in ["pyvenv.cfg", *(f"bin/{name}" for name in os.listdir(staging + "/bin"))]:
        file = os.path.join(staging, name)
        if os.path.islink(file) or not os.path.isfile(file) or os.path.getsize(file) > MAX_SCRIPT_BYTES:
            continue
        with open_regular(file) as old:
            content = old.read()
        if os.fsencode(staging) in content and b"\0" not in content:
            with open(file + STAGING, "wb") as new:
                new.write(content.replace(os.fsencode(staging), os.fsencode(path)))
            shutil.copymode(file, file + STAGING)
            os.replace(file + STAGING, file)


def owner_of(goal: Goal, place: Place) -> User:
    """Where none is named, whoever could replace the environment anyway."""
    owner = find_user(goal["owner"]) if goal["owner"] else place.holder or user_of(os.geteuid())
    if place.is_private and place.holder and place.holder.pw_uid != owner.pw_uid:
        raise HostError(
            f"{goal['path']} leads through a link or a closed folder of {place.holder.pw_name}'s, so it cannot be "
            f"{owner.pw_name}'s. Choose a path without that, or name {place.holder.pw_name} as its owner."
        )
    return owner


def _require_roots_own(exposed: Optional[Exposure], what: str) -> None:
    if exposed:
        raise HostError(
            f"Root does not run code from {what}, because {exposed.reason}. Name a user as the environment's owner, "
            f"or choose another path. If that is a slip, run: {exposed.remedy}"
        )


def _check_for_root(goal: Goal) -> None:
    exposed = exposure(goal["path"])
    status = os.stat(exposed.path) if exposed and not os.path.lexists(goal["path"]) else None
    # In a sticky folder of root's, what root makes stays root's.
    if not status or status.st_uid or not status.st_mode & stat.S_ISVTX:
        _require_roots_own(exposed, goal["path"])
    wheelhouse = wheelhouse_folder(goal["wheelhouse"] or "")
    if wheelhouse:
        _require_roots_own(exposure_within(wheelhouse), f"the wheelhouse {wheelhouse}")


class Change:
    """Root gets the tools. All that touches the environment is done by its owner."""

    def __init__(self, goal: Goal, folders: Folders, before: Optional[EnvironmentReading], builder: Builder) -> None:
        self._goal, self._folders, self._before, self._builder = goal, folders, before, builder
        self._path, self._staging, self._owner = folders.path, folders.path + STAGING, folders.owner
        make_cache_for(self._owner)
        tools = goal["tools"]
        self._installer: Installer = (
            FromWheelhouse(goal["wheelhouse"])
            if goal["wheelhouse"]
            else FromIndex(tools, bundled(wheels_folder(goal)), goal["listed"])
        )
        is_venv = not (goal["adopted"] or goal["conda"])
        self._python = provide_python(goal["python_version"], tools) if is_venv else None

    def _contents(self) -> Contents:
        return Contents(self._goal, self._installer, self._path, self._builder)

    def _will_run_from(self, folder: str) -> None:
        if not self._owner.pw_uid:
            _require_roots_own(exposure_within(folder), folder)

    def _in_staging(self, work: Callable[[], None]) -> None:
        self._folders.make(STAGING)
        self._will_run_from(self._staging)
        run_as(self._owner, work)

    def _copy(self) -> None:
        must_run(f"copy {self._path}", "cp", "-a", "--reflink=auto", self._path + "/.", self._staging)

    def _install(self, conda: Optional[Conda]) -> None:
        contents = self._contents()
        if self._goal["adopted"] and not self._goal["torch_is_optional"]:
            contents.take_out_torch(self._staging, conda)
        if self._python:
            self._installer.make(self._python, self._staging)
        if conda and self._goal["conda"]:
            try:
                contents.add_from_conda(self._staging, conda)
            except HostError as error:
                raise HostError(f"{CONDA_FAILED}{error}") from error
        contents.complete(self._staging)
        if self._before:
            import_frameworks(self._staging, self._goal["requirements"])
        _relocate(self._staging, self._path)

    def _fill_staging(self, conda: Optional[Conda]) -> None:
        mark_as_scratch(self._staging)
        if self._goal["adopted"]:
            self._copy()
        with taking_inventory(self._staging, in_use=False):
            self._install(conda)
        os.unlink(f"{self._staging}/{SCRATCH}")

    def _conda(self) -> Optional[Conda]:
        has_condas_torch = self._goal["adopted"] and self._before and self._before["conda"]
        try:
            return Conda(self._goal["tools"]) if self._goal["conda"] or has_condas_torch else None
        except HostError as error:
            raise HostError(f"{CONDA_FAILED}{error}") from error

    def replace(self) -> None:
        if self._folders.is_mount():
            raise HostError(f"{self._path} is a mount point, which cannot be switched. Choose a path inside it.")
        if self._goal["adopted"]:
            self._will_run_from(self._path)
        conda = self._conda()
        try:
            self._in_staging(lambda: self._fill_staging(conda))
            self._folders.switch(is_occupied=bool(self._before))
        finally:
            self._folders.clear(STAGING)

    def _fill(self) -> None:
        with taking_inventory(self._path, in_use=True):
            if self._python:
                self._installer.make(self._python, self._path)
            self._contents().complete(self._path)

    def _rehearse(self) -> None:
        mark_as_scratch(self._staging)
        # Installers replace files and do not write into them, so the links leave the original as it is.
        if run_program(["cp", "-al", self._path + "/.", self._staging], None).rc != 0:
            self._copy()
        self._contents().complete(self._staging)
        import_frameworks(self._staging, self._goal["requirements"])

    def _fill_and_rescue(self) -> None:
        with rescuing(self._path, self._staging):
            self._fill()

    def _is_whole(self, before: EnvironmentReading) -> bool:
        return bool(before["version_py"] or self._goal["torch_is_optional"]) and not any(before["damage"].values())

    def amend(self) -> None:
        """In place, so that running jobs and bind mounts keep their folder. A working one is first tried on a copy."""
        self._will_run_from(self._path)
        try:
            if self._before and self._is_whole(self._before):
                self._in_staging(self._rehearse)
            self._in_staging(self._fill_and_rescue)
        finally:
            self._folders.clear(STAGING)


def _carry_out(goal: Goal, folders: Folders, before: Optional[EnvironmentReading], builder: Builder) -> None:
    change = Change(goal, folders, before, builder)
    recorded = (before and before["recorded"]) or goal["describes"]
    is_same = goal["torch_is_optional"] or (
        recorded["version"] == goal["describes"]["version"] and recorded["variant"] == goal["describes"]["variant"]
    )
    has_this_torch = before and is_same and not goal["rebuild"] and before["owner"] == folders.owner.pw_name
    if has_this_torch or (folders.is_mount() and not before and not goal["conda"]):
        change.amend()
    else:
        change.replace()


def _with_fallback(goal: Goal, folders: Folders, before: Optional[EnvironmentReading], builder: Builder) -> List[str]:
    try:
        _carry_out(goal, folders, before, builder)
    except HostError as error:
        if not (str(error).startswith(CONDA_FAILED) and goal["fallback"]):
            raise
        why, source = str(error)[len(CONDA_FAILED) :], goal["fallback"]["describes"]["source"]
        _carry_out({**goal, **goal["fallback"], "instead_of_conda": why.splitlines()[0]}, folders, before, builder)
        return [f"conda failed, so {folders.path} has torch from {source} instead. {why}"]
    return []


def with_wheels(goal: Goal, wheels: Optional[Mapping[str, BuiltWheel]]) -> Goal:
    if not wheels:
        return goal
    names = sorted(wheels, key=lambda name: name != "torch")
    return {**goal, "torch_requirements": [f"{name} @ file://{wheels[name]['path']}" for name in names]}


def ensure_environment(goal: Goal, may_build: bool = False) -> EnvironmentResult:
    place, machine = locate(goal["path"]), Machine()
    folders = Folders(place, owner_of(goal, place))
    if not folders.owner.pw_uid:
        _check_for_root(goal)
    before = read_torch(machine, goal["path"])
    if before and not (before["ours"] or (before["kind"] and goal["adopted"])):
        raise HostError(f"{goal['path']} holds files that this collection did not install. Choose another path.")
    builder, lacking = Builder(goal, folders.owner, may_build), None
    if may_build:
        builder.require_tools()
    try:
        notices = _with_fallback(goal, folders, before, builder)
    except HostError as error:
        if not str(error).startswith(LACKING):
            raise
        notices, lacking = [], str(error)[len(LACKING) :]
    finally:
        builder.keep_wheels()
    notices += map(tell_kept, folders.kept)
    changed = read_torch(machine, goal["path"]) != before or bool(goal["rebuild"])
    return {"changed": changed, "notice": "\n".join(notices) or None, "lacking": lacking, "built": builder.kept()}
