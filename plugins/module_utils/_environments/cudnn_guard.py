"""Private: keeps torch's own cuDNN 9 from taking parts of the system's.

cuDNN opens each part by name, first with its whole version and last as `.so.9`. Wheels have only that last name, which
another cuDNN on LD_LIBRARY_PATH wins. And 9.20 asks for a part that its wheel lacks, which any other cuDNN supplies.
"""

import glob
import os
import re
from typing import List, Set

from .._host.machine import Machine, open_regular
from .readings import distributions, version_of

OPENERS = ("libcudnn.so.9", "libcudnn_graph.so.9")


def _parts_asked_for(folder: str) -> Set[str]:
    names: Set[str] = set()
    for opener in filter(os.path.isfile, (os.path.join(folder, name) for name in OPENERS)):
        with open_regular(opener) as file:
            names.update(name.decode() for name in re.findall(rb"libcudnn_\w+\.so", file.read()))
    return names


def remove_guards(site: str) -> None:
    for path in glob.glob(glob.escape(site) + "/nvidia/cudnn/lib/libcudnn_*.so.9*"):
        if os.path.islink(path) or not os.path.getsize(path):
            os.unlink(path)


def add_guards(path: str) -> List[str]:
    """Returns the files, relative to the environment."""
    infos = [info for name, info in distributions(Machine(), path).items() if name.startswith("nvidia-cudnn-cu")]
    if len(infos) != 1 or not version_of(infos[0]).startswith("9."):
        return []
    site, version = os.path.dirname(infos[0]), ".".join(version_of(infos[0]).split(".")[:3])
    remove_guards(site)
    guards = []
    for part in sorted(_parts_asked_for(site + "/nvidia/cudnn/lib")):
        stem = f"{site}/nvidia/cudnn/lib/{part}"
        if os.path.exists(stem + ".9"):
            os.symlink(part + ".9", f"{stem}.{version}")
            guards.append(f"{stem}.{version}")
        else:
            # The loader gives up at an empty file, as if the host had no such part.
            open(stem + ".9", "x").close()
            guards.append(stem + ".9")
    return [os.path.relpath(guard, os.path.realpath(path)) for guard in guards]
