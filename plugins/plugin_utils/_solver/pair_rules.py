"""Private: the rules that judge two candidates together."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from .._model.version import Version
from .._parts.common.exposures import why_unmanaged
from .candidates import Candidate, Cudnn, Driver, Situation, Toolkit, Torch
from .rules import Objection, Objections, needs_ptx

# From CUDA 11, a library built for one minor version runs with the others of its major.
MINOR_COMPATIBILITY = 11
SYSTEM_WIDE = "/usr"


def paired_driver(cuda: Version, situation: Situation) -> Version | None:
    """The oldest driver that knows all of this CUDA, and so can compile its PTX."""
    row = situation.catalog.series.get(cuda)
    return row and (row.paired_windows if situation.host.windows_driver else row.paired_linux)


def is_older(driver: Driver, limit: Version, situation: Situation) -> bool:
    if driver.exact is None and situation.host.windows_driver:
        needed = situation.catalog.branch(limit, windows_numbering=True)
        return needed is not None and driver.row.branch < needed.branch
    return driver.version.precedes(limit)


def driver_runs_cuda(driver: Driver, other: Toolkit | Cudnn | Torch, situation: Situation) -> Objections:
    cuda = (other.row and other.row.cuda) if isinstance(other, Cudnn) else other.cuda
    row = (other.row if isinstance(other, Toolkit) else None) or (situation.catalog.cuda(cuda) if cuda else None)
    if row is None or situation.host.embedded:
        return
    floor = row.floor_windows if situation.host.windows_driver else row.floor_linux
    if is_older(driver, floor, situation):
        message = f"{other} needs driver {floor} or newer, not {driver.version}"
        yield Objection(f"driver {type(other).__name__.lower()}", message)


def driver_compiles_torchs_ptx(driver: Driver, torch: Torch, situation: Situation) -> Objections:
    paired = paired_driver(torch.cuda, situation) if torch.cuda and torch.row and torch.row.ptx else None
    for card in situation.host.cards:
        if paired and needs_ptx(torch, card) and is_older(driver, paired, situation):
            message = f"{torch} reaches {card} only as PTX, which needs driver {paired} or newer, not {driver.version}"
            yield Objection("gpu driver torch", message, topic=card.name)


def cudnn_is_built_for_toolkit(toolkit: Toolkit, cudnn: Cudnn, situation: Situation) -> Objections:
    if cudnn.installed:
        beside = toolkit.installed.details.get("path") if toolkit.installed else "a toolkit yet to be installed"
        if beside and cudnn.installed.details.get("path", beside) not in (beside, SYSTEM_WIDE):
            yield Objection("toolkit cudnn", f"the installed {cudnn} is not part of {toolkit}", topic="place")
    row = cudnn.row
    if row is None:
        return
    same_major = row.cuda.major == toolkit.cuda.major
    if not same_major or (row.cuda.major < MINOR_COMPATIBILITY and not is_listed_for(cudnn, toolkit)):
        yield Objection("toolkit cudnn", f"{cudnn} has no build for {toolkit}")


def toolkit_does_not_hide_it(toolkit: Toolkit, cudnn: Cudnn, situation: Situation) -> Objections:
    """Programs that are built with a toolkit get its own cuDNN before the system's. One that we merged can go."""
    root = toolkit.installed.details.get("path") if toolkit.installed else None
    in_system = cudnn.installed.details.get("path") == SYSTEM_WIDE if cudnn.installed else cudnn.source == "package"
    for own in situation.host.cudnn if root and in_system else ():
        if own.details.get("path") == root and (cudnn.installed or not own.details.get("managed")):
            yield Objection("toolkit cudnn", f"{toolkit} has cuDNN {own.version} of its own, which hides the system's")


def root_may_merge_it(toolkit: Toolkit, cudnn: Cudnn, situation: Situation) -> Objections:
    root = toolkit.installed.details.get("path") if toolkit.installed else None
    if not cudnn.installed and cudnn.source != "package" and (why := why_unmanaged(situation.host.facts, root)):
        yield Objection("toolkit cudnn", f"root puts no cuDNN into {root}, because {why}", topic=why)


def is_listed_for(cudnn: Cudnn, toolkit: Toolkit) -> bool:
    row = cudnn.row
    return row is None or not (toolkit.cuda.precedes(row.first_toolkit) or toolkit.cuda.exceeds(row.last_toolkit))


def nvcc_builds_for_torch(toolkit: Toolkit, torch: Torch, situation: Situation) -> Objections:
    if torch.cuda is None:
        return
    if torch.source == "build" and not torch.installed and toolkit.cuda != torch.cuda:
        yield Objection("toolkit torch", f"a source build of {torch} needs CUDA {torch.cuda}", topic="build")
    elif situation.wishes.torch_extensions and toolkit.cuda.major != torch.cuda.major:
        yield Objection(
            "toolkit torch", f"extensions for {torch} need an nvcc of CUDA {torch.cuda.major}, not {toolkit.cuda}"
        )


# `toolkit` is the default one; the others of a list are `extra`.
PAIR_RULES: dict[tuple[str, str], tuple[Callable[[Any, Any, Situation], Objections], ...]] = {
    ("driver", "toolkit"): (driver_runs_cuda,),
    ("driver", "extra"): (driver_runs_cuda,),
    ("driver", "cudnn"): (driver_runs_cuda,),
    ("driver", "torch"): (driver_runs_cuda, driver_compiles_torchs_ptx),
    ("toolkit", "cudnn"): (cudnn_is_built_for_toolkit, toolkit_does_not_hide_it, root_may_merge_it),
    ("toolkit", "torch"): (nvcc_builds_for_torch,),
}


def signature(candidate: Candidate) -> Hashable:
    """All that the rules above read, so that the search can judge a whole group of candidates by one of them."""
    if candidate.installed or not candidate.row:
        return candidate
    if isinstance(candidate, Driver):
        return candidate.row.branch, candidate.exact
    if isinstance(candidate, Toolkit):
        return candidate.cuda, candidate.row.floor_linux, candidate.row.floor_windows
    if isinstance(candidate, Cudnn):
        return (
            candidate.row.cuda,
            candidate.row.first_toolkit,
            candidate.row.last_toolkit,
            candidate.source == "package",
        )
    return candidate.cuda, candidate.source == "build", candidate.row.ptx and candidate.row.sass
