"""Private: a vendor's flat apt repository: the entries that the host has for it, their keys, and ours."""

import re
import tempfile
from typing import Any, Dict, List, Mapping, Optional, Set

from . import _paths
from ._apt_sources import Entry, entries
from ._download import download_key
from ._machine import Machine, write_atomically
from ._openpgp import read_keys

VENDOR_PLACE = re.compile(r"/compute/cuda/repos/|/libnvidia-container/")


def _place(uri: str) -> str:
    return (
        re.sub(r"^\w+://([^/]*@)?", "", uri)
        .rstrip("/")
        .replace("$(ARCH)", "")
        .replace("/amd64", "/")
        .replace("/arm64", "/")
        .rstrip("/")
    )


def _fingerprints(machine: Machine, entry: Entry) -> Optional[Set[str]]:
    """None where it is not known which keys the entry trusts."""
    signed_by = entry.options.get("signed-by")
    if entry.options.get("trusted") == "yes" or (signed_by and "/" not in signed_by):
        return None
    if signed_by and "BEGIN PGP" in signed_by:
        return set(read_keys(signed_by.encode()))
    paths = (
        re.split(r"[,\s]+", signed_by)
        if signed_by
        else machine.glob("/etc/apt/trusted.gpg") + machine.glob("/etc/apt/trusted.gpg.d/*")
    )
    return {fingerprint for path in paths for fingerprint in read_keys(machine.content(path) or b"")}


def vendor_entries(machine: Machine) -> List[Dict[str, Any]]:
    found = [(entry, _fingerprints(machine, entry)) for entry in entries(machine) if VENDOR_PLACE.search(entry.uri)]
    return [
        {
            "file": entry.file,
            "place": _place(entry.uri),
            "signed_by": entry.options.get("signed-by"),
            "keys": keys if keys is None else sorted(keys),
        }
        for entry, keys in found
    ]


def _disable(machine: Machine, entry: Entry) -> None:
    text = machine.read(entry.file) or ""
    if not machine.exists(entry.file + _paths.BACKUP):
        machine.write(entry.file + _paths.BACKUP, text)
    if entry.file.endswith(".list"):
        text = re.sub(rf"(?m)^(?={re.escape(entry.text)}[ \t\r]*$)", "# Disabled by gpulab.cuda: ", text, count=1)
    else:
        blocks = re.split(r"(\n\s*\n)", text)
        text = "".join(
            re.sub(r"(?im)^enabled:.*\n?", "", block).rstrip("\n") + "\nEnabled: no\n" if entry.uri in block else block
            for block in blocks
        )
    write_atomically(machine.root + entry.file, text)


def _keyring(machine: Machine, repository: Mapping[str, Any]) -> str:
    """Where the vendor's own instructions put it, so that following them later cannot break apt."""
    for path in (repository["keyring"], f"/etc/apt/keyrings/gpulab-{repository['name']}.gpg"):
        content = machine.content(path)
        if content and set(read_keys(content)) & set(repository["fingerprints"]):
            return str(path)
        if content is None:
            break
    with tempfile.TemporaryDirectory() as folder:
        write_atomically(machine.root + path, download_key(repository["key_url"], repository["fingerprints"], folder))
    return str(path)


def add_repository(machine: Machine, repository: Mapping[str, Any]) -> bool:
    """An entry of the host's own that has the right key is kept. apt cannot read two that name different keys."""
    own_file = f"/etc/apt/sources.list.d/gpulab-{repository['name']}.sources"
    same = [one for one in entries(machine) if _place(one.uri) == _place(repository["url"]) and one.file != own_file]
    keys = [_fingerprints(machine, entry) for entry in same]
    sound = [entry for entry, known in zip(same, keys) if known is None or known & set(repository["fingerprints"])]
    kept = max(sound, key=lambda entry: entry.options.get("signed-by") == repository["keyring"], default=None)
    keyring = kept.options.get("signed-by") if kept else _keyring(machine, repository)
    clashing = [entry for entry in same if kept is None or entry.options.get("signed-by") != keyring]
    for entry in clashing:
        _disable(machine, entry)
    if kept:
        return machine.remove(own_file) or bool(clashing)
    text = f"{_paths.NOTICE}Types: deb\nURIs: {repository['url']}\nSuites: /\nSigned-By: {keyring}\n"
    return machine.write(own_file, text) or bool(clashing)
