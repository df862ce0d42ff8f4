"""Private: a download that is resumed when it breaks off, and gets its name only when it is whole and checked."""

import contextlib
import hashlib
import http.client
import os
import posixpath
import re
import shutil
import time
import urllib.error
from typing import Optional, Sequence

from ansible.module_utils.urls import ConnectionError as UrlError
from ansible.module_utils.urls import open_url

from . import _paths
from ._errors import HostError
from ._machine import require_space
from ._openpgp import read_keys

ATTEMPTS = 4
PAUSE_SECONDS = 2.0
TIMEOUT_SECONDS = 60
MAX_KEY_BYTES = 1 << 20


class NotThere(HostError):
    pass


def shown(url: str) -> str:
    return re.sub(r"//[^/]*@", "//", url)


def _matches(path: str, checksum: Optional[str]) -> bool:
    if not checksum:
        return True
    algorithm, expected = checksum.split(":")
    digest = hashlib.new(algorithm)
    with open(path, "rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest() == expected


def _attempt(url: str, partial: str) -> None:
    have = os.path.getsize(partial) if os.path.exists(partial) else 0
    headers = {"Range": f"bytes={have}-"} if have else {}
    response = open_url(
        url, headers=headers, timeout=TIMEOUT_SECONDS, force_basic_auth=url != shown(url), decompress=False
    )
    with contextlib.closing(response), open(partial, "ab" if response.getcode() == 206 else "wb") as file:
        length = response.headers.get("Content-Length")
        require_space(partial, int(length or 0), f"the download of {shown(url)}")
        start = file.tell()
        shutil.copyfileobj(response, file, 1 << 20)
        if length and file.tell() - start != int(length):
            raise http.client.HTTPException("the connection broke off")


def _fetch(url: str, partial: str) -> None:
    for attempt in range(1, ATTEMPTS + 1):
        try:
            return _attempt(url, partial)
        except (OSError, http.client.HTTPException, UrlError) as error:
            refused = isinstance(error, urllib.error.HTTPError) and error.code < 500 and error.code not in (408, 429)
            if refused or attempt == ATTEMPTS or url.startswith("file:"):
                message = f"Could not download {shown(url)}: {error}. Check the network, gpu_proxy and gpu_mirrors."
                raise (NotThere if refused or url.startswith("file:") else HostError)(message) from error
            time.sleep(PAUSE_SECONDS * attempt)


def download(urls: Sequence[str], checksum: Optional[str], folder: str = _paths.DOWNLOADS) -> str:
    """From the first URL that has the file."""
    path = os.path.join(folder, posixpath.basename(urls[0]))
    if os.path.exists(path) and _matches(path, checksum):
        return path
    os.makedirs(folder, exist_ok=True)
    partial = f"{path}.{os.getpid()}.partial"
    try:
        for url in urls:
            try:
                _fetch(url, partial)
                break
            except NotThere:
                if url == urls[-1]:
                    raise
        if not _matches(partial, checksum):
            raise HostError(
                f"{shown(url)} does not have the checksum {checksum}, so it was not used. "
                "Check the mirror; if the vendor has replaced the file, give its checksum in gpu_checksums."
            )
        os.replace(partial, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(partial)
    return path


def download_key(url: str, fingerprints: Sequence[str], folder: str) -> bytes:
    """Only the expected keys: a package manager trusts every key in the file that it is given."""
    with open(download([url], None, folder), "rb") as file:
        keys = read_keys(file.read(MAX_KEY_BYTES))
    if not set(keys) & set(fingerprints):
        found = f"has the fingerprint {', '.join(keys)}" if keys else "is no OpenPGP key"
        raise HostError(
            f"The key {shown(url)} {found}, and {' or '.join(fingerprints)} was expected. Nothing was installed. "
            "If your mirror signs with a key of its own, give its fingerprint in gpu_keys."
        )
    return b"".join(key for fingerprint, key in keys.items() if fingerprint in fingerprints)
