"""Private: the shape of a finding."""

from collections.abc import Mapping
from typing import Any, NamedTuple

Facts = Mapping[str, Any]
RUN_SITE = "Run site.yml."


class Finding(NamedTuple):
    id: str
    severity: str
    part: str
    message: str
    fix: str
