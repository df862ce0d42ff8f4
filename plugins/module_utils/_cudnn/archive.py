"""Private: reads a cuDNN archive of any era, or a wheel, in one pass, and yields its headers and libraries."""

import contextlib
import functools
import lzma
import os
import posixpath
import re
import stat
import tarfile
import zipfile
import zlib
from typing import IO, Any, Callable, Dict, Generator, Iterator, NamedTuple, Optional

from .._host.errors import HostError
from .._host.machine import open_regular
from .limits import BLOCK, Decompressed, Metered, OverBudgetError
from .manifest import header_version
from .names import cuda_in_name, version_in_name

MAX_BYTES = 20 * 10**9
MAX_ENTRIES = 10000
LIBRARY_NAME = r"libcudnn\w{0,99}\.(a|so(\.\d{1,9}){0,4})"
# For all names and attributes together. 10,000 entries with extended headers take 15 MB.
MAX_HEADER_BYTES = 16 << 20
MAX_ZIP_DIRECTORY_BYTES = 3 << 20
# The last three are how tarfile and zipfile meet garbled numbers, endless headers, passwords and unknown methods.
UNREADABLE = (
    *(tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError),
    *(ValueError, RuntimeError, IndexError),
)


class Member(NamedTuple):
    """`link` is a symbolic link's target; `same_as` is a hard link's."""

    name: str
    size: int
    open: Callable[[], Optional[IO[bytes]]]
    link: Optional[str] = None
    same_as: Optional[str] = None


def _tar_members(file: IO[bytes]) -> Iterator[Member]:
    content: Any = Metered(Decompressed(file))
    content.budget = MAX_HEADER_BYTES
    with tarfile.open(fileobj=content, mode="r:") as archive:
        for entry in archive:
            budget, content.budget = content.budget, None
            # A sparse entry can take more room in the archive than its size says.
            if entry.size < 0 or archive.offset > MAX_BYTES + MAX_HEADER_BYTES:
                raise OverBudgetError
            link, same_as = (entry.linkname if is_kind else None for is_kind in (entry.issym(), entry.islnk()))
            name = entry.name if entry.isfile() or link or same_as else entry.name + "/"
            yield Member(name, entry.size, functools.partial(archive.extractfile, entry), link, same_as)
            content.budget = budget
        # tarfile takes a cut between two entries for the end, which a whole archive marks with blocks of zeros.
        if not content.read(tarfile.BLOCKSIZE):
            raise EOFError("the end marker is missing")
        while content.read(1 << 16):
            pass


def _open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    content: Any = Metered(file)
    content.budget = MAX_ZIP_DIRECTORY_BYTES
    archive = zipfile.ZipFile(content)
    content.budget = None
    return archive


def _zip_members(file: IO[bytes]) -> Iterator[Member]:
    with _open_zip(file) as archive:
        # A wheel's own name comes first, as the top folder of a tar file does.
        for entry in sorted(archive.infolist(), key=lambda entry: ".dist-info/" not in entry.filename):
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("its compression is unusual")
            is_link = stat.S_ISLNK(entry.external_attr >> 16) and entry.file_size < 4096
            link = archive.read(entry).decode("utf-8", "replace") if is_link else None
            yield Member(
                entry.filename.replace("\\", "/"), entry.file_size, functools.partial(archive.open, entry), link
            )


def _all_members(path: str) -> Iterator[Member]:
    with open_regular(path) as file:
        start = file.read(512)
        file.seek(0)
        if re.search(rb"<(!doctype|html)", start, re.I):
            raise HostError(f"{path} is a web page, probably NVIDIA's login page. Download the archive in a browser.")
        if start.startswith((b"!<arch>", b"\xed\xab\xee\xdb")):
            raise HostError(f"{path} is a package, not an archive. Give it as cudnn_archive, named .deb or .rpm.")
        yield from _zip_members(file) if start.startswith(b"PK") else _tar_members(file)


def place_of(name: str) -> Optional[str]:
    """Where an entry goes: `include/NAME` or `lib/NAME`. Only its last part is used, so none can leave the toolkit."""
    folder, base = posixpath.split(name)
    if posixpath.basename(folder) == "include" and re.fullmatch(r"cudnn[\w.]{0,99}\.h", base, re.A):
        return "include/" + base
    if posixpath.basename(folder) in ("lib", "lib64") and re.fullmatch(LIBRARY_NAME, base, re.A):
        return "lib/" + base
    return None


def _leaves_the_archive(member: Member) -> bool:
    if member.link and place_of(member.name):
        return not re.fullmatch(r"(\./)?(lib)?cudnn[\w.]*", member.link)
    target = posixpath.join(posixpath.dirname(member.name), member.link) if member.link else member.same_as
    return bool(target and posixpath.normpath(target).split("/")[0] in ("", ".."))


def _refuse_unsafe(path: str, member: Member) -> None:
    if member.name.startswith("/") or ".." in member.name.split("/") or _leaves_the_archive(member):
        raise HostError(
            f"{path} has an entry that leaves its folder, {member.name[:200]!r}, so it is no genuine cuDNN archive."
        )


def refuse_other_system(path: str, member: Member) -> None:
    if re.search(r"cudnn[\w.]*\.dylib$", member.name[-200:]):
        raise HostError(f"{path} is cuDNN for macOS, and this host needs the archive for Linux.")
    if re.search(r"cudnn\w*\.dll$|^cudnn-windows-", member.name[-200:], re.I):
        raise HostError(f"{path} is cuDNN for Windows, and this host needs the archive for Linux.")


def members(path: str) -> Generator[Member, None, None]:
    total = 0
    try:
        for count, member in enumerate(_all_members(path), 1):
            total += member.size
            if count > MAX_ENTRIES or total > MAX_BYTES:
                raise OverBudgetError
            _refuse_unsafe(path, member)
            yield member
    except OverBudgetError:
        message = f"{path} unpacks to more than 20 GB or 10,000 entries, which no cuDNN archive does."
        raise HostError(message) from None


def unreadable(path: str, error: Exception) -> HostError:
    return HostError(f"{path} is cut off, or is no .tgz, .tar.xz, .zip or wheel ({error}). Download it again.")


def _version_of(member: Member) -> Optional[str]:
    is_header = (place_of(member.name) or "").startswith("include/") and not (member.link or member.same_as)
    content = member.open() if is_header else None
    return (
        version_in_name(member.name[-300:])
        or (content and header_version(content.read(BLOCK).decode("latin-1")))
        or None
    )


def identify(path: str) -> Dict[str, Optional[str]]:
    """Its version and CUDA, read only as far as the first entry that tells the version."""
    try:
        with contextlib.closing(members(path)) as entries:
            for member in entries:
                version = _version_of(member)
                if version:
                    cuda = cuda_in_name(member.name) or cuda_in_name(os.path.basename(path))
                    return {"version": version, "cuda": cuda}
    except UNREADABLE as error:
        raise unreadable(path, error) from error
    raise HostError(f"{path} lacks cuDNN's headers or libcudnn.so. Use the library archive for Linux.")


def refuse_other_processor(path: str, start: bytes) -> None:
    machines = {b"\x3e\x00": "x86_64", b"\xb7\x00": "aarch64", b"\x15\x00": "ppc64le"}
    built_for = machines.get(start[18:20]) if start.startswith(b"\x7fELF") else None
    if built_for not in (None, os.uname().machine):
        raise HostError(f"{path} is cuDNN for {built_for}, and this host needs the archive for {os.uname().machine}.")
