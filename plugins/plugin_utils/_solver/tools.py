"""Private: the compiler that goes with a toolkit, and the Python that goes with a torch."""

from __future__ import annotations

from .._catalog.rows import ToolkitRow, TorchRow
from .._model.version import Version, leading_version
from .candidates import Situation

# These releases have wheels for one Python more than their torchvision has.
LAST_WITH_COMPANIONS: dict[tuple[int, ...], tuple[int, ...]] = {(1, 13): (3, 10), (2, 5): (3, 12)}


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


def adopted_python(situation: Situation) -> Version | None:
    environment = situation.host.facts.get("torch_environment") or {}
    return leading_version(environment.get("python")) if environment.get("adopted") else None


def _wheel_exists(row: TorchRow, python: Version, situation: Situation) -> bool:
    wishes, wheels = situation.wishes, situation.wishes.libraries.wheels
    if wheels is not None and wishes.sources["torch"] == "wheelhouse":
        tags = [wheel.pythons for wheel in wheels if wheel.is_build_of(row)]
        if tags and not any(python in pythons or not pythons for pythons in tags):
            return False
    newest = LAST_WITH_COMPANIONS.get(row.version[:2], row.python_max) if wishes.libraries.wants_companions else None
    return row.python_min <= python <= (newest or row.python_max)


def python_for(row: TorchRow, situation: Situation) -> Version | None:
    """An adopted environment's own. Else the host's where a wheel exists for it, else the newest with a wheel."""
    adopted = adopted_python(situation)
    for python in (adopted,) if adopted else (*situation.host.pythons, *reversed(situation.catalog.python_releases)):
        if situation.wishes.python.accepts(python) and _wheel_exists(row, python, situation):
            return python
    return None
