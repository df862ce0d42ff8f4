"""Private: raw readings of the CUDA toolkits and of the cuDNN in each."""

import glob
import re
from typing import Any, Dict, List, Optional

from . import _paths
from ._machine import Machine
from ._read_cudnn import read_cudnn


def _host_compiler(machine: Machine, root: str) -> Optional[str]:
    """The gcc that this toolkit's nvcc has been told to take."""
    is_told = _paths.HOST_COMPILER_LINE in (machine.read(root + "/bin/nvcc.profile") or "").splitlines()
    links = [f"{root}/{_paths.HOST_COMPILER}/{name}" for name in ("gcc", "g++")]
    return machine.link(links[0]) if is_told and all(map(machine.watch, links)) else None


def _toolkit(machine: Machine, path: str, nvcc: str) -> Optional[Dict[str, Any]]:
    answer = machine.run([nvcc, "--version"]) if machine.watch(nvcc) else None
    runtime = None if answer else next(iter(machine.glob(glob.escape(path) + "/lib64/libcudart.so.*")), None)
    if (not runtime and (answer is None or answer.rc != 0)) or machine.exists(f"{path}/{_paths.UNFINISHED}"):
        return None
    return {
        "path": path,
        "nvcc": nvcc if answer else None,
        "nvcc_output": answer.stdout if answer else "",
        "runtime": runtime,
        "host_compiler": _host_compiler(machine, path),
        "version_json": (machine.json(path + "/version.json") or {}).get("cuda"),
        "uninstaller": bool(machine.glob(glob.escape(path) + "/bin/*uninstall*")),
    }


def _toolkits(machine: Machine) -> List[Dict[str, Any]]:
    roots = sorted({machine.resolve(path) for path in machine.glob("/usr/local/cuda*") + machine.glob("/opt/cuda*")})
    found = [_toolkit(machine, root, root + "/bin/nvcc") for root in roots if root != _paths.DISTRO_TOOLKIT]
    if machine.exists("/usr/lib/nvidia-cuda-toolkit"):
        found.append(_toolkit(machine, _paths.DISTRO_TOOLKIT, _paths.DISTRO_NVCC))
    return [toolkit for toolkit in found if toolkit]


def read_libraries(machine: Machine) -> Dict[str, Any]:
    toolkits = _toolkits(machine)
    chosen = re.search(r"^default_cuda_home=(.+)$", machine.read(_paths.PROFILE) or "", re.M)
    return {
        "toolkits": toolkits,
        "default_toolkits": [chosen.group(1).strip("'") if chosen else None, machine.resolve(_paths.DEFAULT_TOOLKIT)],
        "toolkit_alternative": machine.read("/var/lib/dpkg/alternatives/cuda")
        or machine.read("/var/lib/alternatives/cuda")
        or machine.read("/var/lib/rpm/alternatives/cuda"),
        "cudnn": read_cudnn(machine, [toolkit["path"] for toolkit in toolkits]),
    }
