"""Private: downloads all that a plan needs into one folder on this host, and changes nothing else."""

import os
import shutil
import tempfile
from typing import Dict, Optional

from .._download.files import download
from .._download.route import GATHERING
from .._environments.bundle import gather_environment, gather_wheel
from .._host import paths as _paths
from .._host.errors import HostError, Result
from .._host.machine import Machine
from .._host.overlay import in_sandbox
from .._host.system import read_os
from .._host.typed import TypedDict
from .._packages.bundle import gather_packages
from .bundle_files import BundleFile, list_files, private_folder
from .shapes import Downloads
from .transaction import apply_transaction


class SystemKind(TypedDict):
    id: Optional[str]
    version: Optional[str]
    arch: str


class Gathered(Result):
    folder: str
    files: Dict[str, BundleFile]


def _require_alike(system: SystemKind) -> None:
    own = {**read_os(Machine()), "arch": os.uname().machine}
    if any(own[key] != value for key, value in system.items()):
        found, needed = ("{id} {version} on {arch}".format(**one) for one in (own, system))
        raise HostError(
            f"The gatherer has {found}, and the bundle is for {needed}. Set gpu_bundle_gatherer to the like."
        )


def _gather_libraries(needs: Downloads) -> None:
    if needs["tools"]:
        apply_transaction(Machine(), {"packages": needs["tools"]})
    for wheel in needs["wheels"]:
        gather_wheel(wheel)
    for goal in needs["environments"]:
        gather_environment(goal)


def _gather(needs: Downloads, folder: str, scratch: str) -> None:
    os.environ.update({GATHERING: folder, "TMPDIR": scratch})
    tempfile.tempdir = scratch
    for file in needs["files"]:
        os.unlink(download(file["urls"], file["checksum"], scratch))
    # Also the keys that this host already has.
    for repository in (one for options in needs["transactions"] for one in options.get("repositories", ())):
        os.unlink(download([repository["key_url"]], None, scratch))
    if needs["transactions"]:
        gather_packages(needs["transactions"], lambda: _gather_libraries(needs))
    else:
        _gather_libraries(needs)


def gather(needs: Downloads, system: SystemKind, reader: int) -> Gathered:
    """`reader` is the user who will fetch the files."""
    _require_alike(system)
    os.makedirs(_paths.CACHE, exist_ok=True)
    folder = private_folder("gathered-")
    try:
        with tempfile.TemporaryDirectory(dir=_paths.CACHE) as scratch:
            in_sandbox(lambda: _gather(needs, folder, scratch))
        files = list_files(folder)
    except BaseException:
        shutil.rmtree(folder)
        raise
    for parent, _folders, names in os.walk(folder, topdown=False):
        for path in [*(os.path.join(parent, name) for name in names), parent]:
            os.chown(path, reader, -1, follow_symlinks=False)
    return {"changed": False, "folder": folder, "files": files}
