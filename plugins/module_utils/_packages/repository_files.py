"""Private: writes a package manager's sources, with each login in that manager's own store, which only root reads."""

import os
import re
from typing import List, Optional, Tuple

from .._download.logins import URL, Login, logins_in, without_logins
from .._host import paths as _paths
from .._host.errors import HostError
from .._host.machine import Machine
from .._host.private_files import is_private, read_exactly, write_file

APT, ZYPPER = "/etc/apt/sources.list.d", "/etc/zypp/repos.d"
OWN_SOURCES = (f"{APT}/gpulab-*.sources", "/etc/yum.repos.d/gpulab-*.repo", f"{ZYPPER}/gpulab-*.repo")
# With several URLs, dnf would give one's login to all.
BASE_URL = re.compile(r"(?m)^baseurl[ \t]*=[ \t]*([^\s,]+@[^\s,]+)[ \t]*\r?$(?!\n[ \t]+\S)")


def _logins_in_urls(text: str) -> List[Login]:
    return [login for url in URL.findall(text) for login in logins_in(url)]


def without_logins_in_urls(text: str) -> str:
    return URL.sub(lambda found: without_logins(found.group()), text)


def store_of(path: str) -> Optional[str]:
    """dnf has none but the file itself."""
    name = os.path.splitext(os.path.basename(path))[0]
    stores = {APT: f"{_paths.APT_LOGINS}/{name}.conf", ZYPPER: f"{_paths.ZYPPER_LOGINS}/{name}"}
    return stores.get(os.path.dirname(path))


def _for_apt(text: str) -> Tuple[str, str]:
    logins = list(dict.fromkeys(_logins_in_urls(text)))
    # apt's store has no way to quote a space. Such a login stays in the sources, which then only root reads.
    if any(re.search(r"\s", login.user + login.password) for login in logins):
        return text, ""
    lines = []
    for login in logins:
        scheme, _slashes, place = login.place.partition("://")
        words = "".join(f" {key} {value}" for key, value in zip(("login", "password"), login[1:]) if value)
        # apt 2 gives a login to plain http only if the scheme is named, and apt 1 knows no schemes.
        lines += [f"machine {login.place}{words}\n"] if scheme == "http" else []
        lines += [f"machine {place}{words}\n"]
    return without_logins_in_urls(text), "".join(lines)


def _options(login: Login) -> str:
    if re.search(r"[\r\n\0]", login.user + login.password):
        raise HostError(f"The login for {login.place} has a line break in it. Check gpu_mirrors.")
    return f"username={login.user}\npassword={login.password}"


def _for_dnf(text: str) -> str:
    def moved(line: str, url: str) -> str:
        return "\n".join([without_logins_in_urls(line), *map(_options, logins_in(url))])

    return BASE_URL.sub(lambda found: moved(found.group(), found.group(1)), text)


def _for_zypper(text: str, name: str) -> Tuple[str, str]:
    for url in BASE_URL.findall(text):
        for login in logins_in(url):
            return text.replace(url, f"{without_logins(url)}?credentials={name}"), _options(login) + "\n"
    return text, ""


def write_sources(machine: Machine, path: str, text: str) -> bool:
    """`text` has the logins in its URLs."""
    store, changed = store_of(path), False
    if store:
        text, logins = _for_apt(text) if path.startswith(APT) else _for_zypper(text, os.path.basename(store))
        changed = write_file(machine, store, _paths.NOTICE + logins, private=True) if logins else machine.remove(store)
    else:
        text = _for_dnf(text)
    has_login = bool(_logins_in_urls(text) or re.search(r"(?m)^password\s*=", text))
    return write_file(machine, path, text, private=has_login) or changed


def remove_sources(machine: Machine, path: str) -> bool:
    removed = [machine.remove(one) for one in (path, store_of(path)) if one]
    return any(removed)


def exposed_logins(machine: Machine) -> List[str]:
    """The collection's files, its copies of other people's included, in which everyone can read a login."""
    patterns = (*OWN_SOURCES, f"/etc/apt/sources.list{_paths.BACKUP}", f"{APT}/*{_paths.BACKUP}")
    paths = (path for pattern in patterns for path in machine.glob(pattern))
    return [path for path in paths if _logins_in_urls(read_exactly(machine, path)) and not is_private(machine, path)]


def hide_logins(machine: Machine) -> bool:
    exposed = exposed_logins(machine)
    for path in exposed:
        if path.endswith(_paths.BACKUP):
            write_file(machine, path, read_exactly(machine, path), private=True)
        else:
            write_sources(machine, path, read_exactly(machine, path))
    return bool(exposed)
