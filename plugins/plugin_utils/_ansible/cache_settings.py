"""Private: reads the cache's variables as people type them. Only what is checked here reaches Squid's settings."""

from __future__ import annotations

import ipaddress
import posixpath
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from ...module_utils._tasks.cache_server import Parent, Settings
from .._model.errors import InputError
from .._model.spelling import plain
from .._parts.common.stack_options import read_names

NAME = re.compile(r"[\w.-]+", re.ASCII)
MEGABYTES = {"m": 1, "": 1024, "g": 1024, "t": 1024 * 1024}
DEFAULTS = {"port": 3148, "dir": "/var/spool/squid/gpulab", "size": 100}


def _host(value: object, variable: str) -> str:
    """As it stands in a URL."""
    text = plain(value, variable).strip("[]")
    try:
        return f"[{ipaddress.IPv6Address(text)}]"
    except ValueError:
        if not NAME.fullmatch(text):
            raise InputError(f"{variable} is {value!r}, but must be a name or an address, with no port.") from None
    return text


def _port(value: object) -> int:
    text = plain(value, "gpu_cache_port")
    if not (text.isdecimal() and 0 < int(text) < 65536):
        raise InputError(f"gpu_cache_port is {value!r}, but must be a number from 1 to 65535.")
    return int(text)


def _network(value: object) -> str:
    try:
        return str(ipaddress.ip_network(plain(value, "gpu_cache_clients").strip("[]'\" "), strict=False))
    except ValueError:
        raise InputError(f"gpu_cache_clients has {value!r}, which is no network such as 192.0.2.0/24.") from None


def _megabytes(value: object) -> int:
    typed = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(?:([mgt])i?b?)?", plain(value, "gpu_cache_size"))
    megabytes = int(float(typed[1]) * MEGABYTES[typed[2] or ""]) if typed else 0
    if megabytes < 100:
        raise InputError(f'gpu_cache_size is {value!r}, but must be 100 MB or more, such as 100 or "100 GB".')
    return megabytes


def _folder(value: object) -> str:
    folder = posixpath.normpath(str(value).strip())
    if not re.fullmatch(r"(/[\w.+@-]+){2,}", folder):
        raise InputError(f"gpu_cache_dir is {value!r}, but must be a folder of its own, with no space: /srv/gpu-cache.")
    return folder


def _parent(value: object) -> Parent | None:
    text = str(value or "").strip()
    try:
        url = urlsplit(text if "://" in text else f"http://{text}")
        port = url.port or 80
    except ValueError:
        url = urlsplit("")
    if text and (url.scheme != "http" or re.search(r"\s", text)):
        raise InputError("The cache's gpu_proxy must be a URL such as http://proxy.example:3128.")
    return {"host": _host(url.hostname, "gpu_proxy").strip("[]"), "port": port} if text else None


def read_cache_settings(typed: Mapping[str, object]) -> Settings:
    typed = {name: DEFAULTS.get(name, "") if value in (None, "") else value for name, value in typed.items()}
    port = _port(typed["port"])
    direct = (plain(one, "gpu_no_proxy").lstrip("*.") for one in read_names(typed["no_proxy"]))
    return {
        "url": f"http://{_host(typed['address'], 'gpu_cache_address')}:{port}",
        "listen": _host(typed["listen"], "gpu_cache_listen") if typed["listen"] else None,
        "port": port,
        "clients": [_network(one) for one in read_names(typed["clients"])],
        "folder": _folder(typed["dir"]),
        "megabytes": _megabytes(typed["size"]),
        "parent": _parent(typed["proxy"]),
        "direct": [name for name in direct if NAME.fullmatch(name)],
    }
