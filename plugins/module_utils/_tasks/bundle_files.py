"""Private: a bundle's files on a host, each known by its checksum."""

import contextlib
import glob
import os
import shutil
import tempfile
import time
from typing import Dict, Iterator, List, Mapping

from .._host import paths as _paths
from .._host.errors import HostError, Result
from .._host.machine import file_digest, link_or_copy, require_space
from .._host.typed import TypedDict

ABANDONED_SECONDS = 24 * 3600
# A package manager's own, and those that it makes again by itself.
PASSING = ("lock", "pkgcache.bin", "srcpkgcache.bin")


class BundleFile(TypedDict):
    sha256: str
    size: int


class Expected(Result):
    lacking: List[str]  # checksums
    incoming: str  # the folder to send them to


def _names(folder: str) -> Iterator[str]:
    for parent, _folders, names in os.walk(folder):
        yield from (os.path.relpath(os.path.join(parent, name), folder) for name in names)


def list_files(folder: str) -> Dict[str, BundleFile]:
    paths = {name: f"{folder}/{name}" for name in sorted(_names(folder)) if os.path.basename(name) not in PASSING}
    return {
        name: {"sha256": file_digest(path), "size": os.path.getsize(path)}
        for name, path in paths.items()
        if os.path.isfile(path) and not os.path.islink(path)
    }


def private_folder(prefix: str) -> str:
    """It also clears away those that a killed run has left."""
    for old in glob.glob(f"{_paths.CACHE}/{prefix}*"):
        if time.time() - os.path.getmtime(old) > ABANDONED_SECONDS:
            shutil.rmtree(old, ignore_errors=True)
    return tempfile.mkdtemp(prefix=prefix, dir=_paths.CACHE)


def expect_files(files: Mapping[str, BundleFile], sender: int) -> Expected:
    """Drops what does not belong in the host's copy."""
    os.makedirs(_paths.CACHE, exist_ok=True)
    sound = {name for name, file in list_files(_paths.BUNDLE).items() if files.get(name) == file}
    for name in set(_names(_paths.BUNDLE)) - sound:
        os.unlink(f"{_paths.BUNDLE}/{name}")
    for parent, _folders, _files in os.walk(_paths.BUNDLE, topdown=False):
        with contextlib.suppress(OSError):
            os.rmdir(parent)
    lacking = {file["sha256"]: file["size"] for name, file in files.items() if name not in sound}
    require_space(_paths.CACHE, sum(lacking.values()), "the bundle")
    incoming = private_folder("incoming-")
    os.chown(incoming, sender, -1)
    return {"changed": False, "lacking": sorted(lacking), "incoming": incoming}


def receive_files(files: Mapping[str, BundleFile], incoming: str) -> None:
    os.chown(incoming, 0, 0)
    try:
        damaged: List[str] = []
        for checksum in os.listdir(incoming):
            path = f"{incoming}/{checksum}"
            if os.path.islink(path) or file_digest(path) != checksum:
                damaged += [name for name, file in files.items() if file["sha256"] == checksum]
                continue
            os.chown(path, 0, 0)
            os.chmod(path, 0o644)
        if damaged:
            raise HostError(f"The bundle's {damaged[0]} was damaged on its way to the host. Run again.")
        os.makedirs(_paths.BUNDLE, exist_ok=True)
        # A repository's address may hold a token.
        os.makedirs(_paths.BUNDLE + "/packages", 0o700, exist_ok=True)
        for name, file in files.items():
            if not os.path.exists(f"{_paths.BUNDLE}/{name}"):
                link_or_copy(f"{incoming}/{file['sha256']}", f"{_paths.BUNDLE}/{name}")
    finally:
        shutil.rmtree(incoming)
