"""Private: every toolkit that a host could have, installed or not."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from ..._catalog.rows import ToolkitRow
from ..._model.facts import ToolkitFacts
from ..._model.spelling import Wish
from ..._model.version import Version
from ..._solver.candidate import Candidate
from ..common.candidates import ASSUMED, assumed_columns, future_release, offers, within
from ..common.host import Installed
from ..common.situation import Situation


@dataclass(eq=False, slots=True)
class Toolkit(Candidate):
    part = "toolkit"

    row: ToolkitRow | None
    version: Version
    source: str | None
    offered: bool = True
    installed: Installed[ToolkitFacts] | None = None

    @property
    def cuda(self) -> Version:
        return self.version.series

    def __str__(self) -> str:
        return f"CUDA {self.cuda}"

    def signature(self) -> Hashable:
        if self.installed or not self.row:
            return self
        return self.cuda, self.row.floor_linux, self.row.floor_windows

    def as_wish(self) -> str:
        return self.cuda.text

    @property
    def built_for(self) -> Version:
        return self.cuda


def _toolkit_sources(row: ToolkitRow, situation: Situation) -> list[str]:
    host, system = situation.host, situation.host.system
    has_installer = (row.version, host.platform) in situation.catalog.installers or ASSUMED in row.unverified
    if host.windows:
        return ["local_installer"] if has_installer else []
    if host.embedded:
        return ["nvidia"]
    sources = []
    if has_installer and (not host.os_name or (system and within(row.version, system.nvidia_toolkits))):
        sources += ["nvidia", "local_installer"]
    is_wished = situation.wishes.sources["toolkit"] == "distro"
    if system.own_toolkit == row.version if system else is_wished and not host.os_name:
        sources.append("distro")
    return [*sources, "runfile"] if has_installer else sources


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
