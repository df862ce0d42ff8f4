"""Private: lays the versions of a lock file, or of a uniform group, over a host's own wishes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._catalog.tables import Catalog
from .._model.errors import InputError
from .._model.spelling import Wish
from .._solver.host import Host
from .._solver.wishes import VARIABLES, Wishes, read_wishes

UNMANAGED = ("none", "keep")


def _allows(own: Wish, locked: Wish) -> bool:
    return own.word != "named" or bool(locked.version and own.accepts(locked.version, locked.cuda))


def _contradicted(own: Wishes, locked: Wishes, host: Host, catalog: Catalog) -> list[str]:
    branch = catalog.branch(locked.driver.version, host.windows_driver) if locked.driver.version else None
    if branch and branch.branch == own.driver.version:
        own = replace(own, driver=locked.driver)
    named_toolkits = [wish for wish in own.toolkits if wish.word == "named"]
    agreements = {
        **{
            name: _allows(getattr(own, name), getattr(locked, name))
            for name in ("driver", "cudnn", "torch", "gcc", "python")
        },
        "toolkit": all(any(_allows(wish, one) for one in locked.toolkits) for wish in named_toolkits),
        "kernel_module": own.kernel_module in ("auto", locked.kernel_module),
        **{f"{part}_source": source in ("auto", locked.sources[part]) for part, source in own.sources.items()},
    }
    return [name for name, agrees in agreements.items() if not agrees]


def _managed(pins: Mapping[str, Any], own: Wishes) -> dict[str, Any]:
    """A part that the inventory leaves alone stays so."""
    words = {"driver": own.driver, "toolkit": own.toolkits[0], "cudnn": own.cudnn, "torch": own.torch}
    return {name: value for name, value in pins.items() if name not in words or words[name].word not in UNMANAGED}


def pinned_wishes(arguments: Mapping[str, Any], host: Host, catalog: Catalog) -> Wishes:
    wishes = read_wishes(arguments, host, catalog)
    if pins := _managed(arguments.get("lock") or {}, wishes):
        arguments = {**arguments, **pins}
        try:
            own, wishes = wishes, read_wishes(arguments, host, catalog)
        except InputError as error:
            path = arguments.get("lock_file")
            raise InputError(f"With the versions of the lock file{f' {path}' if path else ''}: {error}") from error
        for name in _contradicted(own, wishes, host, catalog):
            raise InputError(
                f"{VARIABLES[name]} differs from the lock file, which has {pins[name]}. "
                "Change one, or write the lock file anew with plan.yml -e gpu_lock_update=true."
            )
        wishes = replace(wishes, origins=dict.fromkeys(pins, "the lock file"))
    uniform = arguments.get("uniform") or {}
    if uniform.get("error"):
        raise InputError(uniform["error"])
    if pins := _managed(uniform.get("pins") or {}, wishes):
        shared = read_wishes({**arguments, **pins}, host, catalog)
        narrowed = {
            name: _narrower(getattr(wishes, name), getattr(shared, name)) for name in ("driver", "cudnn", "torch")
        }
        toolkits = (_narrower(wishes.toolkits[0], shared.toolkits[0]), *wishes.toolkits[1:])
        origins = {**dict.fromkeys(pins, f"the uniform group {uniform['group']}"), **wishes.origins}
        wishes = replace(wishes, toolkits=toolkits, origins=origins, **narrowed)  # type: ignore[arg-type]
    return wishes


def _narrower(own: Wish, shared: Wish) -> Wish:
    """The group agrees on a branch or a series, and a host may name one version within it."""
    return own if own.version and shared.version and len(own.version) > len(shared.version) else shared
