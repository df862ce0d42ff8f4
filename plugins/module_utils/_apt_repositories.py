"""Private: adds a vendor's flat apt repository, in peace with the entries that the host has for it."""

import re
import tempfile
from typing import Any, Mapping

from . import _paths
from ._apt_sources import Entry, entries
from ._download import download_key
from ._machine import Machine, write_atomically
from ._openpgp import read_keys
from ._read_apt_keys import fingerprints_of, place_of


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
    same = [
        one for one in entries(machine) if place_of(one.uri) == place_of(repository["url"]) and one.file != own_file
    ]
    keys = [fingerprints_of(machine, entry) for entry in same]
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
