"""Private: what the lab's cache needs beside its settings and its service, which the role gpu_cache writes."""

import contextlib
import json
import os
import re
import tempfile
import time
from typing import Iterator, List, Optional, Union, cast

from .._download.cache_client import CLIENT_SHAPE, cache_trouble
from .._environments.python_tools import must_run
from .._host.accounts import find_user
from .._host.errors import HostError
from .._host.machine import Machine, free_bytes, require_trusted, write_atomically
from .._host.shape import Misshapen, read_stored
from .._host.trust import Exposure
from .._host.typed import TypedDict
from .._packages.families import package_manager
from .transaction import apply_transaction

SERVICE = "gpulab-cache"
FOLDER = "/etc/gpulab/cache"
CLIENT, CERTIFICATE, KEY = FOLDER + "/client.json", FOLDER + "/authority.pem", FOLDER + "/authority.key"
READ_AT_START = (FOLDER + "/squid.conf", CERTIFICATE, f"/etc/systemd/system/{SERVICE}.service")
STOCK_UNIT = "/etc/systemd/system/squid.service"
MAKERS = ("/usr/lib*/squid/security_file_certgen", "/usr/sbin/security_file_certgen")
SQUID_USERS = ("proxy", "squid")
START_SECONDS = 30
AUTHORITY = """[req]
distinguished_name = name
x509_extensions = authority
prompt = no
[name]
CN = gpulab.cuda download cache
[authority]
basicConstraints = critical, CA:true, pathlen:0
keyUsage = critical, keyCertSign, cRLSign
subjectKeyIdentifier = hash
"""


class Parent(TypedDict):
    host: str
    port: int


class Settings(TypedDict):
    url: str
    listen: Optional[str]
    port: int
    clients: List[str]
    folder: str
    megabytes: int
    parent: Optional[Parent]
    direct: List[str]


class Squid(TypedDict):
    program: str
    certificate_maker: str
    user: str


class Prepared(TypedDict, total=False):
    changed: bool
    squid: Squid
    megabytes: int
    needs_start: bool


class Client(TypedDict, total=False):
    format: int
    url: str
    certificate: Optional[str]
    asked: List[Union[str, int]]
    megabytes: int


def _find_squid(machine: Machine) -> Optional[Squid]:
    program = machine.which("squid")
    maker = next((path for pattern in MAKERS for path in machine.glob(pattern)), None)
    if not (program and maker and machine.which("openssl")):
        return None
    user = re.search(r"--with-default-user=(\w+)", machine.run([program, "-v"]).stdout)
    return {"program": program, "certificate_maker": maker, "user": user.group(1) if user else "squid"}


@contextlib.contextmanager
def _stock_service_kept_off(machine: Machine) -> Iterator[None]:
    """Debian would start it, on a port that the site may use for something else."""
    if machine.which("squid") or os.path.lexists(STOCK_UNIT):
        yield
        return
    os.symlink("/dev/null", STOCK_UNIT)
    try:
        yield
    finally:
        os.unlink(STOCK_UNIT)
        machine.run(["systemctl", "disable", "squid.service"])


def _install(machine: Machine) -> Squid:
    """Debian's plain squid cannot cache HTTPS. The transaction refuses to take it from a site that runs it."""
    package = "squid-openssl" if package_manager(machine) == "apt" else "squid"
    try:
        with _stock_service_kept_off(machine):
            apply_transaction(machine, {"packages": [package, "openssl"]})
    except HostError as error:
        raise HostError(f"{error}\nThe cache needs {package}. Install it by hand, or choose another host.") from error
    squid = _find_squid(machine)
    if not squid:
        raise HostError("This host's Squid cannot cache HTTPS: it has no security_file_certgen. Choose another host.")
    return squid


def _make_authority() -> None:
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        write_atomically(folder + "/request", AUTHORITY)
        options = ("-x509", "-newkey", "rsa:2048", "-nodes", "-days", "7300", "-config", folder + "/request")
        must_run("make a certificate", "openssl", "req", *options, "-keyout", folder + "/key", "-out", folder + "/pem")
        os.chmod(folder + "/key", 0o600)
        os.replace(folder + "/key", KEY)
        os.replace(folder + "/pem", CERTIFICATE)


def _stored_client(machine: Machine) -> Client:
    """All of it can be worked out again, so one that cannot be read is written anew."""
    try:
        return cast(Client, read_stored(machine, CLIENT, {**CLIENT_SHAPE, "asked": list, "megabytes": int}) or {})
    except Misshapen:
        return {}


def _megabytes(machine: Machine, settings: Settings) -> int:
    """Squid stops when its disk is full. The size that was settled stays, since the cache itself takes the room."""
    client = _stored_client(machine)
    if client.get("asked") == [settings["folder"], settings["megabytes"]]:
        return client["megabytes"]
    used = machine.run(["du", "-sm", settings["folder"]], None).stdout.split()
    return int(min(settings["megabytes"], ((free_bytes(settings["folder"]) >> 20) + int(used[0] if used else 0)) * 0.8))


def _own_folder(machine: Machine, folder: str) -> str:
    """Where it really is. Whoever can replace it could have root give Squid any other.

    Squid's own user may own the folder above it, as in /var/spool/squid, since _hand_over follows no link there.
    """
    real = machine.resolve(folder)
    squids_own = [Exposure(os.path.dirname(real), f"the user {user}") for user in SQUID_USERS]
    for path in (os.path.normpath(folder), real):
        exposed = machine.exposure(os.path.dirname(path))
        require_trusted(None if exposed in squids_own else exposed, f"gpu_cache_dir cannot be {folder}")
    found = os.listdir(folder) if machine.exists(folder) else []
    if any(not re.fullmatch(r"[0-9A-F]{2}|swap\.state.*|lost\+found", name) for name in found):
        raise HostError(f"gpu_cache_dir is {folder}, which holds other files. Choose a new or an empty folder.")
    return real


def _hand_over(folder: str, uid: int, gid: int) -> None:
    os.makedirs(folder, exist_ok=True)
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        os.chown(handle, uid, gid)
    finally:
        os.close(handle)


def _runs_with_its_files(machine: Machine) -> bool:
    """A run may have been cut off between writing them and restarting the service."""
    started = machine.modified(f"/run/{SERVICE}.pid")
    if started and any((machine.modified(path) or 0) > started for path in READ_AT_START):
        return False
    return machine.run(["systemctl", "is-active", SERVICE]).rc == 0


def _wait_until_it_serves(machine: Machine, settings: Settings) -> None:
    listen = settings["listen"] if settings["listen"] not in (None, "0.0.0.0", "[::]") else "127.0.0.1"
    deadline = time.monotonic() + START_SECONDS
    while cache_trouble(f"http://{listen}:{settings['port']}", refusal_will_do=True):
        if time.monotonic() > deadline:
            log = machine.run(["journalctl", "--unit", SERVICE, "--lines=8", "--output=cat"]).tail(8)
            raise HostError(f"The cache does not answer on port {settings['port']}. Is the port taken?\n{log}")
        time.sleep(0.2)


def prepare_cache(machine: Machine, settings: Settings, check_mode: bool) -> Prepared:
    folder = _own_folder(machine, settings["folder"])
    found = _find_squid(machine)
    if check_mode and not found:
        return {"changed": True}
    squid, megabytes = found or _install(machine), _megabytes(machine, settings)
    user = find_user(squid["user"])
    has_authority = machine.exists(KEY) and machine.exists(CERTIFICATE)
    has_folder = machine.exists(folder) and os.stat(folder).st_uid == user.pw_uid
    changed = not (found and has_authority and has_folder)
    if changed and not check_mode:
        os.makedirs(FOLDER, exist_ok=True)
        _hand_over(folder, user.pw_uid, user.pw_gid)
        if not has_authority:
            _make_authority()
    needs_start = changed or not _runs_with_its_files(machine)
    return {"changed": changed, "squid": squid, "megabytes": megabytes, "needs_start": needs_start}


def announce_cache(machine: Machine, settings: Settings, megabytes: int, check_mode: bool) -> bool:
    """Whether what the other hosts read has changed."""
    if check_mode:
        return _stored_client(machine).get("url") != settings["url"]
    _wait_until_it_serves(machine, settings)
    client: Client = {
        "format": 1,
        "url": settings["url"],
        "certificate": machine.read(CERTIFICATE),
        "asked": [settings["folder"], settings["megabytes"]],
        "megabytes": megabytes,
    }
    return machine.write(CLIENT, json.dumps(client, indent=1) + "\n")
