"""Private: all that a rule may look at, besides the candidates that it judges."""

from __future__ import annotations

from typing import NamedTuple

from ..._catalog.tables import Catalog
from .host import Host
from .wishes import Wishes


class Situation(NamedTuple):
    host: Host
    wishes: Wishes
    catalog: Catalog
    installable_only: bool = False
