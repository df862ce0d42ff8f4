"""Private: builds checks. Their shape is beside the host's code that runs them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...module_utils._tasks.check_shapes import Check, CheckDetails, CheckResult
from .version import Version

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Check", "CheckDetails", "CheckResult", "arch_flag", "failed_check", "new_check", "skipped_check"]


def new_check(name: str, level: str, *commands: Sequence[str], **more: Unpack[CheckDetails]) -> Check:
    return {"id": name, "level": level, "commands": [list(command) for command in commands], **more}


def failed_check(name: str, detail: str) -> Check:
    return new_check(name, "install", verdict={"status": "failed", "detail": detail})


def skipped_check(name: str, reason: str) -> Check:
    return new_check(name, "install", verdict={"status": "not_run", "detail": reason})


def arch_flag(capability: Version) -> str:
    return f"{capability[0]}{capability[1]}"
