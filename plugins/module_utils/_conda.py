"""Private: conda packages through micromamba, and the Pythons that the collection installs with it."""

import os
import shutil
import tempfile
from typing import Any, Mapping, Optional, Sequence

from . import _paths
from ._errors import HostError
from ._process import run_program
from ._python_tools import must_run, own_cache, provide_uv, uv

# Not in the cache, which may be deleted: environments run on these.
PYTHONS = "/var/lib/gpulab/python"
MICROMAMBA = _paths.CACHE + "/micromamba"
CONDA_FORGE = "conda-forge"
# micromamba is not on PyPI. The conda project's own library is, and can fetch it.
RATTLER = "py-rattler>=0.22,<0.40"
FETCH_MICROMAMBA = """
import asyncio, sys, rattler
async def fetch(channel, folder):
    records = await rattler.solve([channel], ["micromamba>=2,<3"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)
asyncio.run(fetch(*sys.argv[1:]))
"""


def _works(*command: str) -> bool:
    return run_program(command).rc == 0


def _fetch_micromamba(tools: Mapping[str, Any]) -> None:
    provide_uv(tools)
    channel = f"{tools['conda_mirror']}/{CONDA_FORGE}" if tools["conda_mirror"] else CONDA_FORGE
    with tempfile.TemporaryDirectory(dir=_paths.CACHE) as folder:
        uv(
            "find Python 3.8 or later, to fetch micromamba",
            None,
            "venv",
            "--no-python-downloads",
            "--python",
            ">=3.8",
            folder,
        )
        uv("install py-rattler", tools["pypi_index"], "pip", "install", "--python", folder, RATTLER)
        shutil.rmtree(MICROMAMBA, ignore_errors=True)
        command = (folder + "/bin/python", "-I", "-c", FETCH_MICROMAMBA, channel, MICROMAMBA)
        must_run(f"fetch micromamba from {channel}", *command, environment={"RATTLER_CACHE_DIR": folder + "/cache"})


def micromamba_program(tools: Mapping[str, Any]) -> str:
    """The host's own, if it is where every user can run it."""
    for program in ("/usr/local/bin/micromamba", "/usr/bin/micromamba", MICROMAMBA + "/bin/micromamba"):
        if _works(program, "--version"):
            return program
    _fetch_micromamba(tools)
    return MICROMAMBA + "/bin/micromamba"


class Conda:
    def __init__(self, tools: Mapping[str, Any]) -> None:
        self._mirror = tools["conda_mirror"]
        self._program = micromamba_program(tools)

    def _run(self, what: str, prefix: str, *arguments: str, cuda: Optional[str] = None) -> None:
        settings = {"MAMBA_ROOT_PREFIX": own_cache() + "/conda", "MAMBA_REGISTER_ENVS": "false"}
        settings["CONDA_PKGS_DIRS"] = own_cache() + "/conda/pkgs"
        if cuda:
            # The driver may be waiting for a reboot, and without it the solver sees only builds for the CPU.
            settings["CONDA_OVERRIDE_CUDA"] = cuda
        must_run(what, self._program, *arguments, "--yes", "--prefix", prefix, environment=settings)

    def install(
        self, prefix: str, place: str, channels: Sequence[str], specs: Sequence[str], cuda: Optional[str] = None
    ) -> None:
        """Into `prefix`, for use at `place`."""
        arguments = ["install" if os.path.isdir(prefix + "/conda-meta") else "create", *specs]
        arguments += ["--relocate-prefix", place, "--override-channels", *(f"--channel={name}" for name in channels)]
        arguments += ["--channel-alias", self._mirror] if self._mirror else []
        self._run(f"install {' '.join(specs)} from {', '.join(channels)}", prefix, *arguments, cuda=cuda)

    def remove(self, prefix: str, names: Sequence[str]) -> None:
        self._run(f"remove {' '.join(names)}", prefix, "remove", "--force", *names)

    def provide(self, folder: str, specs: Sequence[str]) -> None:
        """The folder appears only when it is whole."""
        staging = folder + ".new"
        shutil.rmtree(staging, ignore_errors=True)
        self.install(staging, folder, [CONDA_FORGE], specs)
        shutil.rmtree(folder, ignore_errors=True)
        os.rename(staging, folder)


def provide_python(version: str, tools: Mapping[str, Any]) -> str:
    """The host's own, else conda-forge's."""
    own = f"{PYTHONS}/{version}/bin/python{version}"
    for python in (tools["python"], own):
        if python and _works(python, "-I", "-c", "import ctypes, ssl, venv"):
            return str(python)
    try:
        Conda(tools).provide(f"{PYTHONS}/{version}", [f"python={version}", "pip"])
    except HostError as error:
        message = f"The host has no Python {version}. Install one, or set gpu_mirrors.conda. {error}"
        raise HostError(message) from error
    return own
