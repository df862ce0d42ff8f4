"""Private: builds a torch environment beside the old one and switches, or mends the one that is there."""

import contextlib
import json
import os
import shutil
from typing import Any, Dict, List, Mapping, Optional, Sequence

from . import _paths
from ._errors import HostError
from ._machine import Machine, write_atomically
from ._python_tools import must_run, uv_program
from ._read_torch import PROMPT, RECORD, damage, distributions, is_ours, read_torch, version_of

# As root, so that it also leaves the compiled files which ordinary users could not write.
IMPORT_CHECK = "import torch; print(torch.version.cuda)"


class Builder:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options
        self._machine = Machine()
        self._program = uv_program(options["python"], options["pypi_index"])

    def _uv(self, what: str, index: Optional[str], *arguments: str) -> None:
        settings = {"UV_CACHE_DIR": _paths.CACHE + "/uv", "UV_SYSTEM_CERTS": "1", "UV_PYTHON_DOWNLOADS": "never"}
        if index:
            settings["UV_DEFAULT_INDEX"] = index
        must_run(what, self._program, *arguments, environment=settings)

    def _install(self, path: str, index: Optional[str], requirements: Sequence[str]) -> None:
        self._uv(f"install {' '.join(requirements)}", index, "pip", "install", "--python", path, "--", *requirements)

    def _forget_damaged(self, path: str) -> List[str]:
        """Without its dist-info a package counts as absent, whichever of its files are gone. Returns their pins."""
        found = distributions(self._machine, path)
        damaged = damage(self._machine, path)["packages"]
        for name in damaged:
            shutil.rmtree(found[name])
        return [f"{name}=={version_of(found[name])}" for name in damaged]

    def fill(self, path: str) -> None:
        options = self._options
        pypi = options["pypi_index"]
        venv = ("venv", "--allow-existing", "--relocatable", "--prompt", PROMPT, "--python", options["python"], path)
        self._uv("make the environment", pypi, *venv)
        pins = self._forget_damaged(path)
        own_pins = [pin for pin in pins if "+" not in pin]
        if options["torch_index"]:
            self._install(path, options["torch_index"], options["torch_requirements"])
        self._install(path, pypi, [*options["torch_requirements"], *options["requirements"], *own_pins, "pip"])
        cuda = must_run("import torch", path + "/bin/python", "-I", "-c", IMPORT_CHECK).strip()
        if cuda != options["cuda"]:
            raise HostError(
                f"The index gave a torch built for CUDA {cuda}, and {options['cuda']} was planned. "
                "Check gpu_mirrors and the host's uv settings, or choose another torch_source."
            )
        # uv leaves its lock file writable for everyone, and any user who held it would block the next run.
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path + "/.lock")
        self._record(path)

    def _record(self, path: str) -> None:
        scripts = [
            f"bin/{name}" for name in sorted(os.listdir(path + "/bin")) if name.startswith(("python", "activate"))
        ]
        record = {
            "format": 1,
            "torch": self._options["describes"],
            "packages": sorted(distributions(self._machine, path)),
            "files": ["pyvenv.cfg", *scripts],
        }
        write_atomically(f"{path}/{RECORD}", json.dumps(record, indent=1) + "\n")


def _replace(builder: Builder, path: str) -> None:
    staging, previous = path + ".gpulab-new", path + ".gpulab-previous"
    shutil.rmtree(staging, ignore_errors=True)
    try:
        builder.fill(staging)
    except HostError:
        shutil.rmtree(staging, ignore_errors=True)
        raise
    if os.path.isdir(path) and os.listdir(path):
        shutil.rmtree(previous, ignore_errors=True)
        os.rename(path, previous)
    os.rename(staging, path)


def ensure_environment(options: Mapping[str, Any]) -> Dict[str, Any]:
    path = os.path.realpath(options["path"])
    machine = Machine()
    before = read_torch(machine, path)
    if before and not is_ours(machine, path):
        raise HostError(f"{path} holds files that this collection did not install. Choose another torch_path.")
    builder = Builder(options)
    # Builds for different CUDA versions unpack over each other, so another torch needs another environment.
    same_torch = before and before["recorded"] in (None, options["describes"]) and not options["rebuild"]
    if same_torch or (os.path.ismount(path) and not before):
        builder.fill(path)
    else:
        _replace(builder, path)
    return {"changed": read_torch(machine, path) != before}
