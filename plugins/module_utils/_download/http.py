"""Private: HTTP requests that give each login to its own server alone.

Ansible's open_url sends a login on to wherever it is redirected, or else to nowhere, not even the same server.
"""

import contextlib
import netrc
import os
import ssl
import urllib.parse
import urllib.request
from typing import List, Optional, Sequence

from .logins import Login, login_for, origin
from .route import cache_trust, proxies, site_logins


class _Logins(urllib.request.BaseHandler):
    """Sees each request anew, also after a redirect."""

    def __init__(self, logins: Sequence[Login]) -> None:
        self._logins = logins

    def http_request(self, request: urllib.request.Request) -> urllib.request.Request:
        login = login_for(request.full_url, self._logins)
        if login:
            request.add_unredirected_header("Authorization", login.header)
        # urllib copies it from the request before, and the next host may be reached without the proxy.
        request.remove_header("Proxy-authorization")
        return request

    https_request = http_request


def proxy_for(scheme: str, place: str) -> Optional[str]:
    """With its login."""
    return None if urllib.request.proxy_bypass(place) else proxies().get(f"{scheme}_proxy")


def make_opener(logins: Sequence[Login], *more: urllib.request.BaseHandler) -> urllib.request.OpenerDirector:
    known = {name[: -len("_proxy")]: url for name, url in proxies().items()}
    secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=cache_trust()))
    return urllib.request.build_opener(urllib.request.ProxyHandler(known), secure, _Logins(logins), *more)


def logins_of_host(url: str) -> List[Login]:
    """The site's, and after them the one that the host's own .netrc has for this URL."""
    own = None
    with contextlib.suppress(OSError, netrc.NetrcParseError):
        own = netrc.netrc(os.environ.get("NETRC")).authenticators(urllib.parse.urlsplit(url).hostname or "")
    return [*site_logins(), *([Login(origin(url), own[0], own[2] or "")] if own else [])]
