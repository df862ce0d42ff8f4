"""Private: the shape of a cuDNN, which is the same in the readings and in the facts."""

from typing import List, Optional

from .._host.typed import TypedDict


class CudnnReading(TypedDict, total=False):
    path: str
    version: str
    managed: bool
    damaged: List[str]
    source: Optional[str]
    cuda: Optional[str]
