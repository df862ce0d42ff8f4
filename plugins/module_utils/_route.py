"""Private: where a module's downloads come from: their own sources, the lab's cache, or a bundle.

The task's environment names the route. Only the collection's modules heed it, so a site's hooks are not led astray.
"""

import hashlib
import json
import os
from typing import Any, Dict, Optional

from . import _paths

CACHE, BUNDLE, GATHERING = "GPULAB_CACHE", "GPULAB_BUNDLE", "GPULAB_GATHERING"
OWN_PROXY = "GPULAB_OWN_PROXY"
TRUST = _paths.CACHE + "/trusted-with-cache.pem"
TRUST_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE", "MAMBA_SSL_VERIFY")


def take_route() -> None:
    cache = os.environ.get(CACHE)
    if cache:
        os.environ.setdefault(OWN_PROXY, os.environ.get("https_proxy", ""))
        os.environ.update(dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), cache))
        os.environ.update(dict.fromkeys(TRUST_VARIABLES, TRUST))


def cache_trust() -> Optional[str]:
    """The certificates to trust, where downloads go through the cache."""
    return TRUST if os.environ.get(CACHE) else None


def past_the_cache() -> Dict[str, str]:
    """For a program that cannot be told what to trust, or that does more than download, as git does."""
    return dict.fromkeys(("https_proxy", "HTTPS_PROXY"), os.environ.get(OWN_PROXY, "")) if cache_trust() else {}


def _inside(variable: str, name: str) -> Optional[str]:
    return f"{os.environ[variable]}/{name}" if os.environ.get(variable) else None


def bundled(name: str) -> Optional[str]:
    """Its path in the bundle, where all has to come from one."""
    return _inside(BUNDLE, name)


def gathered(name: str) -> Optional[str]:
    """Its path in the bundle that is being gathered, if one is."""
    return _inside(GATHERING, name)


def short_key(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def tell_lack(what: str) -> str:
    return f"The bundle lacks {what}. Gather it again with bundle.yml, with this host's wishes or lock file."
