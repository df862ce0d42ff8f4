"""Private: reads cudnn_by_toolkit, which wishes for a cuDNN in each toolkit."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..._model.arguments import Options
from ..._model.errors import InputError
from ..._model.spelling import mapping_of, plain, structured

CUDNN_KEYS = ("version", "source", "archive", "checksum")


def read_by_toolkit(options: Options) -> dict[str, Options]:
    variable = "cudnn_by_toolkit"
    entries = structured(options.get(variable), variable) or {}
    if not isinstance(entries, Mapping):
        raise InputError(f'{variable} is {entries!r}, but must map toolkits to cuDNN versions: {{"11.8": "8.9"}}.')
    by_series = {}
    for key, entry in entries.items():
        series = re.fullmatch(r"(?:cuda[\s-]*|v)?(\d+)[.-](\d+)(?:\.\d+)?", plain(key, variable))
        if not series:
            raise InputError(f'{variable} has the key {key!r}, but needs a CUDA series such as "11.8".')
        wishes = entry if isinstance(entry, Mapping) else {"version": entry}
        by_series[".".join(series.groups())] = mapping_of(wishes, variable, CUDNN_KEYS)
    return by_series
