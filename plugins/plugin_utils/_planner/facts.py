"""Private: turns a Linux host's raw readings into `ansible_facts.gpu`."""

from __future__ import annotations

from typing import cast

from ...module_utils._tasks.observed import Readings
from .._catalog.tables import Catalog
from .._model.facts import (
    Facts,
    Managed,
)
from .._parts.table import PARTS
from .findings import linux_findings


def interpret(readings: Readings, catalog: Catalog) -> Facts:
    agents = [use for use in readings["busy"] if use["kind"] == "kubernetes_agent"]
    facts = cast(Facts, {**readings["system"], "busy": [use for use in readings["busy"] if use not in agents]})
    for part in PARTS:
        facts.update(part.facts.linux(readings, catalog))
    copied = cast(Managed, {key: value for key, value in readings.items() if key in Managed.__annotations__})
    facts["managed"] = {**copied, "kubernetes_agents": agents}
    return {**facts, "findings": linux_findings(facts, readings, catalog)}
