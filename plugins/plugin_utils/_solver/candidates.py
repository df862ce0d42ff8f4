"""Private: everything that could fill each part, installed or not. The rules do the refusing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .._catalog.rows import Branch, CudnnRow, ToolkitRow, TorchRow
from .._catalog.tables import Catalog
from .._model.spelling import Wish
from .._model.version import Version, variant_of_cuda
from .host import Host, Installed
from .wishes import Wishes, is_future

# Marks a row made up for a release newer than the catalog. No rule may refuse with certainty on its columns.
ASSUMED = "assumed"
ONLY_ON_REQUEST = ("local_installer", "package", "conda", "wheelhouse", "build")


class Situation(NamedTuple):
    host: Host
    wishes: Wishes
    catalog: Catalog
    installable_only: bool = False


@dataclass(eq=False, slots=True)
class Driver:
    row: Branch
    exact: Version | None
    module: str | None
    source: str | None
    offered: bool = True
    installed: Installed | None = None

    @property
    def version(self) -> Version:
        return self.exact or self.row.branch

    def __str__(self) -> str:
        return f"driver {self.version}"


@dataclass(eq=False, slots=True)
class Toolkit:
    row: ToolkitRow | None
    version: Version
    source: str | None
    offered: bool = True
    installed: Installed | None = None

    @property
    def cuda(self) -> Version:
        return self.version.series

    def __str__(self) -> str:
        return f"CUDA {self.cuda}"


@dataclass(eq=False, slots=True)
class Cudnn:
    row: CudnnRow | None
    version: Version
    source: str | None
    offered: bool = True
    installed: Installed | None = None

    def __str__(self) -> str:
        return f"cuDNN {self.version.first(3)}"


@dataclass(eq=False, slots=True)
class Torch:
    row: TorchRow | None
    version: Version
    cuda: Version | None
    source: str | None
    offered: bool = True
    installed: Installed | None = None

    @property
    def variant(self) -> str | None:
        if self.cuda:
            return variant_of_cuda(self.cuda)
        return self.installed.details.get("variant") if self.installed else None

    @property
    def label(self) -> str:
        return f"{self.version}+{self.variant}" if self.variant else self.version.text

    def __str__(self) -> str:
        return f"torch {self.label}"


Candidate = Driver | Toolkit | Cudnn | Torch


def as_wish(candidate: Candidate) -> str:
    """As a user would ask for it: by branch, series, version or build."""
    if isinstance(candidate, Driver):
        return candidate.row.branch.text
    if isinstance(candidate, Toolkit):
        return candidate.cuda.text
    return candidate.label if isinstance(candidate, Torch) else candidate.version.first(3).text


def offers(offered: Sequence[str], wished: str) -> Iterator[tuple[str, bool]]:
    """A source that lacks the release still gives a candidate, so that a rule can say so."""
    for source in offered:
        if source == wished or source not in ONLY_ON_REQUEST or offered == ["local_installer"]:
            yield source, True
    if wished not in offered and (wished != "auto" or not offered):
        yield wished, False


def _within(number: Version, span: Sequence[Version]) -> bool:
    return bool(span) and not number.precedes(span[0]) and not (len(span) > 1 and number.exceeds(span[1]))


def future_release(wish: Wish, newest: Version) -> Version | None:
    return wish.version if wish.version and is_future(wish.version, newest) else None


def assumed_columns(row: NamedTuple) -> tuple[str, ...]:
    return (ASSUMED, *row._fields)


def _driver_sources(row: Branch, host: Host, wished: str) -> dict[str, Version | None]:
    """Each source that has the branch, with the version that it would give, where that is known."""
    if host.windows:
        return {"local_installer": row.newest_windows}
    system = host.system
    sources: dict[str, Version | None] = {}
    if not host.os_name or (system and _within(row.branch, system.nvidia_drivers)):
        sources.update(nvidia=None, local_installer=row.newest_linux)
    if not host.os_name and wished == "distro":
        sources["distro"] = None
    for own in system.own_drivers if system else ():
        if own.major == row.branch.major:
            sources["distro"] = own if len(own) > 1 else None
    return {**sources, "runfile": row.newest_linux}


def drivers(situation: Situation, wish: Wish) -> Iterator[Driver]:
    host, wishes, catalog, _is_real = situation

    def like_newest(number: Version) -> Branch:
        newest = catalog.drivers[-1]
        return Branch(number.first(1), "feature", newest.modules, unverified=assumed_columns(newest))

    if installed := host.driver:
        row = catalog.branch(installed.version, host.windows_driver) or like_newest(installed.version)
        details = installed.details
        yield Driver(row, installed.version, details.get("module"), details.get("source"), installed=installed)
    rows = list(catalog.drivers)
    wished_row = catalog.branch(wish.version, host.windows_driver) if wish.version else None
    if wish.version and not wished_row and is_future(wish.version.first(1), rows[-1].branch):
        rows.append(wished_row := like_newest(wish.version))
    for row in reversed(rows):
        offered = _driver_sources(row, host, wishes.sources["driver"])
        named = wish.version if row is wished_row and wish.version and len(wish.version) > 1 else None
        for source, has_it in offers(list(offered), wishes.sources["driver"]):
            known = offered.get(source)
            exact = known if not named or (known and known.agrees(named)) else named
            for module in (None,) if host.windows else ("open", "proprietary"):
                yield Driver(row, exact, module, source, has_it)


def _toolkit_sources(row: ToolkitRow, situation: Situation) -> list[str]:
    host = situation.host
    has_installer = (row.version, host.platform) in situation.catalog.installers or ASSUMED in row.unverified
    if host.windows:
        return ["local_installer"] * has_installer
    system = host.system
    in_repository = not host.os_name or bool(system and _within(row.version, system.nvidia_toolkits))
    is_wished = situation.wishes.sources["toolkit"] == "distro"
    in_distribution = system.own_toolkit == row.version if system else is_wished and not host.os_name
    if host.embedded:
        return ["nvidia"]
    from_nvidia = ["nvidia", "local_installer"] * (in_repository and has_installer)
    return from_nvidia + ["distro"] * in_distribution + ["runfile"] * has_installer


def toolkits(situation: Situation, wish: Wish) -> Iterator[Toolkit]:
    host, wishes, catalog, _is_real = situation
    for installed in host.toolkits:
        same = [row for row in catalog.toolkits if row.version.series == installed.version.series]
        row = next((row for row in same if row.version == installed.version), same[-1] if same else None)
        yield Toolkit(row, installed.version, installed.details.get("source"), installed=installed)
    rows = list(catalog.toolkits)
    if future := future_release(wish, rows[-1].version):
        newest = rows[-1]._replace(version=future, unverified=assumed_columns(rows[-1]))
        same_major = future.major == rows[-1].version.major
        rows.append(newest if same_major else newest._replace(floor_linux=newest.paired_linux))
    for row in reversed(rows):
        for source, has_it in offers(_toolkit_sources(row, situation), wishes.sources["toolkit"]):
            yield Toolkit(row, row.version, source, has_it)
