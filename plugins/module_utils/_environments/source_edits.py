"""Private: the edits that a torch release's source needs for compute capability 3.0. For 3.5 it needs none."""

import os
from typing import Dict, List, NamedTuple, Sequence

from .._host.errors import HostError


class Edit(NamedTuple):
    file: str
    old: str
    new: str


EXTENSION_BUILDER = "torch/utils/cpp_extension.py"
ACCEPT_IN_EXTENSIONS = [
    Edit(EXTENSION_BUILDER, "supported_arches = ['3.5', ", "supported_arches = ['3.0', '3.5', "),
    Edit(EXTENSION_BUILDER, "('Kepler', '3.5+PTX')", "('Kepler', '3.0;3.5+PTX')"),
]
# Later releases compare the card with the architectures that they were built for.
DO_NOT_WARN = Edit("torch/cuda/__init__.py", "if capability == (3, 0) or major < 3:", "if capability < (3, 0):")
BY_SERIES = {
    "1.8": [*ACCEPT_IN_EXTENSIONS, DO_NOT_WARN],
    **{f"1.{minor}": ACCEPT_IN_EXTENSIONS for minor in range(9, 13)},
}


def edits_for(version: str, architectures: Sequence[str]) -> List[Edit]:
    if "3.0" not in architectures:
        return []
    series = ".".join(version.split(".")[:2])
    if series not in BY_SERIES:
        raise HostError(f"No edits are known that make torch {version} build for 3.0. Set torch_version to 1.10.2.")
    return BY_SERIES[series]


def _read(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with open(path, encoding="utf-8", newline="") as file:
        return file.read()


def apply_edits(source: str, version: str, architectures: Sequence[str]) -> None:
    """All or none. An edit that is there already is left."""
    texts: Dict[str, str] = {}
    for edit in edits_for(version, architectures):
        path = os.path.join(source, edit.file)
        text = texts[path] if path in texts else _read(path)
        if text.count(edit.old) + text.count(edit.new) != 1:
            raise HostError(
                f"{path} is not as in torch {version}: it should have `{edit.old}` once, and has it "
                f"{text.count(edit.old)} times. Point torch_build_sources at that release's source."
            )
        texts[path] = text.replace(edit.old, edit.new)
    for path, text in texts.items():
        with open(path + ".new", "w", encoding="utf-8", newline="") as file:
            file.write(text)
        os.replace(path + ".new", path)
