"""Private: the record of what cudnn_merge put into a toolkit."""

import re
import stat
import zlib
from typing import Dict, List, Optional, cast

from .._host.machine import Machine, open_regular
from .._host.shape import INSIDE, LaterFormat, Misshapen, read_stored, require_shape
from .._host.typed import TypedDict

STORE = ".gpulab-cudnn"
MANIFEST = STORE + "/manifest.json"
STAGING = STORE + "-new"
# While this is there the store is being made or removed, and claims nothing.
VOID_STORE = STAGING + "/void-store"
SHAPE = {"complete": bool, "version": (str, None), "files": {INSIDE: dict}, "displaced": [INSIDE], "created": [INSIDE]}
WHEN_COMPLETE = {
    "version": str,
    "source": str,
    "cuda": (str, None),
    "archive": {"sha256": str},
    "files": {str: ({"link": str}, {"size": int, "mtime?": int, "crc32?": int})},
}


class FileEntry(TypedDict, total=False):
    """A link has only `link`."""

    link: str
    size: int
    mtime: int
    crc32: int


class ArchiveEntry(TypedDict, total=False):
    name: str
    size: int
    mtime_ns: int
    sha256: str


class Manifest(TypedDict, total=False):
    """Only a complete one is sure to have the last three."""

    format: int
    complete: bool
    version: Optional[str]
    files: Dict[str, FileEntry]
    displaced: List[str]
    created: List[str]
    cuda: Optional[str]
    source: str
    archive: ArchiveEntry


def read_manifest(machine: Machine, root: str) -> Optional[Manifest]:
    """A damaged one counts as lost, and the next merge writes it anew. One of a later release raises LaterFormat."""
    path = f"{root}/{MANIFEST}"
    try:
        manifest = read_stored(machine, path, SHAPE)
        if manifest and manifest["complete"]:
            require_shape(manifest, WHEN_COMPLETE, path)
        return cast(Optional[Manifest], manifest)
    except LaterFormat:
        raise
    except Misshapen:
        return None


def header_version(text: str) -> Optional[str]:
    found = [re.search(rf"#\s*define\s+CUDNN_{name}\s+(\d+)", text) for name in ("MAJOR", "MINOR", "PATCHLEVEL")]
    numbers = [number.group(1) for number in found if number]
    return ".".join(numbers) if len(numbers) == len(found) else None


def _crc32(path: str) -> Optional[int]:
    crc = 0
    try:
        with open_regular(path) as file:
            for block in iter(lambda: file.read(1 << 20), b""):
                crc = zlib.crc32(block, crc)
    except OSError:
        return None
    return crc


def _is_as_recorded(machine: Machine, path: str, entry: FileEntry) -> bool:
    status = machine.watch(path)
    if status is None:
        return False
    if "link" in entry:
        return machine.link(path) == entry["link"]
    if not (stat.S_ISREG(status.st_mode) and status.st_mode & stat.S_IROTH and status.st_size == entry["size"]):
        return False
    return entry.get("mtime") in (None, int(status.st_mtime)) or _crc32(machine.root + path) == entry.get("crc32")


def damaged_files(machine: Machine, root: str, manifest: Manifest) -> List[str]:
    """Only a file whose time has changed is read: a daily run must not hash a gigabyte."""
    if not manifest.get("complete"):
        return [MANIFEST]
    return [name for name, entry in manifest["files"].items() if not _is_as_recorded(machine, f"{root}/{name}", entry)]
