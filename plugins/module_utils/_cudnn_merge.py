"""Private: puts a cuDNN into a toolkit, and takes it out again.

The archive is unpacked and checked beside the toolkit first. The manifest is marked incomplete while files move,
so a run that was killed is noticed, and the next one finishes it.
"""

import contextlib
import fcntl
import hashlib
import json
import os
import posixpath
import re
import shutil
from typing import Any, Dict, Iterator, List, Mapping, Optional

from ._cudnn_archive import place_of
from ._cudnn_manifest import FORMAT, MANIFEST, STORE, damaged_files
from ._cudnn_unpack import Unpacked
from ._errors import HostError
from ._machine import Machine, write_atomically

Manifest = Dict[str, Any]


def file_digest(path: str, algorithm: str) -> str:
    digest = hashlib.new(algorithm)
    with open(path, "rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


def _check_checksum(src: str, checksum: str) -> None:
    typed = re.fullmatch(r"(?:(md5|sha1|sha256|sha512):\s*)?([0-9a-f]{32,128})", checksum.strip().lower())
    if not typed:
        raise HostError(f"checksum is {checksum!r}, but must look like sha256:<hexadecimal digits>.")
    found = file_digest(
        src, typed.group(1) or {32: "md5", 40: "sha1", 128: "sha512"}.get(len(typed.group(2)), "sha256")
    )
    if found != typed.group(2):
        raise HostError(f"{src} has the checksum {found}, and {typed.group(2)} was expected. Download it again.")


class Toolkit:
    def __init__(self, root: str) -> None:
        if not os.path.isdir(root):
            raise HostError(f"dest is {root}, which is no folder. It must be the root of a CUDA toolkit.")
        self.root = root
        self._machine = Machine()
        self._folders = {"include": "include", "lib": "lib" if self._has("lib") and not self._has("lib64") else "lib64"}
        self.manifest: Optional[Manifest] = self._machine.json(self.path(MANIFEST))
        if self.manifest and self.manifest.get("format") != FORMAT:
            raise HostError(
                f"{self.path(MANIFEST)} was written by a later release of gpulab.cuda. Upgrade the collection."
            )

    def path(self, name: str) -> str:
        return os.path.join(self.root, name)

    def _has(self, name: str) -> bool:
        return os.path.lexists(self.path(name))

    def name_for(self, place: str) -> str:
        kind, base = place.split("/")
        return f"{self._folders[kind]}/{base}"

    def cuda_major(self) -> Optional[int]:
        found = re.search(r"#\s*define\s+CUDA_VERSION\s+(\d+)", self._machine.read(self.path("include/cuda.h")) or "")
        return int(found.group(1)) // 1000 if found else None

    def is_whole(self) -> bool:
        return bool(self.manifest and not damaged_files(self._machine, self.root, self.manifest))

    def cudnn_files(self) -> List[str]:
        listed = (
            f"{folder}/{name}"
            for folder in self._folders.values()
            if self._has(folder)
            for name in os.listdir(self.path(folder))
        )
        return sorted(name for name in listed if place_of(name))

    def save(self, manifest: Manifest) -> None:
        write_atomically(self.path(MANIFEST), json.dumps(manifest, indent=1, sort_keys=True) + "\n")
        self.manifest = manifest

    def move(self, source: str, target: str) -> None:
        os.makedirs(os.path.dirname(self.path(target)), exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self.path(target))
        shutil.move(self.path(source), self.path(target))

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        handle = os.open(self.root, os.O_RDONLY)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
            self.manifest = self._machine.json(self.path(MANIFEST))
            yield
        finally:
            os.close(handle)


def _identity(src: str) -> Dict[str, Any]:
    status = os.stat(src)
    return {"name": os.path.basename(src), "size": status.st_size, "mtime_ns": status.st_mtime_ns}


def _is_merged(toolkit: Toolkit, src: str) -> bool:
    """A file that looks untouched is not hashed again."""
    recorded = toolkit.manifest["archive"] if toolkit.manifest and toolkit.is_whole() else None
    if not recorded:
        return False
    return bool(_identity(src).items() <= recorded.items() or recorded["sha256"] == file_digest(src, "sha256"))


def _result(changed: bool, before: Optional[Manifest], after: Optional[Manifest]) -> Dict[str, Any]:
    def listing(manifest: Optional[Manifest]) -> str:
        return (
            "".join(f"{line}\n" for line in [f"cuDNN {manifest['version']}", *sorted(manifest["files"])])
            if manifest
            else ""
        )

    return {
        "changed": changed,
        "version": after and after["version"],
        "diff": {"before": listing(before), "after": listing(after)},
    }


def _put_in_place(toolkit: Toolkit, manifest: Manifest, staging: str, lost_manifest: bool) -> None:
    old = toolkit.manifest or {"files": {}, "displaced": [], "created": []}
    present = toolkit.cudnn_files()
    folders = {posixpath.dirname(name) for name in manifest["files"]}
    foreign = [] if toolkit.manifest or lost_manifest else present
    manifest["displaced"] = old["displaced"] or foreign
    manifest["created"] = sorted(
        {*old["created"], *(name for name in folders if not os.path.lexists(toolkit.path(name)))}
    )
    toolkit.save({**manifest, "files": {**old["files"], **manifest["files"]}, "complete": False})
    _set_aside(toolkit, manifest["displaced"])
    for name in set(present if lost_manifest else old["files"]) - set(manifest["files"]):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(toolkit.path(name))
    for name, entry in manifest["files"].items():
        staged = f"{staging}/{posixpath.basename(name)}"
        if "link" in entry:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(toolkit.path(staged))
            os.symlink(entry["link"], toolkit.path(staged))
        toolkit.move(staged, name)
    toolkit.save(manifest)


def _set_aside(toolkit: Toolkit, names: List[str]) -> None:
    for name in names:
        kept = f"{STORE}/displaced/{name}"
        if os.path.lexists(toolkit.path(name)) and not os.path.lexists(toolkit.path(kept)):
            toolkit.move(name, kept)


def _manifest_for(toolkit: Toolkit, src: str, unpacked: Unpacked) -> Manifest:
    needed = toolkit.cuda_major()
    if needed and unpacked.cuda and needed != unpacked.cuda:
        raise HostError(
            f"{src} is cuDNN for CUDA {unpacked.cuda}, and {toolkit.root} is CUDA {needed}. Use that build."
        )
    return {
        "format": FORMAT,
        "complete": True,
        "version": unpacked.version,
        "cuda": unpacked.cuda and str(unpacked.cuda),
        "source": "pypi" if unpacked.is_wheel else "archive",
        "archive": {**_identity(src), "sha256": file_digest(src, "sha256")},
        "files": {toolkit.name_for(place): entry for place, entry in unpacked.files.items()},
    }


def _merge(toolkit: Toolkit, src: str, checksum: Optional[str], check_mode: bool) -> Dict[str, Any]:
    if not os.path.isfile(src):
        raise HostError(f"src is {src}, which is no file on the host. Copy or download the archive there first.")
    before = toolkit.manifest
    merged = _is_merged(toolkit, src)
    if checksum and not (merged and before and checksum.endswith(before["archive"]["sha256"])):
        _check_checksum(src, checksum)
    if merged:
        return _result(False, before, before)
    if check_mode:
        return _result(True, before, _manifest_for(toolkit, src, Unpacked(src, None)))
    lost_manifest = not before and os.path.isdir(toolkit.path(STORE))
    staging = STORE + "-new"
    shutil.rmtree(toolkit.path(staging), ignore_errors=True)
    os.mkdir(toolkit.path(staging))
    try:
        manifest = _manifest_for(toolkit, src, Unpacked(src, toolkit.path(staging)))
        _put_in_place(toolkit, manifest, staging, lost_manifest)
    finally:
        shutil.rmtree(toolkit.path(staging))
    return _result(True, before, manifest)


def _remove(toolkit: Toolkit, check_mode: bool) -> Dict[str, Any]:
    before = toolkit.manifest
    if before and not check_mode:
        toolkit.save({**before, "complete": False})
        for name in set(before["files"]) - set(before["displaced"]):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(toolkit.path(name))
        for name in before["displaced"]:
            if os.path.lexists(toolkit.path(f"{STORE}/displaced/{name}")):
                toolkit.move(f"{STORE}/displaced/{name}", name)
        for folder in before["created"]:
            with contextlib.suppress(OSError):
                os.rmdir(toolkit.path(folder))
        shutil.rmtree(toolkit.path(STORE))
    return _result(bool(before), before, None)


def merge_cudnn(options: Mapping[str, Any], check_mode: bool) -> Dict[str, Any]:
    if options["state"] == "absent" and not os.path.exists(options["dest"]):
        return _result(False, None, None)
    toolkit = Toolkit(options["dest"])
    with toolkit.locked():
        if options["state"] == "absent":
            return _remove(toolkit, check_mode)
        return _merge(toolkit, options["src"], options["checksum"], check_mode)
