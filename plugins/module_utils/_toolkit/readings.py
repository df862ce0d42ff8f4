"""Private: raw readings of the CUDA toolkits."""

import glob
import re
from typing import List, Optional

from .._host import paths as _paths
from .._host.exposures import TOOLKIT_FOLDERS, read_exposures, search_path, toolkit_exposure
from .._host.machine import Machine
from .._host.trust import Exposure
from .observed import ToolkitReading, ToolkitReadings


def _host_compiler(machine: Machine, root: str) -> Optional[str]:
    """The gcc that this toolkit's nvcc has been told to take."""
    is_told = _paths.HOST_COMPILER_LINE in (machine.read(root + "/bin/nvcc.profile") or "").splitlines()
    links = [f"{root}/{_paths.HOST_COMPILER}/{name}" for name in ("gcc", "g++")]
    return machine.link(links[0]) if is_told and all(map(machine.watch, links)) else None


def _claimed_version(machine: Machine, root: str) -> Optional[str]:
    claims = (machine.json(root + "/version.json") or {}).get("cuda")
    claim = claims.get("version") if isinstance(claims, dict) else None
    found = re.fullmatch(r"\d{1,3}(\.\d{1,9}){1,3}", str(claim)) or re.search(
        r"(?<=CUDA Version )\d{1,3}(\.\d{1,9}){1,3}", machine.read(root + "/version.txt") or ""
    )
    return found.group() if found else None


def _series_on_paper(machine: Machine, root: str) -> Optional[str]:
    """For a toolkit whose nvcc root must not ask."""
    claim = _claimed_version(machine, root)
    if claim:
        return ".".join(claim.split(".")[:2])
    headers = "/usr/include" if root == _paths.DISTRO_TOOLKIT else root + "/include"
    found = re.search(r"#\s*define\s+CUDA_VERSION\s+(\d{1,3})0(\d)0\b", machine.read(headers + "/cuda.h") or "")
    found = found or re.search(r"cuda-(\d{1,3})\.(\d{1,2})(?:\.\d+)?$", root)
    return ".".join(found.groups()) if found else None


def _toolkit(machine: Machine, path: str, exposed: Optional[Exposure]) -> Optional[ToolkitReading]:
    nvcc = _nvcc(path)
    has_nvcc = machine.watch(nvcc) is not None
    answer = machine.run([nvcc, "--version"]) if has_nvcc and not exposed else None
    runtimes = [] if has_nvcc else machine.glob(glob.escape(path) + "/lib64/libcudart.so.*")
    runtime = next(filter(str.isprintable, runtimes), None)
    if not (has_nvcc or runtime) or (answer and answer.rc != 0) or machine.exists(f"{path}/{_paths.UNFINISHED}"):
        return None
    return {
        "path": path,
        "nvcc": nvcc if has_nvcc else None,
        "nvcc_output": answer.stdout if answer else "",
        "series_on_paper": _series_on_paper(machine, path) if exposed else None,
        "runtime": runtime,
        "host_compiler": None if exposed else _host_compiler(machine, path),
        "version_json": {"version": _claimed_version(machine, path)},
        "uninstaller": bool(machine.glob(glob.escape(path) + "/bin/*uninstall*")),
    }


def _nvcc(root: str) -> str:
    return _paths.DISTRO_NVCC if root == _paths.DISTRO_TOOLKIT else root + "/bin/nvcc"


def _roots(machine: Machine) -> List[str]:
    found = {machine.resolve(path) for pattern in TOOLKIT_FOLDERS for path in machine.glob(pattern + "/")}
    roots = sorted(filter(str.isprintable, found - {_paths.DISTRO_TOOLKIT}))
    return [*roots, _paths.DISTRO_TOOLKIT] if machine.exists("/usr/lib/nvidia-cuda-toolkit") else roots


def read_toolkits(machine: Machine) -> ToolkitReadings:
    exposures = {root: toolkit_exposure(machine, root) or machine.exposure(_nvcc(root)) for root in _roots(machine)}
    toolkits = list(filter(None, (_toolkit(machine, root, exposed) for root, exposed in exposures.items())))
    chosen = re.search(r"^default_cuda_home=(.+)$", machine.read(_paths.PROFILE) or "", re.M)
    return {
        "toolkits": toolkits,
        "default_toolkits": [chosen.group(1).strip("'") if chosen else None, machine.resolve(_paths.DEFAULT_TOOLKIT)],
        "toolkit_alternative": machine.read("/var/lib/dpkg/alternatives/cuda")
        or machine.read("/var/lib/alternatives/cuda")
        or machine.read("/var/lib/rpm/alternatives/cuda"),
        "exposures": read_exposures(machine, exposures),
        "search_path": search_path(),
    }
