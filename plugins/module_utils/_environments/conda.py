"""Private: conda packages through micromamba, and the Pythons that the collection installs with it."""

import json
import os
import shutil
import tempfile
from typing import List, Optional, Sequence

from .._download.files import download, name_in_bundle
from .._download.route import bundled, gathered, short_key, tell_lack
from .._host import paths as _paths
from .._host.errors import HostError
from .._host.machine import write_atomically
from .._host.process import run_program
from .python_tools import must_run, own_cache, provide_uv, uv
from .shapes import Tools

# Not in the cache, which may be deleted: environments run on these.
PYTHONS = "/var/lib/gpulab/python"
MICROMAMBA = _paths.CACHE + "/micromamba"
PACKED_MICROMAMBA = "micromamba.tar"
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


def _fetch_micromamba(tools: Tools) -> None:
    packed = bundled(PACKED_MICROMAMBA)
    if packed:
        os.makedirs(MICROMAMBA, exist_ok=True)
        must_run("take micromamba from the bundle", "tar", "--extract", "--file", packed, "-C", MICROMAMBA)
        return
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


def micromamba_program(tools: Tools) -> str:
    """The host's own, if it is where every user can run it."""
    for program in ("/usr/local/bin/micromamba", "/usr/bin/micromamba", MICROMAMBA + "/bin/micromamba"):
        if _works(program, "--version"):
            return program
    _fetch_micromamba(tools)
    return MICROMAMBA + "/bin/micromamba"


def pack_micromamba(tools: Tools) -> None:
    """conda-forge's, since the host's own may need libraries that another host lacks."""
    if not _works(MICROMAMBA + "/bin/micromamba", "--version"):
        _fetch_micromamba(tools)
    must_run("pack micromamba", "tar", "--create", "--file", str(gathered(PACKED_MICROMAMBA)), "-C", MICROMAMBA, ".")


def conda_folder(channels: Sequence[str], specs: Sequence[str]) -> str:
    """In a bundle: the list of one solution's packages, in the order of their installation."""
    return f"conda/{short_key([channels, specs])}"


def python_specs(version: str) -> List[str]:
    return [f"python={version}", "pip"]


class Conda:
    def __init__(self, tools: Tools) -> None:
        self._mirror = tools["conda_mirror"]
        self._program = micromamba_program(tools)

    def _run(self, what: str, prefix: str, *arguments: str, cuda: Optional[str] = None) -> str:
        settings = {"MAMBA_ROOT_PREFIX": own_cache() + "/conda", "MAMBA_REGISTER_ENVS": "false"}
        settings["CONDA_PKGS_DIRS"] = own_cache() + "/conda/pkgs"
        if cuda:
            # The driver may be waiting for a reboot, and without it the solver sees only builds for the CPU.
            settings["CONDA_OVERRIDE_CUDA"] = cuda
        return must_run(what, self._program, *arguments, "--yes", "--prefix", prefix, environment=settings)

    def install(
        self, prefix: str, place: str, channels: Sequence[str], specs: Sequence[str], cuda: Optional[str] = None
    ) -> None:
        """Into `prefix`, for use at `place`."""
        listed = bundled(conda_folder(channels, specs) + "/explicit.txt")
        if listed and not os.path.exists(listed):
            raise HostError(tell_lack(" ".join(specs)))
        arguments = ["install" if os.path.isdir(prefix + "/conda-meta") else "create", "--relocate-prefix", place]
        arguments += ["--offline", "--file", listed] if listed else self._asking(channels, specs)
        self._run(f"install {' '.join(specs)} from {', '.join(channels)}", prefix, *arguments, cuda=cuda)

    def _asking(self, channels: Sequence[str], specs: Sequence[str]) -> List[str]:
        alias = ["--channel-alias", self._mirror] if self._mirror else []
        return [*specs, "--override-channels", *(f"--channel={name}" for name in channels), *alias]

    def gather(self, channels: Sequence[str], specs: Sequence[str], cuda: Optional[str] = None) -> None:
        lines = ["@EXPLICIT"]
        with tempfile.TemporaryDirectory() as folder:
            arguments = ("create", "--dry-run", "--json", *self._asking(channels, specs))
            solved = self._run(f"find {' '.join(specs)}", folder + "/environment", *arguments, cuda=cuda)
            for package in json.loads(solved)["actions"]["LINK"]:
                checksum = package.get("sha256") and f"sha256:{package['sha256']}"
                download(
                    [package["url"]], checksum, folder, "The channel's index and its file differ: mend the mirror."
                )
                lines.append(f"file://{_paths.BUNDLE}/{name_in_bundle([package['url']])}")
        write_atomically(f"{gathered(conda_folder(channels, specs))}/explicit.txt", "\n".join([*lines, ""]))

    def remove(self, prefix: str, names: Sequence[str]) -> None:
        self._run(f"remove {' '.join(names)}", prefix, "remove", "--force", *names)

    def provide(self, folder: str, specs: Sequence[str]) -> None:
        """The folder appears only when it is whole."""
        staging = folder + ".new"
        shutil.rmtree(staging, ignore_errors=True)
        self.install(staging, folder, [CONDA_FORGE], specs)
        shutil.rmtree(folder, ignore_errors=True)
        os.rename(staging, folder)


def find_python(version: str, tools: Tools) -> Optional[str]:
    pythons = filter(None, [tools["python"], f"{PYTHONS}/{version}/bin/python{version}"])
    return next((python for python in pythons if _works(python, "-I", "-c", "import ctypes, ssl, venv")), None)


def provide_python(version: str, tools: Tools) -> str:
    """The host's own, else conda-forge's."""
    found = find_python(version, tools)
    if found:
        return found
    try:
        Conda(tools).provide(f"{PYTHONS}/{version}", python_specs(version))
    except HostError as error:
        message = f"The host has no Python {version}. Install one, or set gpu_mirrors.conda. {error}"
        raise HostError(message) from error
    return f"{PYTHONS}/{version}/bin/python{version}"
