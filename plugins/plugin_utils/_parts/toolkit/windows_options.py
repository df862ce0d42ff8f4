"""Private: the variables that say what a toolkit on Windows comes with."""

from __future__ import annotations

import re

from ..._catalog.windows import components
from ..._model.arguments import Options
from ..._model.errors import InputError, did_you_mean, listing
from ..._model.spelling import plain, read_choice, read_list
from ..._model.version import Version

SETS = {"minimal": ("minimal",), "auto": ("minimal", "auto")}


def read_build_tools(options: Options) -> str:
    word = plain(options.get("cuda_toolkit_build_tools"), "cuda_toolkit_build_tools")
    word = {"true": "install", "yes": "install", "false": "check", "no": "check"}.get(word, word)
    return read_choice(word, "cuda_toolkit_build_tools", ("check", "install", "ignore"))


def _component_words(options: Options) -> list[str]:
    typed = read_list(options.get("cuda_toolkit_components"), r"[,;\s]+")
    words = [plain(word, "cuda_toolkit_components") for word in typed]
    return [re.sub(r"_\d+\.\d+$", "", word.replace("-", "_")) for word in words if word] or ["auto"]


def names_components(options: Options) -> bool:
    return not set(_component_words(options)) <= SETS.keys()


def read_components(options: Options, cuda: Version) -> list[str]:
    """Never empty and never the driver: given no names, the installer would also install its own, older driver."""
    words = _component_words(options)
    known = [*SETS, *(row.name for row in components())]
    for word in words:
        if word == "display.driver":
            raise InputError("cuda_toolkit_components names the driver. Choose that with nvidia_driver_version.")
        if word not in known:
            hint = did_you_mean(word, known) or f" Known are {listing(known)}."
            raise InputError(f"cuda_toolkit_components has the unknown name {word!r}.{hint}")
    sets = {"minimal", *(name for word in words for name in SETS.get(word, ()))}
    return [row.name for row in components() if row.is_in(cuda) and (row.set in sets or row.name in words)]
