"""Private: adds a vendor's flat apt repository, in peace with the entries that the host has for it."""

import os
import re
import tempfile

from .._download.files import download_key
from .._download.logins import with_logins
from .._download.openpgp import read_keys
from .._download.route import site_logins
from .._host import paths as _paths
from .._host.machine import Machine, write_atomically
from .._host.private_files import read_exactly, rewrite_file
from .apt_keys import fingerprints_of, place_of
from .apt_sources import Entry, entries
from .repository_files import remove_sources, write_sources
from .shapes import Repository


def _disable(machine: Machine, entry: Entry) -> None:
    text = read_exactly(machine, entry.file)
    if not machine.exists(entry.file + _paths.BACKUP):
        original = machine.root + entry.file
        write_atomically(original + _paths.BACKUP, machine.content(entry.file) or b"", os.stat(original))
    if entry.file.endswith(".list"):
        # The entry was read with replacement characters, which only its comment can have.
        source = re.escape(entry.text.partition("#")[0].rstrip())
        text = re.sub(rf"(?m)^(?={source}[ \t\r]*(#.*)?$)", "# Disabled by gpulab.cuda: ", text, count=1)
    else:
        blocks = re.split(r"(\r?\n\s*\n)", text)
        text = "".join(
            re.sub(r"(?im)^enabled:.*\n?", "", block).rstrip("\r\n") + "\nEnabled: no\n"
            if entry.uri in block
            else block
            for block in blocks
        )
    rewrite_file(machine, entry.file, text)


def _keyring(machine: Machine, repository: Repository) -> str:
    """Where the vendor's own instructions put it, so that following them later cannot break apt."""
    for path in (repository["keyring"], f"/etc/apt/keyrings/gpulab-{repository['name']}.gpg"):
        content = machine.content(path)
        if content and set(read_keys(content)) & set(repository["fingerprints"]):
            return path
        if content is None:
            break
    with tempfile.TemporaryDirectory() as folder:
        write_atomically(machine.root + path, download_key(repository["key_url"], repository["fingerprints"], folder))
    return path


def add_repository(machine: Machine, repository: Repository) -> bool:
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
        return remove_sources(machine, own_file) or bool(clashing)
    url = with_logins(repository["url"], site_logins())
    text = f"{_paths.NOTICE}Types: deb\nURIs: {url}\nSuites: /\nSigned-By: {keyring}\n"
    return write_sources(machine, own_file, text) or bool(clashing)
