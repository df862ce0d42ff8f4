"""Private: which files in an environment the collection installed and nobody has changed. Only those are deleted."""

import contextlib
import json
import os
import re
import shutil
import stat
from typing import Dict, Iterator, Optional, Set, Tuple

from .._host.machine import write_atomically
from .._host.trees import Entry, opened, sweep, walk
from .packaged import SKELETON, SMALL, checksum, installed_by_record, listings, stored
from .readings import RECORD

INVENTORY = ".gpulab-files.json"
# Marks a staging folder in which nothing but copies and installers' work can be.
SCRATCH = ".gpulab-scratch"
COMPILED = re.compile(r"(.*/|)__pycache__/([^/]+?)\.[^./]+(\.opt-\d)?\.pyc")

Stamp = Tuple[int, int, int]


def _files(folder: int) -> Iterator[Entry]:
    return (entry for entry in walk(folder) if not stat.S_ISDIR(entry.status.st_mode))


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_mode, status.st_size, status.st_mtime_ns


def _fingerprint(entry: Entry) -> Optional[str]:
    if stat.S_ISLNK(entry.status.st_mode):
        return "-> " + os.readlink(entry.name, dir_fd=entry.folder)
    if entry.status.st_size <= SMALL:
        return checksum(entry)
    # Whole seconds, which an image of the host keeps.
    return f"{entry.status.st_size} bytes at {int(entry.status.st_mtime)}"


def _has_own(folder: int, name: str) -> bool:
    """Another account that can write there has no say in what the folder's owner deletes."""
    try:
        return os.lstat(name, dir_fd=folder).st_uid == os.fstat(folder).st_uid
    except OSError:
        return False


def _installed(folder: int) -> Set[str]:
    inventory = stored(folder, INVENTORY, {"files": dict}) if _has_own(folder, INVENTORY) else None
    if not inventory:
        return installed_by_record(folder) if _has_own(folder, RECORD) else set()
    known = inventory["files"]
    return {entry.path for entry in _files(folder) if entry.path in known and known[entry.path] == _fingerprint(entry)}


def _packaged(folder: int) -> Set[str]:
    return {RECORD, *(name for listing in listings(folder) for name in listing.files)}


def mark_as_scratch(path: str) -> None:
    open(f"{path}/{SCRATCH}", "x").close()


def _sweep_compiled(folder: int) -> None:
    """Python writes them beside whatever it imports, and never reads one whose source is gone."""
    left = {entry.path for entry in _files(folder)}
    found = filter(None, map(COMPILED.fullmatch, left))
    sweep(folder, {one.group() for one in found if f"{one.group(1)}{one.group(2)}.py" not in left})


def remove_installed(folder: int, is_staging: bool) -> None:
    """The lists go last, so that a run which is cut short can be repeated."""
    lists = {INVENTORY, RECORD, SCRATCH}
    is_scratch = is_staging and _has_own(folder, SCRATCH)
    ours = {entry.path for entry in _files(folder)} if is_scratch else _installed(folder)
    sweep(folder, ours - lists)
    _sweep_compiled(folder)
    sweep(folder, {INVENTORY, *(ours & lists)})


@contextlib.contextmanager
def taking_inventory(path: str, in_use: bool) -> Iterator[None]:
    """Adds what the block installs. In an environment that is in use, a job may write files of its own meanwhile."""
    with opened(path) as folder:
        ours, before = _installed(folder), {entry.path: _stamp(entry.status) for entry in _files(folder)}
        try:
            yield
        finally:
            packaged = _packaged(folder) if in_use else set()
            files: Dict[str, Optional[str]] = {}
            for entry in _files(folder):
                if before.get(entry.path) == _stamp(entry.status):
                    is_ours = entry.path in ours
                else:
                    is_ours = not in_use or entry.path in packaged or bool(SKELETON.fullmatch(entry.path))
                if is_ours:
                    files[entry.path] = _fingerprint(entry)
            write_atomically(f"{path}/{INVENTORY}", json.dumps({"format": 1, "files": files}) + "\n")


def _save(path: str, aside: str, name: str) -> None:
    source, target = f"{path}/{name}", f"{aside}/{name}"
    os.makedirs(os.path.dirname(target), exist_ok=True)
    # Installers replace files. Only venv writes into those that it finds, and would reach a hard link too.
    if not SKELETON.fullmatch(name):
        with contextlib.suppress(OSError):
            os.link(source, target, follow_symlinks=False)
            return
    shutil.copy2(source, target, follow_symlinks=False)


@contextlib.contextmanager
def rescuing(path: str, aside: str) -> Iterator[None]:
    """Leaves in `aside` the files of others that the block's installers have replaced or removed."""
    with opened(path) as folder:
        ours, packaged = {RECORD, *_installed(folder)}, _packaged(folder)
        at_risk = {
            entry.path: _fingerprint(entry)
            for entry in _files(folder)
            if entry.path not in ours
            and not COMPILED.fullmatch(entry.path)
            and (entry.path in packaged or SKELETON.fullmatch(entry.path) or ".dist-info/" in entry.path)
        }
        for name in at_risk:
            _save(path, aside, name)
        try:
            yield
        finally:
            same = {
                one.path for one in _files(folder) if one.path in at_risk and at_risk[one.path] == _fingerprint(one)
            }
            with opened(aside) as saved:
                sweep(saved, same)
