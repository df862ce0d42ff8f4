"""Private: raw readings of the cuDNN in each toolkit, and of the system's."""

import contextlib
import glob
import re
from typing import List, Mapping, Optional

from .._host import paths as _paths
from .._host.machine import Machine
from .._host.shape import LaterFormat
from .manifest import MANIFEST, STORE, VOID_STORE, damaged_files, header_version, read_manifest
from .observed import CudnnReading

HEADERS = ("include/cudnn_version.h", "include/cudnn.h", "include/*-linux-gnu/cudnn_version*.h", "include/cudnn_v*.h")
LIBRARIES = ("lib64", "lib", "lib/*-linux-gnu")


def _cudnn(machine: Machine, root: str, is_exposed: bool) -> Optional[CudnnReading]:
    """A manifest that another account may have written is not believed."""
    manifest = None
    # The repair that then follows refuses, and says why.
    with contextlib.suppress(LaterFormat):
        manifest = None if is_exposed else read_manifest(machine, root)
    if manifest and manifest["version"]:
        damaged = damaged_files(machine, root, manifest)
        return {
            "path": root,
            "managed": True,
            "damaged": damaged,
            "version": manifest["version"],
            "source": manifest.get("source"),
            "cuda": manifest.get("cuda"),
        }
    escaped = glob.escape(root)
    headers = (machine.read(path) or "" for pattern in HEADERS for path in machine.glob(f"{escaped}/{pattern}"))
    libraries = [path for folder in LIBRARIES for path in machine.glob(f"{escaped}/{folder}/libcudnn.so.*")]
    libraries = [path for path in libraries if re.search(r"\.so(\.\d{1,9})+$", path)]
    named = (re.sub(r".*\.so\.", "", path) for path in sorted(filter(machine.watch, libraries), key=len, reverse=True))
    version = next(filter(None, map(header_version, headers)), None) or next(named, None)
    if not libraries or not version:
        return None
    managed = not is_exposed and machine.exists(f"{root}/{STORE}") and not machine.exists(f"{root}/{VOID_STORE}")
    return {"path": root, "version": version, "managed": managed, "damaged": [MANIFEST] if managed else []}


def read_cudnn(machine: Machine, is_exposed: Mapping[str, bool]) -> List[CudnnReading]:
    """`is_exposed` has each toolkit's root."""
    roots = [*sorted({_paths.DISTRO_TOOLKIT, *is_exposed}), "/usr"]
    return [cudnn for cudnn in (_cudnn(machine, root, is_exposed.get(root, False)) for root in roots) if cudnn]
