"""Private: the border at which logins leave their URLs. Wishes, plans and reports have the URLs alone."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import TypedDict, TypeVar, cast

from ...module_utils._download.logins import Login, logins_in, origin, without_logins
from .._model.errors import InputError
from .._model.spelling import structured
from .wishes import URL_VARIABLES

Value = TypeVar("Value")
Reader = Callable[[str], object]


class Logins(TypedDict):
    sites: list[Login]
    proxy: list[Login]


def public(value: Value) -> Value:
    """Plain data, with no login in any of its texts."""
    if isinstance(value, str):
        return cast(Value, without_logins(value))
    if isinstance(value, Mapping):
        return cast(Value, {public(key): public(item) for key, item in value.items()})
    return cast(Value, [public(item) for item in value]) if isinstance(value, list) else value


def _site_logins(value: object) -> Iterator[Login]:
    if isinstance(value, str) and value.strip().startswith(("{", "[")):
        with contextlib.suppress(InputError):
            value = structured(value, "")
    if isinstance(value, str):
        yield from (login for login in logins_in(value) if origin(login.place))
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _site_logins(item)


def _typed_proxy(read: Reader) -> str:
    proxy = str(read("gpu_proxy") or "").strip()
    return f"http://{proxy}" if "@" in proxy and "://" not in proxy else proxy


def read_proxy(read: Reader) -> str:
    return without_logins(_typed_proxy(read))


def read_logins(read: Reader) -> Logins:
    sites = (login for variable in URL_VARIABLES for login in _site_logins(read(variable)))
    proxy = [login._replace(place=read_proxy(read)) for login in logins_in(_typed_proxy(read))]
    return {"sites": list(dict.fromkeys(sites)), "proxy": proxy}
