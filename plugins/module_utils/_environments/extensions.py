"""Private: builds a source distribution that needs torch, against the torch of one environment, and keeps its wheel."""

import contextlib
import glob
import json
import os
import re
import shutil
import zipfile
from typing import Dict, Optional

from .._download.route import short_key
from .._host.accounts import User, acting_as
from .._host.errors import HostError
from .._host.machine import Machine, file_digest, open_regular
from .build import WHEELS
from .installers import FromIndex, Terms, name_of
from .python_tools import ProgramError, own_cache, scratch_folder
from .readings import distributions, version_of
from .shapes import BuiltWheel, Goal
from .toolchain import extension_environment

LACKING = "The host lacks the wheel in "
NO_TORCH = "torch<0"
FOLDER = re.compile(r"extensions/[0-9a-f]{12}/[a-z0-9-]+")
# What the setup.py of such a package imports without saying so.
UNDECLARED = ("setuptools", "wheel", "packaging", "ninja", "psutil")
FAILED_BUILD = re.compile(r"Failed to (?:download and )?build `([^`]+)`(.*)", re.DOTALL)
COMPLAINT = re.compile(r"\berror\b|\bKilled\b|Error:")


def needing_torch(error: ProgramError) -> Optional[str]:
    """The source distribution that uv could not build without torch, as a requirement."""
    found = FAILED_BUILD.search(error.output)
    return found.group(1) if found and "torch" in found.group(2).lower() else None


def placeholder(folder: str, name: str, version: str, site: str = "") -> str:
    """A constraint on a wheel that holds nothing, but for a pointer to the packages in `site`."""
    path, info = f"{folder}/{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}.pth", site + "\n")
        wheel.writestr(info + "/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(info + "/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(info + "/RECORD", "")
    return f"{name} @ file://{path}"


def _offered(installer: FromIndex, goal: Goal, path: str, name: str) -> bool:
    try:
        return bool(installer.resolve(path, goal["tools"]["pypi_index"], [name], "--no-build"))
    except ProgramError:
        return False


def with_own_torch(installer: FromIndex, goal: Goal, path: str, folder: str, *names: str) -> Terms:
    """These are still built in isolation, with what they declare. Only their torch is that of the environment."""
    torch = distributions(Machine(), path)["torch"]
    tools = ["torch", *(name for name in UNDECLARED if _offered(installer, goal, path, name))]
    builder = Machine().read(os.path.dirname(torch) + "/torch/utils/cpp_extension.py") or ""
    # A constraint, since uv resolves again, without the extra dependencies, when the backend asks for more.
    limits = ["setuptools<70"] if "from pkg_resources import packaging" in builder else []
    table = "".join(f"{json.dumps(name)} = {json.dumps(tools)}\n" for name in names)
    return Terms(
        build_constraints=[placeholder(folder, "torch", version_of(torch), os.path.dirname(torch)), *limits],
        files={"uv.toml": f"[extra-build-dependencies]\n{table}"},
    )


def compile_wheel(installer: FromIndex, goal: Goal, path: str, line: str, settings: Dict[str, str], into: str) -> str:
    """In a cache of its own, since uv would take the wheel again for another torch."""
    name = name_of(line)
    with scratch_folder() as folder:
        terms = with_own_torch(installer, goal, path, folder, name)
        terms = terms._replace(environment={**settings, "UV_CACHE_DIR": folder + "/cache"})
        try:
            flags = ("--no-deps", "--target", folder + "/target")
            installer.install(path, goal["tools"]["pypi_index"], [line], *flags, terms=terms)
        except ProgramError as error:
            complaints = [one.strip() for one in error.output.splitlines() if COMPLAINT.search(one)]
            told = "\n".join(one[:300] for one in complaints[:8])
            raise HostError(f"Could not build {name} against the environment's torch:\n{told}\n{error}") from None
        wheels = (one for one in glob.glob(folder + "/cache/sdists-*/**/*.whl", recursive=True) if os.path.isfile(one))
        wheel = next((one for one in wheels if name_of(os.path.basename(one).split("-")[0]) == name), None)
        if not wheel:
            raise HostError(f"The build of {name} left no wheel.")
        os.makedirs(into, exist_ok=True)
        return shutil.move(wheel, os.path.join(into, os.path.basename(wheel)))


class Builder:
    """Root finds the tools and keeps the wheels. The owner builds, so a wheel serves only that user's environments."""

    def __init__(self, goal: Goal, owner: User, may_build: bool) -> None:
        self._goal, self._owner, self._owners = goal, owner, f"extensions/{short_key(owner.pw_name)}"
        self._may_build = may_build
        self._settings: Dict[str, str] = {}

    def require_tools(self, folder: str = "unnamed") -> Dict[str, str]:
        compiling = self._goal["compiling"]
        if not (self._may_build and compiling):
            raise HostError(f"{LACKING}{self._owners}/{folder}")
        self._settings = self._settings or extension_environment(compiling, self._goal["tools"])
        return self._settings

    def wheel(self, installer: FromIndex, path: str, line: str) -> str:
        goal, machine = self._goal, Machine()
        torch = machine.read(os.path.dirname(distributions(machine, path)["torch"]) + "/torch/version.py")
        key = short_key([goal["compiling"] and goal["compiling"]["key"], torch, goal["tools"]["pypi_index"], line])
        folder = f"{name_of(line)}-{key}"
        unkept = f"{own_cache()}/built/{folder}"
        found = [*glob.glob(f"{WHEELS}/{self._owners}/{folder}/*.whl"), *glob.glob(unkept + "/*.whl")]
        return found[0] if found else compile_wheel(installer, goal, path, line, self.require_tools(folder), unkept)

    def keep_wheels(self) -> None:
        if not self._may_build:
            return
        with acting_as(self._owner):
            built = own_cache() + "/built"
            wheels = glob.glob(built + "/*/*.whl")
        for wheel in wheels:
            folder, name = os.path.split(f"{self._owners}{wheel[len(built) :]}")
            if FOLDER.fullmatch(folder):
                self._keep(wheel, f"{WHEELS}/{folder}", name)
        with acting_as(self._owner):
            shutil.rmtree(built, ignore_errors=True)

    def _keep(self, wheel: str, folder: str, name: str) -> None:
        with contextlib.ExitStack() as stack:
            with acting_as(self._owner):
                source = stack.enter_context(open_regular(wheel))
            os.makedirs(folder, exist_ok=True)
            with open(folder + "/partial", "wb") as target:
                shutil.copyfileobj(source, target)
        os.rename(folder + "/partial", f"{folder}/{name}")

    def kept(self) -> Dict[str, BuiltWheel]:
        return {
            os.path.relpath(os.path.dirname(path), WHEELS): {"path": path, "sha256": file_digest(path, "sha256")}
            for path in glob.glob(f"{WHEELS}/{self._owners}/*/*.whl")
        }
