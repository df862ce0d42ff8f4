"""Files that a release has written, which every later one must read, and the ways in which a file goes wrong."""

import copy
import json
import random
from pathlib import Path

RELEASED = Path(__file__).parent.parent / "stored/0.3.0"
MISSING = object()
OTHER_VALUES = (MISSING, None, 7, True, "text", ["text"], [None], {"key": "text"})


def released(name):
    return (RELEASED / name).read_bytes()


def _places(value, place=()):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield (*place, key)
        yield from _places(item, (*place, key))


def reshaped(document):
    """The place, the value that was there, its replacement, and the document with that one change."""
    for place in _places(document):
        for value in OTHER_VALUES:
            changed = parent = copy.deepcopy(document)
            for key in place[:-1]:
                parent = parent[key]
            before = parent.pop(place[-1]) if value is MISSING else parent[place[-1]]
            if value is not MISSING:
                parent[place[-1]] = value
            if type(value) is not type(before):
                yield place, before, value, changed


def reshaped_json(content):
    return ((place, json.dumps(changed).encode()) for place, _before, _value, changed in reshaped(json.loads(content)))


def unusable(content):
    """Cut at any byte, of another kind altogether, or from a later release."""
    last = len(content.rstrip()) - 1
    cut = [content[:size] for size in (0, last, *random.Random(0).sample(range(last), min(last, 100)))]
    later = json.dumps({**json.loads(content), "format": 2}).encode()
    return [*cut, later, b"null", b"[]", b"\0" * len(content), b"\xff" + content, b"[" * 100000]


def equivalent(content):
    """As an editor saves it, and with a key that a later release adds."""
    more = json.dumps({**json.loads(content), "added_later": [None]}).encode()
    return [content, b"\xef\xbb\xbf" + content, content.replace(b"\n", b"\r\n"), more]
