"""Private: reads a cuDNN archive of any era, or a wheel, in one pass, and yields its headers and libraries."""

import functools
import lzma
import os
import posixpath
import re
import stat
import tarfile
import zipfile
import zlib
from typing import IO, Callable, Iterator, NamedTuple, Optional

from ._errors import HostError

MAX_BYTES = 20 * 10**9
MAX_ENTRIES = 10000
UNREADABLE = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError)


class Member(NamedTuple):
    """`link` is a symbolic link's target; `same_as` is a hard link's."""

    name: str
    size: int
    open: Callable[[], Optional[IO[bytes]]]
    link: Optional[str] = None
    same_as: Optional[str] = None


def _tar_members(path: str) -> Iterator[Member]:
    with tarfile.open(path, "r:*") as archive:
        for entry in archive:
            link, same_as = (entry.linkname if is_kind else None for is_kind in (entry.issym(), entry.islnk()))
            name = entry.name if entry.isfile() or link or same_as else entry.name + "/"
            yield Member(name, entry.size, functools.partial(archive.extractfile, entry), link, same_as)
        # tarfile takes a cut between two entries for the end, which a whole archive marks with blocks of zeros.
        assert archive.fileobj
        if not archive.fileobj.read(tarfile.BLOCKSIZE):
            raise EOFError("the end marker is missing")
        while archive.fileobj.read(1 << 20):
            pass


def _zip_members(path: str) -> Iterator[Member]:
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            is_link = stat.S_ISLNK(entry.external_attr >> 16) and entry.file_size < 4096
            link = archive.read(entry).decode("utf-8", "replace") if is_link else None
            yield Member(
                entry.filename.replace("\\", "/"), entry.file_size, functools.partial(archive.open, entry), link
            )


def _all_members(path: str) -> Iterator[Member]:
    with open(path, "rb") as file:
        start = file.read(512)
    if re.search(rb"<(!doctype|html)", start, re.I):
        raise HostError(f"{path} is a web page, probably NVIDIA's login page. Download the archive in a browser.")
    return _zip_members(path) if start.startswith(b"PK") else _tar_members(path)


def place_of(name: str) -> Optional[str]:
    """Where an entry goes: `include/NAME` or `lib/NAME`. Only its last part is used, so none can leave the toolkit."""
    folder, base = posixpath.split(name)
    if posixpath.basename(folder) == "include" and re.fullmatch(r"cudnn[\w.]*\.h", base):
        return "include/" + base
    if posixpath.basename(folder) in ("lib", "lib64") and re.fullmatch(r"libcudnn\w*\.(a|so[.0-9]*)", base):
        return "lib/" + base
    return None


def _refuse_unsafe(path: str, member: Member) -> None:
    escapes = member.name.startswith("/") or ".." in member.name.split("/")
    if escapes or (member.link and place_of(member.name) and not re.fullmatch(r"(\./)?(lib)?cudnn[\w.]*", member.link)):
        raise HostError(
            f"{path} has an entry that leaves its folder, {member.name!r}, so it is no genuine cuDNN archive."
        )
    if re.search(r"cudnn\w*\.dll$", member.name, re.I):
        raise HostError(f"{path} is cuDNN for Windows, and this host needs the archive for Linux.")


def members(path: str) -> Iterator[Member]:
    total = 0
    for count, member in enumerate(_all_members(path), 1):
        total += member.size
        if count > MAX_ENTRIES or total > MAX_BYTES:
            raise HostError(f"{path} unpacks to more than 20 GB or 10,000 entries, which no cuDNN archive does.")
        _refuse_unsafe(path, member)
        yield member


def cuda_major(name: str) -> Optional[int]:
    """From a name such as cudnn-11.0-linux-…, …_cuda12-archive or nvidia_cudnn_cu12-…."""
    found = re.search(r"cudnn-(\d+)\.\d+-linux|_cuda(\d+)[.\d]*-archive|cudnn_cu(\d+)-", name)
    return int(next(filter(None, found.groups()))) if found else None


def refuse_other_processor(path: str, library: str) -> None:
    machines = {b"\x3e\x00": "x86_64", b"\xb7\x00": "aarch64", b"\x15\x00": "ppc64le"}
    with open(library, "rb") as file:
        start = file.read(20)
    built_for = machines.get(start[18:20]) if start.startswith(b"\x7fELF") else None
    if built_for not in (None, os.uname().machine):
        raise HostError(f"{path} is cuDNN for {built_for}, and this host needs the archive for {os.uname().machine}.")
