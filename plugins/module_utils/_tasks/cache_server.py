"""Private: installs Squid, and runs the lab's cache with it."""

import contextlib
import json
import os
import re
import shutil
import tempfile
import time
from typing import Any, Dict, Iterator, Optional

from .._download.cache_client import CLIENT_SHAPE, cache_trouble
from .._environments.python_tools import must_run
from .._host.accounts import find_user
from .._host.errors import HostError
from .._host.machine import Machine, free_bytes, require_trusted, write_atomically
from .._host.shape import Misshapen, read_stored
from .._packages.families import package_manager
from . import squid_files as files
from .squid_files import Settings, Squid
from .transaction import apply_transaction

STOCK_UNIT = "/etc/systemd/system/squid.service"
MAKERS = ("/usr/lib*/squid/security_file_certgen", "/usr/sbin/security_file_certgen")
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


def _find_squid(machine: Machine) -> Optional[Squid]:
    program = machine.which("squid")
    maker = next((path for pattern in MAKERS for path in machine.glob(pattern)), None)
    if not (program and maker and machine.which("openssl")):
        return None
    user = re.search(r"--with-default-user=(\w+)", machine.run([program, "-v"]).stdout)
    return Squid(program, maker, user.group(1) if user else "squid")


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
    with tempfile.TemporaryDirectory(dir=files.FOLDER) as folder:
        write_atomically(folder + "/request", AUTHORITY)
        options = ("-x509", "-newkey", "rsa:2048", "-nodes", "-days", "7300", "-config", folder + "/request")
        must_run("make a certificate", "openssl", "req", *options, "-keyout", folder + "/key", "-out", folder + "/pem")
        os.chmod(folder + "/key", 0o600)
        os.replace(folder + "/key", files.KEY)
        os.replace(folder + "/pem", files.CERTIFICATE)


def _stored_client(machine: Machine) -> Dict[str, Any]:
    """All of it can be worked out again, so one that cannot be read is written anew."""
    try:
        return read_stored(machine, files.CLIENT, {**CLIENT_SHAPE, "asked": list, "megabytes": int}) or {}
    except Misshapen:
        return {}


def _megabytes(machine: Machine, settings: Settings) -> int:
    """Squid stops when its disk is full. The size that was settled stays, since the cache itself takes the room."""
    client = _stored_client(machine)
    if client.get("asked") == [settings["folder"], settings["megabytes"]]:
        return int(client["megabytes"])
    used = machine.run(["du", "-sm", settings["folder"]], None).stdout.split()
    return int(min(settings["megabytes"], ((free_bytes(settings["folder"]) >> 20) + int(used[0] if used else 0)) * 0.8))


def _own_folder(machine: Machine, folder: str) -> None:
    """The folder itself is Squid's, but whoever can replace it could have root give Squid any other."""
    for path in (os.path.normpath(folder), machine.resolve(folder)):
        require_trusted(machine.exposure(os.path.dirname(path)), f"gpu_cache_dir cannot be {folder}")
    found = os.listdir(folder) if machine.exists(folder) else []
    if any(not re.fullmatch(r"[0-9A-F]{2}|swap\.state.*|lost\+found", name) for name in found):
        raise HostError(f"gpu_cache_dir is {folder}, which holds other files. Choose a new or an empty folder.")


def _write_settings(machine: Machine, squid: Squid, text: str) -> None:
    """Settings that Squid rejects never replace those that work. They may hold the password of the site's proxy."""
    with tempfile.NamedTemporaryFile("w", dir=files.FOLDER) as file:
        file.write(text)
        file.flush()
        must_run("get Squid to accept its settings", squid.program, "-n", "gpulab", "-k", "parse", "-f", file.name)
        write_atomically(files.SETTINGS, text, os.stat(file.name))


def _wait_until_it_serves(machine: Machine, settings: Settings) -> None:
    listen = settings["listen"] if settings["listen"] not in (None, "0.0.0.0", "[::]") else "127.0.0.1"
    deadline = time.monotonic() + START_SECONDS
    while cache_trouble(f"http://{listen}:{settings['port']}", refusal_will_do=True):
        if time.monotonic() > deadline:
            log = machine.run(["journalctl", "--unit", files.SERVICE, "--lines=8", "--output=cat"]).tail(8)
            raise HostError(f"The cache does not answer on port {settings['port']}. Is the port taken?\n{log}")
        time.sleep(0.2)


def set_up_cache(machine: Machine, settings: Settings, check_mode: bool) -> Dict[str, Any]:
    _own_folder(machine, settings["folder"])
    found = _find_squid(machine)
    if check_mode and not found:
        return {"changed": True}
    squid, megabytes = found or _install(machine), _megabytes(machine, settings)
    text, unit = files.squid_settings(settings, squid, megabytes), files.service_unit(squid)
    has_authority = machine.exists(files.KEY) and machine.exists(files.CERTIFICATE)
    is_up = all(machine.run(["systemctl", test, files.SERVICE]).rc == 0 for test in ("is-active", "is-enabled"))
    is_same = (machine.read(files.SETTINGS), machine.read(files.UNIT)) == (text, unit)
    needs_start = not (found and has_authority and is_up and is_same and machine.exists(settings["folder"]))
    if check_mode:
        return {"changed": needs_start or _stored_client(machine).get("url") != settings["url"]}
    if needs_start:
        for folder in (files.FOLDER, settings["folder"]):
            os.makedirs(folder, exist_ok=True)
        shutil.chown(settings["folder"], squid.user, find_user(squid.user).pw_gid)
        if not has_authority:
            _make_authority()
        _write_settings(machine, squid, text)
        machine.write(files.UNIT, unit)
        for words in (["daemon-reload"], ["enable", files.SERVICE], ["restart", files.SERVICE]):
            must_run(f"start {files.SERVICE}", "systemctl", *words)
    _wait_until_it_serves(machine, settings)
    client = {
        "format": 1,
        "url": settings["url"],
        "certificate": machine.read(files.CERTIFICATE),
        "asked": [settings["folder"], settings["megabytes"]],
        "megabytes": megabytes,
    }
    return {"changed": machine.write(files.CLIENT, json.dumps(client, indent=1) + "\n") or needs_start, **client}
