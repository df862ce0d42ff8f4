"""Private: unpacks a cuDNN archive's headers and libraries into one flat folder, and learns which cuDNN it is."""

import itertools
import os
import posixpath
import pwd
import re
import shutil
import sys
import zlib
from typing import IO, Dict, Optional, cast

from .._host.errors import HostError
from .._host.process import run_program
from .archive import UNREADABLE, Member, members, place_of, refuse_other_processor, refuse_other_system, unreadable
from .manifest import FileEntry, header_version
from .names import cuda_major

SPARE_BYTES = 50 << 20
MAX_LINK_HOPS = 8

# cuDNN 8 has no RPATH, so the part that knows the answer is opened directly.
ASK_FOR_CUDA = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).cudnnGetCudartVersion() // 1000)"


def refuse_full_disk(folder: str, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < size + SPARE_BYTES:
        raise HostError(
            f"The disk of {folder} has {free >> 20} MB free, and cuDNN needs at least "
            f"{(size + SPARE_BYTES) >> 20} MB more there. Free some space."
        )


class Unpacked:
    """With no folder to unpack into, it only reads: that is check mode."""

    def __init__(self, src: str, folder: Optional[str]) -> None:
        self.files: Dict[str, FileEntry] = {}
        self.version: Optional[str] = None
        self.cuda: Optional[int] = None
        self.is_wheel = False
        self._src, self._folder = src, folder
        try:
            for member in members(src):
                self._take(member)
        except UNREADABLE as error:
            raise unreadable(src, error) from error
        self._add_links()
        if not self.version or self._target("lib/libcudnn.so") is None:
            raise HostError(f"{src} lacks cuDNN's headers or libcudnn.so. Use the library archive for Linux.")
        for place in self.files:
            if self._target(place) is None:
                raise HostError(f"{src} has a link that leads to no file, {place}, so it is no whole cuDNN archive.")
        self.cuda = self.cuda or self._cuda_of_library() or cuda_major(os.path.basename(src))

    def _cuda_of_library(self) -> Optional[int]:
        """Up to 8.3.0 only the download's name tells the CUDA, and people rename files. The library knows."""
        library = self._target("lib/libcudnn_ops_infer.so") or self._target("lib/libcudnn.so")
        if not (self._folder and library):
            return None
        arguments = ["-I", "-c", ASK_FOR_CUDA, os.path.join(self._folder, posixpath.basename(library))]
        nobody = None if os.geteuid() else pwd.struct_passwd(("nobody", "", 65534, 65534, "", "/", ""))
        # Ansible's own Python may be in a folder that only root can enter.
        answers = (
            run_program([python, *arguments], 60, None, nobody) for python in (sys.executable, "/usr/bin/python3")
        )
        return next((int(answer.stdout) for answer in answers if answer.stdout.strip().isdigit()), None)

    def _take(self, member: Member) -> None:
        refuse_other_system(self._src, member)
        self.cuda = self.cuda or cuda_major(member.name[:300])
        self.is_wheel |= ".dist-info/" in member.name
        place = place_of(member.name)
        target = member.link or member.same_as
        if place and target:
            self.files[place] = {"link": posixpath.basename(target)}
        elif place:
            self.files[place] = {"size": member.size}
            self._unpack(member, place)

    def _unpack(self, member: Member, place: str) -> None:
        content = cast(IO[bytes], member.open())
        start = content.read(1 << 20)
        if place.startswith("include/"):
            self.version = self.version or header_version(start.decode("utf-8", "replace"))
        refuse_other_processor(self._src, start)
        if self._folder is None:
            return
        refuse_full_disk(self._folder, member.size)
        path = os.path.join(self._folder, posixpath.basename(place))
        crc = 0
        with open(path, "wb") as file:
            for block in itertools.chain([start], iter(lambda: content.read(1 << 20), b"")):
                crc = zlib.crc32(block, crc)
                file.write(block)
        os.chmod(path, 0o755 if ".so" in place else 0o644)
        # Any later write then shows as another time.
        mtime = int(os.path.getmtime(self._src)) - 1
        os.utime(path, (mtime, mtime))
        self.files[place].update({"crc32": crc, "mtime": mtime})

    def _add_links(self) -> None:
        """A wheel has only libcudnn.so.9, and -lcudnn needs libcudnn.so."""
        for place in sorted(self.files, key=len, reverse=True):
            while re.search(r"\.so\.[.0-9]+$", place):
                shorter = re.sub(r"(\.so\.\d+)\..*", r"\1", place) if place.count(".") > 2 else place.rsplit(".", 1)[0]
                self.files.setdefault(shorter, {"link": posixpath.basename(place)})
                place = shorter

    def _target(self, place: str) -> Optional[str]:
        for _hop in range(MAX_LINK_HOPS):
            entry = self.files.get(place)
            if entry is None or "size" in entry:
                return place if entry else None
            place = posixpath.join(posixpath.dirname(place), entry["link"])
        return None
