"""Private: sees that the lab's cache serves this host, and lets the collection's own downloads trust it."""

import contextlib
import http.client
import os
import re
import urllib.parse
from typing import Optional

from .._host.machine import Machine
from .._host.typed import TypedDict
from .route import CERTIFICATES, TRUST

# The cache answers for this name itself: see the role gpu_cache's squid.conf.j2.
PROBE = "http://cache.gpulab.invalid/"
PROBE_SECONDS = 10
CLIENT_SHAPE = {"url": re.compile(r"http://[\w.:\[\]-]+"), "certificate": str}


class CacheServer(TypedDict):
    url: str
    certificate: str


def cache_trouble(url: str, refusal_will_do: bool = False) -> Optional[str]:
    place = urllib.parse.urlsplit(url).netloc
    try:
        with contextlib.closing(http.client.HTTPConnection(place, timeout=PROBE_SECONDS)) as connection:
            connection.request("GET", PROBE)
            answer = connection.getresponse()
    except (OSError, http.client.HTTPException) as error:
        return f"{url} does not answer ({error}). Check gpu_cache_address and the firewall, and run cache.yml."
    if not answer.getheader("X-Squid-Error"):
        return f"Another program answers at {url}. Check gpu_cache_address and gpu_cache_port."
    if answer.status != 200 and not refusal_will_do:
        return f"{url} refuses this host. Add its network to gpu_cache_clients, and run cache.yml."
    return None


def join_cache(machine: Machine, server: CacheServer) -> Optional[str]:
    """Returns why the cache cannot be used. The host's own store of certificates stays as it is."""
    trouble = cache_trouble(server["url"])
    if not trouble:
        own = next(
            filter(None, map(machine.read, [*filter(None, [os.environ.get("SSL_CERT_FILE")]), *CERTIFICATES])), ""
        )
        machine.write(TRUST, f"{own}\n{server['certificate']}\n")
    return trouble
