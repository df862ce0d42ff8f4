"""Private: what one row of the table of parts holds."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Part:
    """`name` is the part as a plan and its steps spell it, and `role` the role that installs it."""

    name: str
    role: str
