"""Private: sets or removes one member in a valid JSON object, and leaves every other byte as it is."""

import json
import re
from typing import List, NamedTuple, Sequence

BETWEEN = re.compile(r"[ \t\r\n,:]*")
DECODER = json.JSONDecoder()


class Member(NamedTuple):
    key: str
    start: int
    value: int
    end: int


def _skip(text: str, position: int) -> int:
    found = BETWEEN.match(text, position)
    return found.end() if found else position


def _members(text: str, brace: int) -> List[Member]:
    members, start = [], _skip(text, brace + 1)
    while text[start] != "}":
        key, after_key = DECODER.raw_decode(text, start)
        value = _skip(text, after_key)
        members.append(Member(key, start, value, DECODER.raw_decode(text, value)[1]))
        start = _skip(text, members[-1].end)
    return members


def _set(text: str, brace: int, keys: Sequence[str], value: object) -> str:
    members = _members(text, brace)
    # Of two with one name, the last counts.
    same = next((one for one in reversed(members) if one.key == keys[0]), None)
    if same and keys[1:] and text[same.value] == "{":
        return _set(text, same.value, keys[1:], value)
    for key in reversed(keys[1:]):
        value = {key: value}
    if same:
        return text[: same.value] + json.dumps(value) + text[same.end :]
    member = f"{json.dumps(keys[0])}: {json.dumps(value)}"
    if not members:
        return text[: brace + 1] + member + text[brace + 1 :]
    indent = text[brace + 1 : members[0].start] or " "
    return f"{text[: members[-1].end]},{indent}{member}{text[members[-1].end :]}"


def _remove(text: str, brace: int, keys: Sequence[str]) -> str:
    members = _members(text, brace)
    number = max(number for number, one in enumerate(members) if one.key == keys[0])
    member = members[number]
    if keys[1:]:
        return _remove(text, member.value, keys[1:])
    if number:
        return text[: members[number - 1].end] + text[member.end :]
    return text[: member.start] + text[members[1].start if members[1:] else member.end :]


def with_member(content: bytes, keys: Sequence[str], value: object) -> bytes:
    """An empty file counts as an empty object."""
    text = content.decode("utf-8", "surrogateescape")
    if "{" not in text:
        text += "{}\n"
    return _set(text, text.index("{"), keys, value).encode("utf-8", "surrogateescape")


def without_member(content: bytes, keys: Sequence[str]) -> bytes:
    text = content.decode("utf-8", "surrogateescape")
    return _remove(text, text.index("{"), keys).encode("utf-8", "surrogateescape")
