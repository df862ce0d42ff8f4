"""Private: lays the versions of a lock file, or of a uniform group, over a host's own wishes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from .._catalog.tables import Catalog
from .._model.errors import InputError
from .._model.spelling import Wish
from .._parts.common.host import Host
from .._parts.common.request import Request
from .._parts.common.wishes import VARIABLES, Wishes
from .._parts.table import CHOSEN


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


def _managed(pins: Mapping[str, object], own: Wishes) -> dict[str, object]:
    """A part that the inventory leaves alone stays so."""
    left_alone = [name for name, part in CHOSEN.items() if part.wished(own)[0].word in ("none", "keep")]
    return {name: value for name, value in pins.items() if name not in left_alone}


def _narrower(own: Wish, shared: Wish) -> Wish:
    """The group agrees on a branch or a series, and a host may name one version within it."""
    return own if own.version and shared.version and len(own.version) > len(shared.version) else shared


def pinned_wishes(request: Request) -> Wishes:
    wishes = own = request.wishes({})
    lock_file, uniform = request.lock_file, request.uniform
    if locked := _managed(request.lock, wishes):
        try:
            wishes = request.wishes(locked)
        except InputError as error:
            where = f" {lock_file}" if lock_file else ""
            raise InputError(f"With the versions of the lock file{where}: {error}") from error
        for name in _contradicted(own, wishes, request.host, request.catalog):
            raise InputError(
                f"{VARIABLES[name]} differs from the lock file, which has {locked[name]}. "
                "Change one, or write the lock file anew with plan.yml -e gpu_lock_update=true."
            )
        wishes = replace(wishes, origins=dict.fromkeys(locked, "the lock file"))
    if uniform.get("error"):
        raise InputError(uniform["error"])
    if pins := _managed(uniform.get("pins") or {}, wishes):
        shared = request.wishes({**locked, **pins})
        for part in CHOSEN.values():
            default, *others = part.wished(wishes)
            wishes = part.with_wished(wishes, (_narrower(default, part.wished(shared)[0]), *others))
        origins = dict.fromkeys(pins, f"the uniform group {uniform['group']}")
        wishes = replace(wishes, origins={**origins, **wishes.origins})
    return wishes
