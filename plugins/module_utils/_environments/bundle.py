"""Private: the wheels and conda packages of a plan, in a bundle."""

import glob
import os
import tempfile
from typing import Iterator, Optional

from .._download.route import bundled, gathered
from .._host.errors import HostError
from .conda import (
    CONDA_FORGE,
    Conda,
    conda_folder,
    find_python,
    pack_micromamba,
    provide_python,
    python_specs,
)
from .installers import FromIndex, wheels_folder
from .python_tools import OWN_WHEELS, PIP, UV, must_run, pip, pip_trust, wheel_pattern
from .shapes import Goal, Wheel


def gather_wheel(wheel: Wheel) -> None:
    _download(wheel["python"], wheel["index"], f"{wheel['name']}=={wheel['version']}", PIP)


def _download(python: str, index: Optional[str], *requirements: str) -> None:
    options = ("--no-deps", "--only-binary=:all:", "--ignore-requires-python", "--dest", str(gathered(OWN_WHEELS)))
    pip(python, index, f"download {' '.join(requirements)}", "download", *options, *requirements)


def _gather_wheels(goal: Goal, python: str) -> None:
    """By the environment's own Python, whose version decides what a package depends on. uv cannot keep wheels."""
    tools, folder = goal["tools"], str(gathered(wheels_folder(goal)))
    own = [] if goal["conda"] else goal["torch_requirements"]
    with tempfile.TemporaryDirectory() as path:
        installer = FromIndex(tools)
        installer.make(python, path)
        installer.install(path, tools["pypi_index"], ["pip"])

        def keep(index: Optional[str], *arguments: str) -> None:
            places = ("--wheel-dir", folder, "--find-links", folder, "--find-links", str(gathered(OWN_WHEELS)))
            settings = {**pip_trust(), **({"PIP_INDEX_URL": index} if index else {})}
            command = (path + "/bin/python", "-m", "pip", "wheel", "--no-cache-dir", *places, *arguments)
            must_run(f"download {' '.join(arguments)}", *command, environment=settings)

        if goal["torch_index"]:
            keep(goal["torch_index"], *goal["torch_index_flags"], *own)
        keep(tools["pypi_index"], *own, *goal["requirements"], "pip")


def _gather_conda(goal: Goal) -> None:
    failures = []
    for attempt in goal["conda"] or ():
        try:
            return Conda(goal["tools"]).gather(attempt["channels"], attempt["specs"], goal["cuda"])
        except HostError as error:
            failures.append(str(error))
    raise HostError("\n".join(failures))


def gather_environment(goal: Goal) -> None:
    tools, version = goal["tools"], goal["python_version"]
    if goal["conda"] or not tools["python"]:
        pack_micromamba(tools)
    if goal["conda"]:
        _gather_conda(goal)
    elif not tools["python"]:
        Conda(tools).gather([CONDA_FORGE], python_specs(version))
    if not goal["wheelhouse"]:
        _download(tools["system_python"], tools["pypi_index"], UV, PIP)
        _gather_wheels(goal, provide_python(version, tools))


def lacking_of_wheel(wheel: Wheel) -> Iterator[str]:
    if not glob.glob(f"{bundled(OWN_WHEELS)}/{wheel_pattern(wheel)}"):
        yield f"{wheel['name']} {wheel['version']}"


def lacking_of_environment(goal: Goal) -> Iterator[str]:
    def has(name: str) -> bool:
        return os.path.isdir(str(bundled(name)))

    version = goal["python_version"]
    if goal["conda"] and not any(has(conda_folder(one["channels"], one["specs"])) for one in goal["conda"]):
        yield f"conda's {goal['conda'][0]['specs'][0]}"
    needs_python = not (goal["conda"] or goal["adopted"] or find_python(version, goal["tools"]))
    if needs_python and not has(conda_folder([CONDA_FORGE], python_specs(version))):
        yield f"Python {version}"
    if not goal["wheelhouse"] and not has(wheels_folder(goal)):
        yield f"{' '.join([*goal['torch_requirements'], *goal['requirements']])} for Python {version}"
