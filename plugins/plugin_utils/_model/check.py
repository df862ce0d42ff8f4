"""Private: the shape of a check."""

from collections.abc import Mapping, Sequence
from typing import Any

from .version import Version

Check = dict[str, Any]
Facts = Mapping[str, Any]


def new_check(name: str, level: str, *commands: Sequence[str], **more: Any) -> Check:
    return {"id": name, "level": level, "commands": [list(command) for command in commands], **more}


def failed_check(name: str, detail: str) -> Check:
    return new_check(name, "install", verdict={"status": "failed", "detail": detail})


def arch_flag(capability: Version) -> str:
    return f"{capability[0]}{capability[1]}"
