"""Private: the two ways to put wheels into an environment: uv from an index, and pip from a wheelhouse."""

import contextlib
import glob
import os
from typing import Optional, Sequence, Union

from .._download.route import short_key
from .._host import paths as _paths
from .._host.errors import HostError
from .._host.machine import require_trusted
from .._host.process import run_program
from .._host.trust import exposure_within
from .python_tools import must_run, provide_uv, uv
from .readings import PROMPT, wheelhouse_folder
from .shapes import Goal, Tools


def wheels_folder(goal: Goal) -> str:
    """In a bundle each environment has its own, since two builds of torch may both meet a requirement."""
    parts = [goal["describes"], goal["python_version"], sorted([*goal["torch_requirements"], *goal["requirements"]])]
    return f"wheels/{short_key(parts)}"


class FromIndex:
    """`wheels` is a folder that stands in for every index."""

    def __init__(self, tools: Tools, wheels: Optional[str] = None) -> None:
        self._source = ["--no-index", "--find-links", wheels] if wheels else []
        # torch may depend on the very cuDNN wheel that was fetched for the toolkit.
        self._source += ["--find-links", _paths.DOWNLOADS] if glob.glob(_paths.DOWNLOADS + "/*.whl") else []
        provide_uv(tools)

    def make(self, python: str, path: str) -> None:
        arguments = ("--allow-existing", "--relocatable", "--no-python-downloads", "--prompt", PROMPT)
        uv("make the environment", None, "venv", *arguments, "--python", python, path)

    def _pip(self, action: str, path: str, index: Optional[str], names: Sequence[str], *flags: str) -> None:
        try:
            python = path + "/bin/python"
            uv(f"{action} {' '.join(names)}", index, "pip", action, "--python", python, *flags, "--", *names)
        finally:
            # uv leaves its lock file writable for everyone, and any user who held it would block the next run.
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path + "/.lock")

    def install(self, path: str, index: Optional[str], requirements: Sequence[str], *flags: str) -> None:
        self._pip("install", path, index, requirements, *flags, *self._source)

    def uninstall(self, path: str, names: Sequence[str]) -> None:
        self._pip("uninstall", path, None, names)


class FromWheelhouse:
    """It needs nothing but Python and the wheels, so uv, which would have to be downloaded, has no part in it."""

    def __init__(self, place: str) -> None:
        self._place = wheelhouse_folder(place) or place

    def make(self, python: str, path: str) -> None:
        must_run("make the environment", python, "-m", "venv", "--without-pip", "--prompt", PROMPT, path)

    def _pip(self, action: str, path: str, *arguments: str) -> None:
        if os.path.isabs(self._place):
            require_trusted(exposure_within(self._place, depth=1), f"Root installs no wheels from {self._place}")
        python = path + "/bin/python"
        wheels = sorted(glob.glob(glob.escape(self._place) + "/pip-*.whl"), key=os.path.getmtime)
        for pip in ([python, "-I", "-m", "pip"], *([python, "-I", wheel + "/pip"] for wheel in reversed(wheels))):
            if run_program([*pip, "--version"]).rc == 0:
                break
        else:
            pip = [python, "-I", "-m", "pip"]
            if run_program([python, "-I", "-m", "ensurepip", "--default-pip"], None).rc != 0:
                raise HostError(f"Neither the host's Python nor {self._place} has pip. Add it: pip download pip")
        settings = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_CACHE_DIR": "1", "PIP_USER": "0"}
        must_run(f"{action} from the wheelhouse {self._place}", *pip, action, *arguments, environment=settings)

    def install(self, path: str, _index: Optional[str], requirements: Sequence[str], *flags: str) -> None:
        self._pip("install", path, "--no-index", "--find-links", self._place, *flags, "--", *requirements)

    def uninstall(self, path: str, names: Sequence[str]) -> None:
        self._pip("uninstall", path, "--yes", *names)


Installer = Union[FromIndex, FromWheelhouse]
