"""Private: the files that an environment's installers say they placed, and from these an inventory where none is."""

import base64
import csv
import hashlib
import os
import re
import stat
from typing import Dict, Iterator, NamedTuple, Optional, Set, Tuple

from .._host.shape import Document, Misshapen, parse_json
from .._host.trees import Entry, open_file, walk
from .readings import RECORD, RECORD_SHAPE, normalised

SMALL = 1 << 20
MAX_LIST_BYTES = 64 << 20
WHEELS_LIST = re.compile(r"(lib/python[^/]+/site-packages)/([^/-]+)-[^/]+\.dist-info/RECORD")
CONDAS_LIST = re.compile(r"conda-meta/[^/]+\.json")
# These are told where the environment will be, just after its record is written.
RELOCATED = re.compile(r"pyvenv\.cfg|bin/[^/]+")
RELOCATION_NS = 10**9
# What venv, uv and micromamba make, and no package lists.
SKELETON = re.compile(
    r"pyvenv\.cfg|lib64|\.gitignore|CACHEDIR\.TAG|conda-meta/history|lib/python[^/]+/site-packages/_virtualenv\.(py|pth)"
    r"|bin/(python[.\d]*|activate(\.(bat|csh|fish|nu|ps1|xsh)|_this\.py)?|Activate\.ps1|deactivate\.bat|pydoc\.bat)"
    r"|lib/python[^/]+/site-packages/nvidia/cudnn/lib/libcudnn_\w+\.so\.9[.\d]*"
)


class Listing(NamedTuple):
    """`package` is None for conda's. `files` has each one's checksum, or an empty text."""

    package: Optional[str]
    installer: str
    written: int
    files: Dict[str, str]


def content(folder: int, name: str, limit: int = MAX_LIST_BYTES) -> Optional[bytes]:
    try:
        with open_file(folder, name) as file:
            return file.read(limit)
    except OSError:
        return None


def stored(folder: int, name: str, shape: object) -> Optional[Document]:
    try:
        return parse_json(content(folder, name) or b"", shape, name)
    except Misshapen:
        return None


def checksum(entry: Entry) -> Optional[str]:
    """As a wheel's RECORD spells it."""
    data = content(entry.folder, entry.name, SMALL)
    if data is None:
        return None
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def _rows(record: bytes) -> Iterator[Tuple[str, str]]:
    try:
        yield from ((row[0], row[1]) for row in csv.reader(os.fsdecode(record).splitlines()) if len(row) > 1)
    except csv.Error:
        return


def listings(folder: int) -> Iterator[Listing]:
    for entry in walk(folder):
        wheel = WHEELS_LIST.fullmatch(entry.path)
        if wheel:
            rows = _rows(content(entry.folder, entry.name) or b"")
            files = {os.path.normpath(f"{wheel.group(1)}/{name}"): digest for name, digest in rows}
            installer = os.fsdecode(content(entry.folder, "INSTALLER", 64) or b"").strip()
            yield Listing(normalised(wheel.group(2)), installer, entry.status.st_mtime_ns, files)
        elif CONDAS_LIST.fullmatch(entry.path):
            names = (stored(entry.folder, entry.name, {"files": list}) or {"files": []})["files"]
            yield Listing(None, "conda", entry.status.st_mtime_ns, dict.fromkeys([entry.path, *map(str, names)], ""))


def is_as_listed(entry: Entry, listed: str) -> bool:
    """Scripts have been told where the environment is, and large files take too long to read."""
    is_known = listed.startswith("sha256=") and stat.S_ISREG(entry.status.st_mode) and entry.status.st_size <= SMALL
    return not is_known or bool(RELOCATED.fullmatch(entry.path)) or checksum(entry) == listed


def installed_by_record(folder: int) -> Set[str]:
    """Earlier releases took no inventory. They wrote their record last, so whatever is newer is someone else's."""
    record = stored(folder, RECORD, RECORD_SHAPE)
    if not record or record.get("adopted"):
        return set()
    finished = os.lstat(RECORD, dir_fd=folder).st_mtime_ns
    installer = "pip" if record["torch"].get("source") == "wheelhouse" else "uv"
    listed = {RECORD: ""}
    for one in listings(folder):
        is_ours = one.package is None or (one.package in record["packages"] and one.installer == installer)
        if is_ours and one.written <= finished:
            listed.update(one.files)
    return {
        entry.path
        for entry in walk(folder)
        if (entry.path in listed or SKELETON.fullmatch(entry.path))
        and entry.status.st_mtime_ns <= (finished + RELOCATION_NS if RELOCATED.fullmatch(entry.path) else finished)
        and is_as_listed(entry, listed.get(entry.path, ""))
    }
