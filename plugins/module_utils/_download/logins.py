"""Private: splits the user and password from a URL, and tells which URLs they are for."""

import base64
import re
from typing import Iterable, List, NamedTuple, Optional
from urllib.parse import quote, unquote, urlsplit

# Wider than a URL's grammar, since an error quotes what was mistyped: the scheme may be wrong or missing, and the
# password need not be percent-encoded. After the colon, a port is no password. An image's digest is no host.
LOGIN = re.compile(
    r"""
    (?P<scheme> (?<![\w.+-]) (?: [\w+]+:/{1,2} | \w*// ) | (?<![^\s"'=,;\[{(]) (?<!/\[) (?=[\w.%+@-]+:[^\s/\\]) )
    (?P<login>
        (?: [^\s/:"',\[] | (?<=\w)'(?=\w) )* : (?! \d+(?:[/\s]|["'](?:[\s,:\]}]|$)|,\s) ) (?:(?!://).)*?
        | (?: (?<=http://) | (?<=https://) ) [^\s/:"',\[]+
    )
    @ (?!sha256:) (?! (?:(?!["'],|,\w+:/)[^\s/])*@ )
    (?= (?P<rest> [^\s"',;]* ) )
    """,
    re.VERBOSE | re.IGNORECASE,
)
URL = re.compile(r"https?://[^\s\"'<>]+", re.IGNORECASE)


class Login(NamedTuple):
    """`place` is the URL without it."""

    place: str
    user: str
    password: str

    @property
    def header(self) -> str:
        return "Basic " + base64.b64encode(f"{self.user}:{self.password}".encode("utf-8", "surrogateescape")).decode()

    def put_into(self, url: str) -> str:
        user, password = (quote(part, safe="", errors="surrogateescape") for part in (self.user, self.password))
        return url.replace("://", f"://{user}:{password}@", 1)


def without_logins(text: str) -> str:
    return LOGIN.sub(r"\g<scheme>", text) if "@" in text else text


def logins_in(text: str) -> List[Login]:
    logins = []
    for found in LOGIN.finditer(text):
        user, password = (unquote(part, errors="surrogateescape") for part in found["login"].partition(":")[::2])
        logins.append(Login(found["scheme"].rpartition("+")[2] + found["rest"], user, password))
    return logins


def origin(url: str) -> str:
    """The scheme, host and port. Empty for what is no URL."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    usual_port = {"http": ":80$", "https": ":443$"}.get(parts.scheme)
    return f"{parts.scheme}://{re.sub(usual_port, '', parts.netloc.lower())}" if usual_port else ""


def login_for(url: str, logins: Iterable[Login]) -> Optional[Login]:
    """Any of that server's, as an index keeps its files beside it. The one for the nearest folder wins."""

    def nearness(login: Login) -> int:
        folders = urlsplit(login.place).path.rstrip("/").split("/")
        shared = [one == other for one, other in zip(folders, urlsplit(url).path.split("/"))]
        return 2 * [*shared, False].index(False) + all(shared)

    # A server may send its clients from http to https, and never the other way.
    servers = {origin(url), origin(url).replace("https://", "http://")} - {""}
    return max((login for login in logins if origin(login.place) in servers), key=nearness, default=None)


def with_logins(text: str, logins: Iterable[Login]) -> str:
    """Only for what root alone can read."""
    known = list(logins)

    def restored(url: str) -> str:
        login = login_for(url, known)
        return login.put_into(url) if login else url

    return URL.sub(lambda found: restored(found.group()), text)
