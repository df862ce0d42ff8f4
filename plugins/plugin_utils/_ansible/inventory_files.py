"""Private: finds inventory files that were saved in a way that Ansible misreads, or skips without naming the cause."""

from __future__ import annotations

import codecs
import functools
import os
from collections.abc import Iterator
from pathlib import Path

import yaml

VARIABLE_FOLDERS = ("group_vars", "host_vars")
VARIABLE_SUFFIXES = ("", ".yml", ".yaml", ".json")


def _visible_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def _files(source: Path, ignored: tuple[str, ...]) -> Iterator[Path]:
    if os.path.isdir(source):
        yield from (path for path in _visible_files(source) if not path.name.endswith(ignored))
    elif os.path.isfile(source):
        yield source
        for name in VARIABLE_FOLDERS:
            yield from (path for path in _visible_files(source.parent / name) if path.suffix in VARIABLE_SUFFIXES)


def _is_yaml(path: Path) -> bool:
    if path.suffix in (".yml", ".yaml", ".json"):
        return True
    try:
        return isinstance(yaml.load(path.read_bytes(), yaml.BaseLoader), dict)
    except yaml.YAMLError:
        return False


def _complaint(path: Path) -> str | None:
    try:
        with open(path, "rb") as file:
            start = file.read(len(codecs.BOM_UTF8))
    except OSError:
        return None
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return f"{path} is saved as UTF-16, which Ansible cannot read. Save it as UTF-8 without a BOM."
    if start == codecs.BOM_UTF8 and not _is_yaml(path):
        return (
            f"{path} starts with a byte order mark (BOM), which Ansible takes for a part of the first line. "
            "Save it as UTF-8 without a BOM."
        )
    return None


@functools.cache
def misread_files(sources: tuple[str, ...], ignored: tuple[str, ...]) -> list[str]:
    """A source may also be a list of hosts. `ignored` are the endings that Ansible passes over in a folder."""
    paths = {path for source in sources for path in _files(Path(source), ignored)}
    return [complaint for path in sorted(paths) if (complaint := _complaint(path))]
