"""Private: readers that keep an archive from claiming memory or time, which tarfile and zipfile would grant it."""

import bz2
import gzip
import io
import lzma
from typing import IO, Any, Optional

BLOCK = 1 << 20
# xz -9 needs 65 MiB.
XZ_MEMORY = 80 << 20


class OverBudgetError(Exception):
    pass


class Metered:
    """While it has a `budget`, refuses to read more than that: an archive's headers are read into memory whole."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self.budget: Optional[int] = None

    def read(self, size: int = -1) -> bytes:
        if self.budget is not None and size > self.budget:
            raise OverBudgetError
        data: bytes = self._file.read(size)
        if self.budget is not None:
            self.budget -= len(data)
        return data

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


class _Xz(io.RawIOBase):
    """lzma.open takes no limit on memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._decoder = lzma.LZMADecompressor(memlimit=XZ_MEMORY)

    def readable(self) -> bool:
        return True

    def _next_stream(self) -> bytes:
        rest = self._decoder.unused_data.lstrip(b"\0") or self._file.read(BLOCK).lstrip(b"\0")
        if rest:
            self._decoder = lzma.LZMADecompressor(memlimit=XZ_MEMORY)
        return rest

    def readinto(self, buffer: Any) -> int:
        while True:
            at_end, is_hungry = bool(self._decoder.eof), bool(self._decoder.needs_input)
            if at_end:
                packed = self._next_stream()
                if not packed:
                    return 0
            else:
                packed = self._file.read(BLOCK) if is_hungry else b""
                if is_hungry and not packed:
                    raise EOFError("it ends in the middle")
            data = self._decoder.decompress(packed, len(buffer))
            if data:
                buffer[: len(data)] = data
                return len(data)


class Decompressed:
    """A tar file's content, whatever it is packed with. It seeks only forwards, so nothing is unpacked twice."""

    def __init__(self, file: IO[bytes]) -> None:
        magic = file.read(6)
        file.seek(0)
        self._position = 0
        self._stream: Any = file
        if magic.startswith(b"\xfd7zXZ"):
            self._stream = io.BufferedReader(_Xz(file))
        elif magic.startswith(b"\x1f\x8b"):
            self._stream = gzip.open(file)  # noqa: SIM115
        elif magic.startswith(b"BZh"):
            self._stream = bz2.open(file)  # noqa: SIM115

    def read(self, size: int) -> bytes:
        try:
            data: bytes = self._stream.read(size)
        except OSError as error:
            # gzip and bz2 tell a wrong checksum this way.
            raise error if error.errno else EOFError(error) from None
        self._position += len(data)
        return data

    def tell(self) -> int:
        return self._position

    def seekable(self) -> bool:
        return True

    def seek(self, position: int) -> None:
        if position < self._position:
            raise EOFError("an entry points backwards")
        while self._position < position and self.read(min(BLOCK, position - self._position)):
            pass
