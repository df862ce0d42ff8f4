"""Private: a proxy on loopback that adds the logins to the requests of pip, uv, micromamba and git.

These run as an environment's owner, who can read all that they are given. So they are given no password, but the key
to this proxy, which lives as long as they do and only downloads. A process that has been root is closed to the owner.
"""

import contextlib
import hashlib
import http.client
import http.server
import re
import secrets
import select
import shutil
import socket
import socketserver
import threading
import urllib.parse
import urllib.request
from typing import Dict, Iterator, List, Mapping, NamedTuple, Sequence, Tuple

from .http import make_opener, proxy_for
from .logins import URL, Login, login_for, logins_in, origin, without_logins
from .route import PROXY_VARIABLES, proxies, site_logins

TIMEOUT_SECONDS = 300
BLOCK_BYTES = 1 << 18
SERVER = re.compile(r"https://[\w.:\[\]-]+", re.IGNORECASE)
PAGE = re.compile("html|pypi.simple")
OWN_HEADERS = ("connection", "keep-alive", "host", "proxy-authorization", "proxy-connection", "transfer-encoding")
NETWORK_ERRORS = (OSError, ValueError, http.client.HTTPException)


def _aliases() -> Dict[str, str]:
    """No login can be added inside TLS, so each https server gets an http address, and the relay speaks TLS to it.

    pip takes plain http only from loopback. The address stays the same, since the installers' caches go by it.
    """
    servers = {origin(login.place).replace("http://", "https://") for login in site_logins()} - {""}
    return {one: "http://127.{}.{}.{}".format(*hashlib.sha256(one.encode()).digest()) for one in servers}


def _with_aliases(text: str) -> str:
    aliases = _aliases()
    return SERVER.sub(lambda found: aliases.get(origin(found.group()), found.group()), text)


def without_aliases(text: str) -> str:
    for server, alias in _aliases().items():
        text = server.join(re.split(re.escape(alias) + r"(?!\d)", text))
    return text


class _EveryAnswer(urllib.request.HTTPErrorProcessor):
    """Redirects and errors are for the client to act on."""

    def http_response(
        self, request: urllib.request.Request, response: http.client.HTTPResponse
    ) -> http.client.HTTPResponse:
        return response

    https_response = http_response


def _connect(place: str) -> socket.socket:
    proxy = proxy_for("https", place)
    if proxy:
        address = without_logins(proxy).rpartition("://")[2].rstrip("/")
        connection = http.client.HTTPConnection(address, timeout=TIMEOUT_SECONDS)
        logins = logins_in(proxy)
        connection.set_tunnel(place, headers={"Proxy-Authorization": logins[0].header} if logins else None)
    else:
        connection = http.client.HTTPConnection(place, timeout=TIMEOUT_SECONDS)
    connection.connect()
    return connection.sock


class _Handler(http.server.BaseHTTPRequestHandler):
    server: "_Relay"
    timeout = TIMEOUT_SECONDS

    def log_message(self, *_details: object, **_more: object) -> None:
        """A module's output is its result alone."""

    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        if secrets.compare_digest(
            self.headers.get("Proxy-Authorization", "").encode(), self.server.key.header.encode()
        ):
            return True
        self._begin(407, "Proxy Authentication Required", [("Proxy-Authenticate", 'Basic realm="gpulab"')])
        return False

    def _begin(self, status: int, reason: str, headers: Sequence[Tuple[str, str]] = ()) -> None:
        self.send_response_only(status, reason)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    def _fail(self, error: Exception) -> None:
        self.server.troubles.append(f"{without_aliases(self.path)}: {without_logins(str(error))}")
        self._begin(502, "Bad Gateway")

    def do_CONNECT(self) -> None:
        try:
            far = _connect(self.path)
        except NETWORK_ERRORS as error:
            return self._fail(error)
        with far:
            self._begin(200, "Connected")
            other = {far: self.connection, self.connection: far}
            while True:
                ready = select.select(list(other), [], [], TIMEOUT_SECONDS)[0]
                block = ready[0].recv(BLOCK_BYTES) if ready else b""
                if not block:
                    return None
                other[ready[0]].sendall(block)

    def _request(self) -> urllib.request.Request:
        headers = {name: value for name, value in self.headers.items() if name.lower() not in OWN_HEADERS}
        if PAGE.search(self.headers.get("Accept", "")):
            headers = {name: value for name, value in headers.items() if name.lower() != "accept-encoding"}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        return urllib.request.Request(without_aliases(self.path), body, headers, method=self.command)

    def do_GET(self) -> None:
        if not origin(self.path):
            return self._begin(400, "Bad Request")
        try:
            answer = self.server.opener.open(self._request(), timeout=TIMEOUT_SECONDS)
        except NETWORK_ERRORS as error:
            return self._fail(error)
        if answer.status in (401, 407):
            refusal = f"{without_aliases(self.path)} answers {answer.status} {answer.reason}."
            self.server.troubles.append(
                f"{refusal} Check the login in {'gpu_proxy' if answer.status == 407 else 'its URL'}."
            )
        with answer:
            headers = [
                (name, _with_aliases(value) if name.lower() == "location" else value)
                for name, value in answer.headers.items()
                if name.lower() not in (*OWN_HEADERS, "set-cookie")
            ]
            if self.command == "GET" and PAGE.search(answer.headers.get("Content-Type", "")):
                # Its links may be absolute, and a server may write the login that it was asked with into them.
                page = URL.sub(lambda found: without_logins(found.group()), answer.read().decode("latin-1"))
                self._begin(
                    answer.status, answer.reason, [one for one in headers if one[0].lower() != "content-length"]
                )
                self.wfile.write(_with_aliases(page).encode("latin-1"))
            else:
                self._begin(answer.status, answer.reason, headers)
                shutil.copyfileobj(answer, self.wfile, BLOCK_BYTES)
        return None

    do_HEAD = do_GET

    def do_POST(self) -> None:
        """Only git's way to ask for a download."""
        if urllib.parse.urlsplit(self.path).path.endswith("/git-upload-pack"):
            self.do_GET()
        else:
            self._begin(403, "Forbidden")


class _Relay(socketserver.ThreadingMixIn, http.server.HTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, troubles: List[str]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.key = Login(f"http://127.0.0.1:{self.server_port}", "gpulab", secrets.token_hex())
        self.opener = make_opener(site_logins(), _EveryAnswer())
        self.troubles = troubles

    def handle_error(self, *_details: object, **_more: object) -> None:
        """A connection that breaks off is for the client to notice."""


class Relayed(NamedTuple):
    """`troubles` fills with why servers refused or could not be reached, which the program may not know or say."""

    command: Sequence[str]
    environment: Mapping[str, str]
    troubles: List[str]


@contextlib.contextmanager
def relayed(command: Sequence[str], environment: Mapping[str, str]) -> Iterator[Relayed]:
    """A program that needs no login is left as it is, with the host's own settings for proxies and certificates."""
    urls = URL.findall(" ".join([*command, *environment.values()]))
    if not (any(login_for(url, site_logins()) for url in urls) or any(map(logins_in, proxies().values()))):
        yield Relayed(command, environment, [])
        return
    with _Relay([]) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.02,), daemon=True).start()
        settings = {name: _with_aliases(value) for name, value in environment.items()}
        settings.update(dict.fromkeys((*PROXY_VARIABLES, "PIP_PROXY"), relay.key.put_into(relay.key.place)))
        settings.update(no_proxy="", NO_PROXY="", PIP_NO_INPUT="1")
        try:
            yield Relayed(list(map(_with_aliases, command)), settings, relay.troubles)
        finally:
            relay.shutdown()
