"""Private: the shape that a stored file must have, checked once, where it is read. A shape looks like its value:

str, int, float, bool, dict, list    any value of that type; `object` is any value at all
None                                 null
{"open", "closed"}                   one of these values
re.compile(...)                      a text that matches as a whole
[shape]                              a list of these
{"key": shape, "key?": shape}        a mapping with these keys and any others; one with `?` may be missing
{str: shape}                         a mapping of these; a pattern in place of `str` is for its keys
(shape, shape)                       either
"""

import json
import re
from typing import Any, Dict, Iterator, Optional

from .errors import HostError
from .machine import Machine

FORMAT = 1
PATTERN = type(re.compile(""))
KINDS = {str: "a text", bool: "true or false", int: "a whole number", float: "a number", dict: "a mapping"}
INSIDE = re.compile(r"(?!(.*/)?\.{0,2}(/|\Z))[^\0]+", re.DOTALL)
SHA256 = re.compile("[0-9a-f]{64}")
MEANINGS = {INSIDE: "a path that stays inside its folder", SHA256: "a SHA-256 checksum"}

Shape = object
Document = Dict[str, Any]


class Misshapen(HostError):
    """Names the file and the fault. Its reader knows what is to be done."""


class LaterFormat(Misshapen):
    pass


def _is_of_kind(value: object, shape: Shape) -> bool:
    if isinstance(shape, tuple):
        return any(_is_of_kind(value, one) for one in shape)
    if isinstance(shape, set):
        return any(value == one and isinstance(value, type(one)) for one in shape)
    if isinstance(shape, PATTERN):
        return isinstance(value, str) and bool(shape.fullmatch(value))
    if shape in (int, float):
        return isinstance(value, (int, float) if shape is float else int) and not isinstance(value, bool)
    return isinstance(value, shape if isinstance(shape, type) else type(shape))


def _needed(shape: Shape) -> str:
    if isinstance(shape, tuple):
        return " or ".join(map(_needed, shape))
    if isinstance(shape, set):
        return " or ".join(sorted(map(json.dumps, shape)))
    if isinstance(shape, PATTERN):
        return MEANINGS.get(shape, f"a text like {shape.pattern}")
    return "null" if shape is None else KINDS.get(shape if isinstance(shape, type) else type(shape), "a list")


def _found(value: object) -> str:
    return _needed(type(value)) if value and isinstance(value, (dict, list)) else json.dumps(value)[:60]


def _faults(value: Any, shape: Shape, place: str) -> Iterator[str]:
    if not _is_of_kind(value, shape):
        yield f"{place or 'its content'} is {_found(value)}, and must be {_needed(shape)}"
    elif isinstance(shape, tuple):
        found = [fault_of(value, one, place) for one in shape if _is_of_kind(value, one)]
        if all(found):
            yield str(found[0])
    elif isinstance(shape, list):
        for number, item in enumerate(value):
            yield from _faults(item, shape[0], f"{place}[{number}]")
    elif isinstance(shape, dict):
        for key, inner in shape.items():
            names = [key.rstrip("?")] if isinstance(key, str) else list(value)
            for name in names:
                within = f"{place}.{name}" if place else name
                if not isinstance(key, str):
                    yield from _faults(name, key, f"a key of {place}")
                if name in value:
                    yield from _faults(value[name], inner, within)
                elif name == key:
                    yield f"{within} is missing"


def fault_of(value: object, shape: Shape, place: str = "") -> Optional[str]:
    return next(_faults(value, shape, place), None)


def require_shape(document: Any, shape: Shape, name: str) -> Document:
    number = document.get("format") if isinstance(document, dict) else None
    if isinstance(number, int) and number > FORMAT:
        raise LaterFormat(
            f"{name} has format {number}, from a later release of gpulab.cuda, and this one reads {FORMAT}. "
            "Upgrade the collection."
        )
    fault = fault_of(document, {"format?": {FORMAT}}) or fault_of(document, shape)
    if fault:
        raise Misshapen(f"{name} is damaged or has been edited: {fault}.")
    return dict(document)


def parse_json(content: bytes, shape: Shape, name: str) -> Document:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise Misshapen(f"{name} is damaged: it is cut short or is no JSON ({error}).") from error
    return require_shape(document, shape, name)


def read_stored(machine: Machine, path: str, shape: Shape) -> Optional[Document]:
    """None only for a file that is not there."""
    content = machine.content(path)
    if content is None and machine.exists(path):
        raise Misshapen(f"{path} cannot be read.")
    return None if content is None else parse_json(content, shape, path)
