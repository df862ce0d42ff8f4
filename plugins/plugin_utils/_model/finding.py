"""Private: the shape of a finding."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .errors import listing

Facts = Mapping[str, Any]
RUN_SITE = "Run site.yml."


class Finding(NamedTuple):
    id: str
    severity: str
    part: str
    message: str
    fix: str
    evidence: str = ""


def card_names(gpus: list[Facts]) -> str:
    return listing(f"{gpu['name'] or gpu['pci_id']} at {gpu['address']}" for gpu in gpus)
