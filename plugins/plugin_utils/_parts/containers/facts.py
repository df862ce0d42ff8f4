"""Private: which container toolkit a host has, and the engines that are set up for it."""

from __future__ import annotations

from ....module_utils._packages.names import (
    upstream,
)
from ....module_utils._tasks.observed import Readings
from ..._catalog.tables import Catalog
from ..._model.facts import (
    Facts,
)
from ..common.inspection import PartFacts


def _linux(readings: Readings, _catalog: Catalog) -> Facts:
    packages, engines = readings["packages"], readings["containers"]["engines"]
    package = packages.get("nvidia-container-toolkit") or packages.get("nvidia-container-toolkit-base")
    if not package:
        return {"container_toolkit": None}
    configured = sorted(name for name, engine in engines.items() if engine["configured"])
    return {"container_toolkit": {"version": upstream(package["version"]), "engines": configured}}


FACTS = PartFacts(_linux)
