"""Private: unpacks a cuDNN archive's headers and libraries into one flat folder, and learns which cuDNN it is."""

import os
import posixpath
import re
import shutil
from typing import Any, Dict, Optional

from ._cudnn_archive import UNREADABLE, Member, cuda_major, members, place_of, refuse_other_processor
from ._cudnn_manifest import header_version
from ._errors import HostError

SPARE_BYTES = 50 << 20


class Unpacked:
    """With no folder to unpack into, it only reads: that is check mode."""

    def __init__(self, src: str, folder: Optional[str]) -> None:
        self.files: Dict[str, Dict[str, Any]] = {}
        self.version: Optional[str] = None
        self.cuda: Optional[int] = None
        self.is_wheel = False
        self._src, self._folder = src, folder
        try:
            for member in members(src):
                self._take(member)
        except UNREADABLE as error:
            raise HostError(
                f"{src} is cut off, or is no .tgz, .tar.xz, .zip or wheel ({error}). Download it again."
            ) from error
        self.cuda = self.cuda or cuda_major(os.path.basename(src))
        self._add_links()
        if not self.version or self._target("lib/libcudnn.so") is None:
            raise HostError(f"{src} lacks cuDNN's headers or libcudnn.so. Use the library archive for Linux.")

    def _take(self, member: Member) -> None:
        self.cuda = self.cuda or cuda_major(member.name.split("/")[0])
        self.is_wheel |= ".dist-info/" in member.name
        place = place_of(member.name)
        target = member.link or member.same_as
        if place and target:
            self.files[place] = {"link": posixpath.basename(target)}
        elif place:
            self.files[place] = {"size": member.size}
            self._unpack(member, place)

    def _unpack(self, member: Member, place: str) -> None:
        content = member.open()
        assert content
        start = content.read(1 << 20)
        if place.startswith("include/"):
            self.version = self.version or header_version(start.decode("utf-8", "replace"))
        if self._folder is None:
            return
        if shutil.disk_usage(self._folder).free < member.size + SPARE_BYTES:
            raise HostError(f"The disk of {self._folder} is too full for {member.name}. Free some space there.")
        path = os.path.join(self._folder, posixpath.basename(place))
        with open(path, "wb") as file:
            file.write(start)
            shutil.copyfileobj(content, file, 1 << 20)
        os.chmod(path, 0o755 if ".so" in place else 0o644)
        refuse_other_processor(self._src, path)

    def _add_links(self) -> None:
        """A wheel has only libcudnn.so.9, and -lcudnn needs libcudnn.so."""
        for place in sorted(self.files, key=len, reverse=True):
            while re.search(r"\.so\.[.0-9]+$", place):
                shorter = re.sub(r"(\.so\.\d+)\..*", r"\1", place) if place.count(".") > 2 else place.rsplit(".", 1)[0]
                self.files.setdefault(shorter, {"link": posixpath.basename(place)})
                place = shorter

    def _target(self, place: str) -> Optional[str]:
        for _hop in self.files:
            entry = self.files.get(place)
            if entry is None or "size" in entry:
                return place if entry else None
            place = posixpath.join(posixpath.dirname(place), entry["link"])
        return None
