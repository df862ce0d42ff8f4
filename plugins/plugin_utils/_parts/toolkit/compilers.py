"""Private: the compiler that goes with a toolkit."""

from __future__ import annotations

from ..._catalog.rows import ToolkitRow
from ..._model.version import Version
from ..common.situation import Situation


def accepts_gcc(row: ToolkitRow, gcc: Version) -> bool:
    return (row.gcc_min or ()) <= gcc <= row.gcc_max


def gcc_for(row: ToolkitRow, situation: Situation) -> Version | None:
    """The system's own where nvcc accepts it, else the newest that it accepts."""
    host, wished = situation.host, situation.wishes.gcc.version
    if wished:
        return wished
    fitting = [gcc for gcc in host.gcc if accepts_gcc(row, gcc)]
    if fitting:
        return host.gcc[0] if host.gcc[0] in fitting else max(fitting)
    return None if host.system else row.gcc_max


def msvc_fits(row: ToolkitRow, number: int, situation: Situation) -> bool:
    """nvcc refuses a newer compiler, and the compiler's library refuses an older CUDA."""
    needs = [msvc.oldest_cuda for msvc in situation.catalog.msvc if msvc.first <= number <= msvc.last]
    return row.msvc_min <= number <= row.msvc_max and bool(needs) and row.version >= (needs[0] or ())


def msvc_for(row: ToolkitRow, situation: Situation) -> int | None:
    wished = situation.wishes.msvc
    released = [msvc.last for msvc in situation.catalog.msvc]
    installed = [number for number in situation.host.msvc if not wished or number in wished]
    numbers = [*sorted(installed, reverse=True), *reversed(wished or released)]
    return next((number for number in numbers if msvc_fits(row, number, situation)), None)
