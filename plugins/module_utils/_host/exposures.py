"""Private: raw readings of where another account can write what root would run or load."""

import os
import re
import site
from typing import Dict, List, Optional

from . import paths as _paths
from .machine import Machine
from .observed import ExposureReading
from .process import DISTRO_PATH, SYSTEM_PATH, folder_exposure
from .trust import Exposure, exposure_within

TOOLKIT_FOLDERS = ("/usr/local/cuda*", "/opt/cuda*")
# Not its samples, which people are meant to build in place, nor what they keep beside these.
TOOLKIT_PARTS = ("bin", "include", "lib", "lib64", "nvvm", "extras", "share", "src", _paths.HOST_COMPILER)
DISTRO_LIBRARIES = re.compile(r"(/usr)?/lib(32|x32|64)?(/|$)")


def toolkit_exposure(machine: Machine, root: str) -> Optional[Exposure]:
    within = (machine.exposure_within(f"{root}/{part}") for part in TOOLKIT_PARTS)
    return machine.exposure(root) or next(filter(None, within), None)


def python_exposure(machine: Machine, program: str) -> Optional[Exposure]:
    folder, name = os.path.split(machine.resolve(program))
    library = f"{os.path.dirname(folder)}/lib/{name}"
    return machine.exposure(program) or exposure_within(library, machine.root, 0 if folder in DISTRO_PATH else 2)


def loader_folders(machine: Machine) -> List[str]:
    texts = (machine.read(path) or "" for path in ["/etc/ld.so.conf", *machine.glob("/etc/ld.so.conf.d/*.conf")])
    return sorted({folder for text in texts for folder in re.findall(r"(?m)^\s*(/[^#\n]*?)\s*(?:#.*)?$", text)})


def loader_exposures(machine: Machine) -> Dict[str, Exposure]:
    """ldconfig would offer the libraries in these folders to all of root's programs."""
    return _exposed(
        {
            folder: exposure_within(folder, machine.root, 0 if DISTRO_LIBRARIES.match(folder) else 1)
            for folder in loader_folders(machine)
            if machine.exists(folder)
        }
    )


def module_exposures(machine: Machine) -> Dict[str, Exposure]:
    """Of the Python that runs this."""
    return _exposed({folder: exposure_within(folder, machine.root, 1) for folder in site.getsitepackages()})


def driver_source_exposures(machine: Machine) -> Dict[str, Exposure]:
    """DKMS runs their scripts and makefiles, also to remove a module."""
    depths = {"/usr/src/nvidia*": 8, "/usr/src/linux-headers-*": 1, "/var/lib/dkms/nvidia*": 2, "/etc/dkms": 2}
    return _exposed(
        {
            folder: exposure_within(folder, machine.root, depth)
            for pattern, depth in depths.items()
            for folder in machine.glob(pattern)
            if os.path.isdir(machine.root + folder)
        }
    )


def _exposed(found: Dict[str, Optional[Exposure]]) -> Dict[str, Exposure]:
    return {place: exposed for place, exposed in found.items() if exposed}


def search_path() -> List[str]:
    folders = f"{os.environ.get('PATH', '')}{os.pathsep}{SYSTEM_PATH}".split(os.pathsep)
    return list(filter(os.path.isabs, dict.fromkeys(folders)))


def _printable(text: str) -> str:
    """Users choose these names."""
    return text if text.isprintable() else ascii(text)[1:-1]


def read_exposures(machine: Machine, toolkits: Dict[str, Optional[Exposure]]) -> List[ExposureReading]:
    """`toolkits` has been judged already, by root folder."""
    places = {
        path: toolkits.get(machine.resolve(path)) or machine.exposure(path)
        for path in ["/usr/local", *machine.glob("/usr/local/cuda-*")]
    }
    kinds = {
        "toolkit": _exposed({**places, **toolkits}),
        "programs": _exposed({folder: folder_exposure(folder, machine.root) for folder in search_path()}),
        "libraries": loader_exposures(machine),
        "modules": module_exposures(machine),
        "driver_sources": driver_source_exposures(machine),
    }
    return [
        {"kind": kind, "place": _printable(place), "path": _printable(exposed.path), "writer": exposed.writer}
        for kind, found in kinds.items()
        for place, exposed in found.items()
    ]
