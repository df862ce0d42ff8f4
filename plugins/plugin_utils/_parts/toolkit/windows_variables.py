"""Private: CUDA_PATH, the variable of each toolkit, and their places in the machine's PATH."""

from __future__ import annotations

import ntpath
import re
from collections.abc import Collection, Mapping, Sequence

from ..._model.version import Version
from ..common.windows_host import MachinePath, VariableChanges

PATH_KEY = r"HKLM:\SYSTEM\CurrentControlSet\Control\Session Manager\Environment"
DLLS_IN_X64 = 13


def _variable(cuda: Version) -> str:
    return f"CUDA_PATH_V{cuda[0]}_{cuda[1]}"


def _folders(root: str, cuda: Version) -> list[str]:
    return [rf"{root}\bin", rf"{root}\bin\x64"] if cuda.major >= DLLS_IN_X64 else [rf"{root}\bin"]


def _place(entry: str, known: Mapping[str, str]) -> str:
    """One spelling for all that name the same folder."""
    expanded = re.sub(r"%(\w+)%", lambda found: known.get(found[1].upper(), found[0]), entry.strip().strip('"'))
    return ntpath.normcase(ntpath.normpath(expanded))


def _is_under(place: str, root: str) -> bool:
    return f"{place}\\".startswith(ntpath.normcase(root) + "\\")


def arranged_path(path: str, toolkits: Mapping[str, Version], wanted: Collection[str], known: Mapping[str, str]) -> str:
    """The toolkits' entries, once each and the first toolkit's first. All others keep their spelling and order.

    Only `wanted` toolkits gain entries. Nothing moves if the first toolkit's already lead.
    """
    entries = path.split(";") if path else []
    places = [_place(entry, known) for entry in entries]
    owners = [next((root for root in toolkits if _is_under(place, root)), None) for place in places]
    spelt: dict[str, str] = {}
    slots = []
    for position, (entry, place, owner) in enumerate(zip(entries, places, owners, strict=True)):
        if owner and place not in spelt:
            spelt[place] = entry
            slots.append(position)
    needed = {_place(one, known): one for root in wanted for one in _folders(root, toolkits[root])}
    default = next(iter(toolkits))
    order = [*(place for place in spelt), *(place for place in needed if place not in spelt)]
    order.sort(key=lambda place: not _is_under(place, default))
    ours = [spelt.get(place) or needed[place] for place in order]
    added, moved = ours[: len(ours) - len(slots)], dict(zip(slots, ours[len(ours) - len(slots) :], strict=True))
    first = slots[0] if slots else 0
    kept = [
        moved.get(position, entry)
        for position, entry in enumerate(entries)
        if position in moved or not owners[position]
    ]
    return ";".join([*kept[:first], *added, *kept[first:]])


def _changes(stored: Mapping[str, str], variables: Mapping[str, str], path: str) -> VariableChanges | None:
    differing = {name: value for name, value in variables.items() if stored.get(name, "") != value}
    new_path: MachinePath | None = None if path == stored.get("PATH", "") else {"key": PATH_KEY, "text": path}
    return {"variables": differing, "path": new_path} if differing or new_path else None


def _upper(stored: Mapping[str, str]) -> dict[str, str]:
    return {name.upper(): value for name, value in stored.items()}


def configured(
    stored: Mapping[str, str], toolkits: Mapping[str, Version], wanted: Sequence[str], programs: str
) -> VariableChanges | None:
    """What has to change for `wanted[0]` to be the default among these toolkits, which are given by their roots."""
    stored = _upper(stored)
    ordered = {root: toolkits[root] for root in [*wanted, *toolkits]}
    variables = {"CUDA_PATH": wanted[0], **{_variable(cuda): root for root, cuda in reversed(ordered.items())}}
    known = {**stored, **variables, "PROGRAMFILES": programs}
    return _changes(stored, variables, arranged_path(stored.get("PATH", ""), ordered, wanted, known))


def without(
    stored: Mapping[str, str], gone: Collection[str], left: Mapping[str, Version], programs: str
) -> VariableChanges | None:
    """What has to change once the toolkits in `gone` are removed. The first of `left` takes over as the default."""
    stored = _upper(stored)

    def is_gone(entry: str, known: Mapping[str, str]) -> bool:
        return any(_is_under(_place(entry, {**known, "PROGRAMFILES": programs}), root) for root in gone)

    variables = {name: "" for name, value in stored.items() if name != "PATH" and is_gone(value, stored)}
    heir = next(iter(left), None) if variables.get("CUDA_PATH", stored.get("CUDA_PATH", "")) == "" else None
    known = {**stored, **({"CUDA_PATH": heir} if heir else {}), "PROGRAMFILES": programs}
    path = ";".join(entry for entry in stored.get("PATH", "").split(";") if not is_gone(entry, known))
    if heir:
        variables["CUDA_PATH"], path = heir, arranged_path(path, left, [heir], known)
    return _changes(stored, variables, path)
