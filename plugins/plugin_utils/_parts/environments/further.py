"""Private: the further environments that torch_environments wishes for."""

from __future__ import annotations

from typing import cast

from ..._model.arguments import Options
from ..._model.errors import InputError
from ..._model.plan import RoleWork
from ..._model.spelling import mapping_of, structured, text_of
from ..common.settings import read_torch_path
from .steps import TorchWork

TORCH_KEYS = ("path", "version", "source", "python", "packages", "owner", "wheelhouse")


def read_environments(options: Options) -> dict[str, Options]:
    variable = "torch_environments"
    entries = structured(options.get(variable), variable) or []
    if not isinstance(entries, list):
        raise InputError(f"{variable} is {entries!r}, but must be a list such as [{{path: /opt/old, version: '1.7'}}].")
    by_path: dict[str, Options] = {}
    for entry in (mapping_of(entry, variable, TORCH_KEYS) for entry in entries):
        if not text_of(entry.get("path"), variable):
            raise InputError(f"{variable} has {entry!r}, which lacks a path.")
        path = read_torch_path(entry["path"])
        refuse_overlap(path, list(by_path))
        by_path[path] = entry
    return by_path


def copying_once(work: RoleWork, earlier: list[RoleWork]) -> RoleWork:
    """Environments that share a wheelhouse share its copy on the host."""
    own = cast(TorchWork, work)
    if own.get("wheelhouse") and own["wheelhouse"] in [one.get("wheelhouse") for one in earlier]:
        own = {**own, "wheelhouse": None}
    return own


def refuse_overlap(path: str, others: list[str]) -> None:
    for other in others:
        if f"{path}/".startswith(f"{other}/") or other.startswith(f"{path}/"):
            raise InputError(f"The torch environments {other} and {path} overlap. Give each a folder of its own.")
