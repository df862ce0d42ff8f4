"""Private: puts a cuDNN into a toolkit, and takes it out again.

The archive is unpacked and checked beside the toolkit first. The manifest is marked incomplete while files move,
so a run that was killed is noticed, and the next one finishes it.
"""

import contextlib
import os
import posixpath
import re
from typing import Dict, List, Optional

from .._host.errors import HostError, Result
from .._host.machine import file_digest
from .._host.shape import FORMAT
from .._host.typed import TypedDict
from .manifest import STAGING, ArchiveEntry, Manifest
from .toolkit import DISPLACED, LOCK, Toolkit
from .unpack import Unpacked, refuse_full_disk


class MergeOptions(TypedDict, total=False):
    """A removal needs only the first two."""

    state: str
    dest: str
    src: str
    checksum: Optional[str]
    version: Optional[str]


class MergeResult(Result):
    version: Optional[str]
    diff: Dict[str, str]


def _check_checksum(src: str, checksum: str) -> None:
    typed = re.fullmatch(r"(?:(md5|sha1|sha256|sha512):\s*)?([0-9a-f]{32,128})", checksum.strip().lower())
    if not typed:
        raise HostError(f"checksum is {checksum!r}, but must look like sha256:<hexadecimal digits>.")
    found = file_digest(
        src, typed.group(1) or {32: "md5", 40: "sha1", 128: "sha512"}.get(len(typed.group(2)), "sha256")
    )
    if found != typed.group(2):
        raise HostError(f"{src} has the checksum {found}, and {typed.group(2)} was expected. Download it again.")


def _identity(src: str) -> ArchiveEntry:
    status = os.stat(src)
    return {"name": os.path.basename(src), "size": status.st_size, "mtime_ns": status.st_mtime_ns}


def _is_merged(toolkit: Toolkit, src: str) -> bool:
    """A file that looks untouched is not hashed again."""
    recorded = toolkit.manifest["archive"] if toolkit.manifest and toolkit.is_whole() else None
    if not recorded:
        return False
    return bool(_identity(src).items() <= recorded.items() or recorded["sha256"] == file_digest(src, "sha256"))


def _result(changed: bool, before: Optional[Manifest], after: Optional[Manifest]) -> MergeResult:
    def listing(manifest: Optional[Manifest]) -> str:
        return (
            "".join(f"{line}\n" for line in [f"cuDNN {manifest['version']}", *sorted(manifest["files"])])
            if manifest
            else ""
        )

    return {
        "changed": changed,
        "version": after["version"] if after else None,
        "diff": {"before": listing(before), "after": listing(after)},
    }


def _refuse_unfit_folders(toolkit: Toolkit, manifest: Manifest) -> None:
    """A folder that is a link may lead nowhere, or to another disk."""
    for folder in filter(toolkit.has, toolkit.folders.values()):
        path = toolkit.path(folder)
        if not os.path.isdir(path):
            raise HostError(f"{path} is no folder, or a link that leads to none. Mend the toolkit first.")
        if os.stat(path).st_dev != os.stat(toolkit.root).st_dev:
            entries = (entry for name, entry in manifest["files"].items() if posixpath.dirname(name) == folder)
            refuse_full_disk(path, sum(entry.get("size", 0) for entry in entries))


def _put_in_place(toolkit: Toolkit, manifest: Manifest) -> None:
    old: Manifest = toolkit.manifest or {"files": {}, "displaced": [], "created": []}
    folders = {posixpath.dirname(name) for name in manifest["files"]}
    manifest["displaced"] = sorted({*old["displaced"], *(set(toolkit.cudnn_files()) - set(old["files"]))})
    manifest["created"] = sorted({*old["created"], *(name for name in folders if not toolkit.has(name))})
    toolkit.save({**manifest, "files": {**old["files"], **manifest["files"]}, "complete": False})
    _set_aside(toolkit, manifest["displaced"])
    for name in {*old["files"], *manifest["displaced"]} - set(manifest["files"]):
        toolkit.remove(name)
    for name, entry in manifest["files"].items():
        staged = f"{STAGING}/{posixpath.basename(name)}"
        if "link" in entry:
            toolkit.remove(staged)
            os.symlink(entry["link"], toolkit.path(staged))
        toolkit.move(staged, name)
    toolkit.refresh_loader_cache()
    toolkit.save(manifest)


def _set_aside(toolkit: Toolkit, names: List[str]) -> None:
    for name in names:
        if toolkit.has(name) and not toolkit.has(f"{DISPLACED}/{name}"):
            toolkit.move(name, f"{DISPLACED}/{name}")


def _refuse_other_version(src: str, found: str, expected: Optional[str]) -> None:
    if expected and any(one != other for one, other in zip(found.split("."), expected.strip().split("."))):
        raise HostError(f"{src} is cuDNN {found}, and {expected} was expected. Use another file, or that version.")


def _manifest_for(toolkit: Toolkit, src: str, unpacked: Unpacked, expected: Optional[str]) -> Manifest:
    needed = toolkit.cuda_major()
    if needed and unpacked.cuda and needed != unpacked.cuda:
        raise HostError(
            f"{src} is cuDNN for CUDA {unpacked.cuda}, and {toolkit.root} is CUDA {needed}. Use that build."
        )
    _refuse_other_version(src, str(unpacked.version), expected)
    return {
        "format": FORMAT,
        "complete": True,
        "version": unpacked.version,
        "cuda": str(unpacked.cuda) if unpacked.cuda else None,
        "source": "pypi" if unpacked.is_wheel else "archive",
        "archive": {**_identity(src), "sha256": file_digest(src, "sha256")},
        "files": {toolkit.name_for(place): entry for place, entry in unpacked.files.items()},
    }


def _merge(toolkit: Toolkit, options: MergeOptions, check_mode: bool) -> MergeResult:
    src, checksum, expected = options["src"], options["checksum"], options.get("version")
    before = toolkit.manifest
    merged = _is_merged(toolkit, src)
    if checksum and not (merged and before and checksum.endswith(before["archive"]["sha256"])):
        _check_checksum(src, checksum)
    if merged and before:
        _refuse_other_version(src, str(before["version"]), expected)
        return _result(False, before, before)
    if check_mode:
        return _result(True, before, _manifest_for(toolkit, src, Unpacked(src, None), expected))
    os.mkdir(toolkit.path(STAGING))
    try:
        manifest = _manifest_for(toolkit, src, Unpacked(src, toolkit.path(STAGING)), expected)
        _refuse_unfit_folders(toolkit, manifest)
        _put_in_place(toolkit, manifest)
    finally:
        toolkit.clear_staging()
    return _result(True, before, manifest)


def _remove(toolkit: Toolkit, check_mode: bool) -> MergeResult:
    before = toolkit.manifest
    if before and not check_mode:
        toolkit.save({**before, "complete": False})
        for name in set(before["files"]) - set(before["displaced"]):
            toolkit.remove(name)
        for name in before["displaced"]:
            if toolkit.has(f"{DISPLACED}/{name}"):
                toolkit.move(f"{DISPLACED}/{name}", name)
        for folder in before["created"]:
            with contextlib.suppress(OSError):
                os.rmdir(toolkit.path(folder))
        toolkit.refresh_loader_cache()
        toolkit.void_store()
        toolkit.clear_staging()
    return _result(bool(before), before, None)


def merge_cudnn(options: MergeOptions, check_mode: bool) -> MergeResult:
    is_removal, src = options["state"] == "absent", options.get("src")
    if is_removal and not os.path.exists(options["dest"]):
        return _result(False, None, None)
    toolkit = Toolkit(options["dest"])
    if not is_removal and not os.path.isfile(str(src)):
        raise HostError(f"src is {src}, which is no file on the host. Copy or download the archive there first.")
    toolkit.require_trusted()
    is_done = not toolkit.manifest if is_removal else _is_merged(toolkit, str(src))
    if check_mode or (is_done and not toolkit.has(STAGING) and not toolkit.has(LOCK)):
        return _remove(toolkit, True) if is_removal else _merge(toolkit, options, True)
    with toolkit.locked():
        toolkit.clear_staging()
        return _remove(toolkit, False) if is_removal else _merge(toolkit, options, False)
