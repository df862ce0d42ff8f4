"""Private: raw readings of the stack's libraries and programs where they are used, whoever installed them."""

import glob
import os
from typing import Iterable, List, Optional

from .._cudnn.manifest import MANIFEST
from .._host import paths as _paths
from .._host.binaries import corrupt_binaries
from .._host.machine import Machine
from .observed import Binaries

SYSTEM_FOLDERS = ("/usr/lib/*-linux-gnu", "/usr/lib64", "/usr/lib")
# WSL and Jetson have folders of their own.
DRIVER_FOLDERS = (*SYSTEM_FOLDERS, "/usr/lib/wsl/lib", "/usr/lib/*-linux-gnu/tegra", "/usr/lib/*-linux-gnu/nvidia")
DRIVER_LIBRARIES = ("libcuda.so.1", "libnvidia-ml.so.1", "libnvidia-ptxjitcompiler.so.1", "libnvidia-nvvm.so.4")
NVIDIA_SMI = ("/usr/bin/nvidia-smi", "/usr/lib/wsl/lib/nvidia-smi")
TOOLKITS = ("/usr/local/cuda*", "/opt/cuda*")
IN_A_TOOLKIT = ("bin/*", "nvvm/bin/*", "nvvm/lib64/*.so.*", "lib64/*.so.*")
IN_AN_ENVIRONMENT = ("lib/python3*/site-packages/torch/lib/*.so*", "lib/python3*/site-packages/nvidia/*/lib/*.so.*")
CUDNN_HEADERS = ("include/cudnn.h", "include/*-linux-gnu/cudnn.h")


def _found(machine: Machine, folders: Iterable[str], names: Iterable[str]) -> List[str]:
    return [path for folder in folders for name in names for path in machine.glob(f"{folder}/{name}")]


def _corrupt(machine: Machine, paths: Iterable[str]) -> List[str]:
    return corrupt_binaries(machine, sorted(set(map(machine.resolve, paths))))


def read_binaries(
    machine: Machine, toolkit_roots: List[str], cudnn_roots: List[str], torch_path: Optional[str], smi_answers: bool
) -> Binaries:
    libraries = [path for path in _found(machine, DRIVER_FOLDERS, DRIVER_LIBRARIES) if machine.exists(path)]
    roots = sorted({machine.resolve(root) for pattern in TOOLKITS for root in machine.glob(pattern)})
    # The nvcc of a toolkit in the facts is judged by running it.
    in_toolkits = set(_found(machine, map(glob.escape, roots), IN_A_TOOLKIT))
    in_toolkits -= {root + "/bin/nvcc" for root in toolkit_roots}
    # One that cudnn_merge installed is held to its manifest instead.
    own_cudnn = [glob.escape(root) + "/lib64" for root in roots if not machine.exists(f"{root}/{MANIFEST}")]
    in_torch = _found(machine, [glob.escape(torch_path)], IN_AN_ENVIRONMENT) if torch_path else []
    return {
        "driver_libraries": sorted(set(map(os.path.basename, libraries))),
        "nvcc_roots": [root for root in roots if machine.exists(root + "/bin/nvcc")],
        "unfinished_roots": [root for root in roots if machine.exists(f"{root}/{_paths.UNFINISHED}")],
        "cudnn_with_headers": [root for root in cudnn_roots if _found(machine, [glob.escape(root)], CUDNN_HEADERS)],
        "corrupt": {
            "driver": _corrupt(machine, libraries if smi_answers else [*libraries, *NVIDIA_SMI]),
            "toolkit": _corrupt(machine, (path for path in in_toolkits if "/libcudnn" not in path)),
            "cudnn": _corrupt(machine, _found(machine, [*own_cudnn, *SYSTEM_FOLDERS], ["libcudnn*.so.*"])),
            "torch": _corrupt(machine, in_torch),
        },
    }
