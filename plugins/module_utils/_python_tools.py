"""Private: pip and uv for the collection's own use, in an environment that is rebuilt whenever it is missing."""

import glob
import os
import shutil
import tempfile
from typing import Any, Dict, Mapping, Optional

from . import _paths
from ._errors import HostError
from ._process import run_program

TOOLS = _paths.CACHE + "/tools"
UV = "uv>=0.13,<0.14"


def must_run(what: str, *command: str, environment: Optional[Mapping[str, str]] = None) -> str:
    outcome = run_program(command, None, environment)
    if outcome.rc != 0:
        raise HostError(f"Could not {what}:\n{outcome.tail()}")
    return outcome.stdout


def pip(python: str, index: Optional[str], what: str, *arguments: str) -> None:
    own_python = TOOLS + "/bin/python"
    if run_program([own_python, "-m", "pip", "--version"]).rc != 0:
        must_run("make an environment for pip and uv", python, "-m", "venv", "--clear", TOOLS)
    settings = {
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_NO_CACHE_DIR": "1",
        **({"PIP_INDEX_URL": index} if index else {}),
    }
    must_run(what, own_python, "-m", "pip", *arguments, environment=settings)


def uv_program(python: str, index: Optional[str]) -> str:
    program = TOOLS + "/bin/uv"
    if run_program([program, "--version"]).rc != 0:
        pip(python, index, "install uv", "install", "--force-reinstall", "--only-binary=:all:", UV)
    return program


def download_wheel(options: Mapping[str, Any]) -> Dict[str, Any]:
    """A wheel gets its place only when whole and checked, so one that is there can be used again."""
    name, version = options["name"], options["version"]
    pattern = glob.escape(f"{name.replace('-', '_')}-{version}-") + "*.whl"
    cached = glob.glob(os.path.join(_paths.DOWNLOADS, pattern))
    if cached:
        return {"changed": False, "path": cached[0]}
    os.makedirs(_paths.DOWNLOADS, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=_paths.DOWNLOADS) as folder:
        arguments = ("download", "--no-deps", "--only-binary=:all:", "--dest", folder, f"{name}=={version}")
        pip(options["python"], options["index"], f"download {name} {version}", *arguments)
        (wheel,) = os.listdir(folder)
        return {
            "changed": True,
            "path": shutil.move(os.path.join(folder, wheel), os.path.join(_paths.DOWNLOADS, wheel)),
        }
