"""Private: raw readings of the CUDA toolkits and of the cuDNN in each."""

import glob
import re
from typing import Any, Dict, List, Optional

from . import _paths
from ._cudnn_manifest import MANIFEST, STORE, damaged_files, header_version
from ._machine import Machine

HEADERS = ("include/cudnn_version.h", "include/cudnn.h", "include/*-linux-gnu/cudnn_version*.h", "include/cudnn_v*.h")
LIBRARIES = ("lib64", "lib", "lib/*-linux-gnu")


def _toolkit(machine: Machine, path: str, nvcc: str) -> Optional[Dict[str, Any]]:
    answer = machine.run([nvcc, "--version"]) if machine.watch(nvcc) else None
    if answer is None or answer.rc != 0:
        return None
    return {
        "path": path,
        "nvcc": nvcc,
        "nvcc_output": answer.stdout,
        "version_json": (machine.json(path + "/version.json") or {}).get("cuda"),
        "uninstaller": bool(machine.glob(glob.escape(path) + "/bin/*uninstall*")),
    }


def _toolkits(machine: Machine) -> List[Dict[str, Any]]:
    roots = sorted({machine.resolve(path) for path in machine.glob("/usr/local/cuda*") + machine.glob("/opt/cuda*")})
    found = [_toolkit(machine, root, root + "/bin/nvcc") for root in roots if root != _paths.DISTRO_TOOLKIT]
    if machine.exists("/usr/lib/nvidia-cuda-toolkit"):
        found.append(_toolkit(machine, _paths.DISTRO_TOOLKIT, _paths.DISTRO_NVCC))
    return [toolkit for toolkit in found if toolkit]


def _cudnn(machine: Machine, root: str) -> Optional[Dict[str, Any]]:
    manifest = machine.json(f"{root}/{MANIFEST}")
    if manifest and manifest.get("version"):
        damaged = damaged_files(machine, root, manifest)
        return {
            "path": root,
            "managed": True,
            "damaged": damaged,
            **{key: manifest.get(key) for key in ("version", "source", "cuda")},
        }
    escaped = glob.escape(root)
    headers = (machine.read(path) or "" for pattern in HEADERS for path in machine.glob(f"{escaped}/{pattern}"))
    libraries = [path for folder in LIBRARIES for path in machine.glob(f"{escaped}/{folder}/libcudnn.so.*")]
    named = (re.sub(r".*\.so\.", "", path) for path in sorted(filter(machine.watch, libraries), key=len, reverse=True))
    version = next(filter(None, map(header_version, headers)), None) or next(named, None)
    if not libraries or not version:
        return None
    managed = machine.exists(f"{root}/{STORE}")
    return {"path": root, "version": version, "managed": managed, "damaged": [MANIFEST] * managed}


def read_libraries(machine: Machine) -> Dict[str, Any]:
    toolkits = _toolkits(machine)
    chosen = re.search(r"^default_cuda_home=(.+)$", machine.read(_paths.PROFILE) or "", re.M)
    roots = [*sorted({_paths.DISTRO_TOOLKIT, *(toolkit["path"] for toolkit in toolkits)}), "/usr"]
    return {
        "toolkits": toolkits,
        "default_toolkits": [chosen.group(1).strip("'") if chosen else None, machine.resolve("/usr/local/cuda")],
        "cudnn": [cudnn for cudnn in (_cudnn(machine, root) for root in roots) if cudnn],
    }
