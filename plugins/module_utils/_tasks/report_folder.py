"""Private: writes into a report folder and reads its hosts, on the controller or on the host that publishes it."""

import base64
import contextlib
import json
import os
import zlib
from typing import Dict

from .._host.machine import write_atomically

Files = Dict[str, str]


def write_files(folder: str, files: Files) -> None:
    for name, text in files.items():
        write_atomically(os.path.join(folder, name), text)


def read_host_files(folder: str) -> Files:
    """A file that cannot be read is given as empty."""
    hosts = os.path.join(folder, "hosts")
    names = [name for name in os.listdir(hosts) if name.endswith(".json")] if os.path.isdir(hosts) else []
    files = {f"hosts/{name}": "" for name in names}
    for name in files:
        with contextlib.suppress(OSError, ValueError), open(os.path.join(folder, name), encoding="utf-8-sig") as file:
            files[name] = file.read()
    return files


def exchange_files(folder: str, files: Files) -> Files:
    write_files(folder, files)
    return read_host_files(folder)


def pack(files: Files, way: str) -> str:
    """`way` keeps an answer from ever equalling the request, which Ansible would mask because it is `no_log`."""
    return base64.b64encode(zlib.compress(json.dumps({"way": way, "files": files}).encode())).decode()


def unpack(packed: str) -> Files:
    files: Files = json.loads(zlib.decompress(base64.b64decode(packed)).decode())["files"]
    return files
