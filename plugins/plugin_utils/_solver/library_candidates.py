"""Private: every cuDNN and torch that could fill its part, installed or not."""

from __future__ import annotations

from collections.abc import Iterator

from .._catalog.rows import CudnnRow
from .._model.spelling import Wish
from .._model.version import Version, cuda_of_variant, leading_version, variant_of_cuda
from .candidates import Cudnn, Situation, Torch, assumed_columns, future_release, offers
from .pair_rules import MINOR_COMPATIBILITY


def _own_rows(rows: list[CudnnRow], number: Version, cuda: Version | None) -> list[CudnnRow]:
    """The catalog's rows for the user's own file. One that it does not know is like the release before it."""
    if cuda:
        built_for = cuda.series if cuda.major < MINOR_COMPATIBILITY else cuda.first(1)
        rows = [row for row in rows if row.cuda.agrees(built_for)] or [row._replace(cuda=cuda) for row in rows]
    same = [row for row in rows if row.version.first(3) == number.first(3)]
    nearest = ([row for row in rows if row.version < number] or rows[:1])[-1:]
    like = [row for row in rows if nearest and row.version == nearest[0].version]
    return same or [row._replace(version=number, unverified=assumed_columns(row)) for row in like]


def cudnns(situation: Situation, wish: Wish) -> Iterator[Cudnn]:
    host, wishes, catalog = situation.host, situation.wishes, situation.catalog
    rows = [row for row in catalog.cudnn if row.platform == host.platform]
    for installed in host.cudnn:
        beside = [
            part.version.major for part in host.toolkits if part.details.get("path") == installed.details.get("path")
        ]
        same = [row for row in rows if row.version.agrees(installed.version)]
        built_for = leading_version(installed.details.get("cuda"))
        # Where its build for CUDA is not known, each that the release has is a candidate.
        same = [row for row in same if row.cuda.major in (built_for[:1] if built_for else beside)] or same
        same = [row for row in same if built_for and row.cuda.agrees(built_for)] or same
        for known in same or (None,):
            yield Cudnn(known, installed.version, installed.details.get("source"), installed=installed)
    if (own := wishes.libraries.own_cudnn) and wish.version:
        yield from (Cudnn(row, wish.version, own.source) for row in _own_rows(rows, wish.version, own.cuda))
        return
    if rows and (future := future_release(wish, catalog.cudnn[-1].version)):
        newest = [row for row in rows if row.version == rows[-1].version]
        rows += [row._replace(version=future, archive="", sha256="", unverified=assumed_columns(row)) for row in newest]
    for row in reversed(rows):
        offered = ["archive"] * bool(row.archive) + ["pypi"] * row.on_pypi + ["package"] * (not host.windows)
        for source, has_it in offers(offered, wishes.sources["cudnn"]):
            yield Cudnn(row, row.version, source, has_it)


def torches(situation: Situation, wish: Wish) -> Iterator[Torch]:
    host, wishes, catalog = situation.host, situation.wishes, situation.catalog
    rows = [row for row in catalog.torch if row.platform == host.platform]
    if installed := host.torch:
        variant = installed.details.get("variant") or str(installed.details["version"]).partition("+")[2]
        cuda = cuda_of_variant(str(variant))
        same = (row for row in reversed(rows) if row.version.agrees(installed.version) and row.cuda == cuda)
        # A build that came from conda or from source has its own list of cards, whatever its version says.
        known = None if installed.details.get("source") in ("conda", "build") else next(same, None)
        yield Torch(known, installed.version, cuda, installed.details.get("source"), installed=installed)
    if rows and (future := future_release(wish, catalog.torch[-1].version)):
        newest = [row for row in rows if row.version == rows[-1].version]
        if wish.cuda and wish.cuda not in [row.cuda for row in newest]:
            newest = [newest[-1]._replace(cuda=wish.cuda, sources=("pytorch",), index_path=variant_of_cuda(wish.cuda))]
        rows += [
            row._replace(
                version=future, torchvision=None, torchaudio=None, index_version="", unverified=assumed_columns(row)
            )
            for row in newest
        ]
    for row in reversed(rows):
        for source, has_it in offers(row.sources, wishes.sources["torch"]):
            yield Torch(row, row.version, row.cuda, source, has_it)
