"""Private: a file to download, as a step names it."""

from typing import List, Optional

from .._host.errors import Result
from .._host.typed import TypedDict


class Source(TypedDict):
    """The first of `urls` that has the file is used. `checksum` is such as sha256:..."""

    urls: List[str]
    checksum: Optional[str]


class FileDownload(Source):
    folder: str


class Downloaded(Result):
    path: str
