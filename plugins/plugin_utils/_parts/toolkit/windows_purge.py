"""Private: what a purge removes of a Windows host's toolkits and their variables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from ..common.host import Host
from ..common.purge import NoteKind, Purge, PurgeNote, Removal
from ..common.windows_host import details, folder, noted
from .windows import installed_toolkits, toolkit_uninstallers
from .windows_variables import without


def _series_of(root: str, host: Host) -> str:
    """Also of a folder whose nvcc is gone, which is named v12.8."""
    known = installed_toolkits(host).get(root)
    return known.text if known else root.rpartition("\\")[2].removeprefix("v")


def merged_cudnn(host: Host, is_chosen: Callable[[str], bool]) -> list[str]:
    """The roots of those chosen toolkits that the roles merged a cuDNN into."""
    return [one["path"] for one in host.facts["cudnn"] if one["managed"] and is_chosen(_series_of(one["path"], host))]


def _variables(purge: Purge, is_leaving: Callable[[str], bool]) -> Removal:
    """Uninstallers leave a toolkit's variables, so those of a toolkit that is gone count too."""
    host = purge.host
    installed, stored = installed_toolkits(host), details(host)["variables"]
    roots = {
        *installed,
        *(value.rstrip("\\") for name, value in stored.items() if name.upper().startswith("CUDA_PATH_V")),
    }
    gone = [
        root
        for root in roots
        if purge.names(series := _series_of(root, host)) and (is_leaving(series) or root not in installed)
    ]
    left = {root: cuda for root, cuda in installed.items() if root not in gone}
    return Removal("env", variables=without(stored, gone, left, folder(host, "programs")) if gone else None)


def variables_removals(purge: Purge, _earlier: Sequence[Removal]) -> list[Removal]:
    return [_variables(purge, purge.names)]


def removals(purge: Purge, _earlier: Sequence[Removal]) -> list[Removal]:
    """A toolkit's variables go with it."""
    host = purge.host
    registered = {name.rpartition("_")[2] for name in details(host)["uninstallers"] if "_CUDA" in name}
    toolkits = [
        Removal(
            "toolkit",
            series,
            cudnn=merged_cudnn(host, series.__eq__),
            uninstallers=toolkit_uninstallers(series, host),
            notes=[f"CUDA {series}"] if noted(host, f"CUDA {series}") else [],
        )
        for series in sorted(filter(purge.names, registered))
    ]
    return toolkits if "env" in purge.parts else [_variables(purge, registered.__contains__), *toolkits]


def notes(purge: Purge, _removals: Sequence[Removal]) -> Iterator[PurgeNote]:
    for one in purge.host.facts["toolkits"]:
        if (
            "toolkit" in purge.parts
            and purge.names(one["series"])
            and not toolkit_uninstallers(one["series"], purge.host)
        ):
            yield PurgeNote(NoteKind.STAYS, f"{one['path']} has no uninstaller, and stays.")
