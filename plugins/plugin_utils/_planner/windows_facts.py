"""Private: turns a Windows host's raw readings into the same `ansible_facts.gpu` as on Linux."""

from __future__ import annotations

import hashlib
import json
from typing import cast

from .._catalog.tables import Catalog
from .._model.facts import (
    Facts,
    Managed,
    WindowsManaged,
)
from .._model.windows_readings import WindowsReadings
from .._parts.table import PARTS
from .findings import windows_findings

DESKTOP_BUILDS = {22000: "11", 10240: "10", 9600: "8.1", 0: "7"}
SERVER_BUILDS = {26100: "2025", 20348: "2022", 17763: "2019", 14393: "2016", 0: "2012"}
PORTABLE_CHASSIS = {8, 9, 10, 14, 30, 31, 32}


def _system(readings: WindowsReadings) -> Facts:
    system = readings["system"]
    builds = SERVER_BUILDS if system["server"] else DESKTOP_BUILDS
    return {
        "os": {"id": "windows", "version": next(name for first, name in builds.items() if system["build"] >= first)},
        "arch": {"AMD64": "x86_64", "ARM64": "aarch64"}.get(system["arch"], system["arch"]),
        "kernel": f"10.0.{system['build']}",
        "glibc": None,
        "wsl": False,
        "jetson": False,
        "secure_boot": readings["secure_boot"] == "1",
        "boot_id": system["boot_id"],
        "reboot_pending": bool(readings["reboot_keys"]),
    }


def _managed(readings: WindowsReadings) -> WindowsManaged:
    declared = WindowsManaged.__annotations__
    managed = cast(WindowsManaged, {key: value for key, value in readings.items() if key in declared})
    for part in PARTS:
        managed.update(part.facts.windows_managed(readings))
    files = [[raw["files"] for raw in readings["toolkits"]], readings["torch"]["files"] if readings["torch"] else None]
    return {
        **managed,
        "portable": bool(PORTABLE_CHASSIS & set(readings["system"]["chassis"])),
        "stamp": hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest(),
    }


def interpret_windows(readings: WindowsReadings, catalog: Catalog) -> Facts:
    facts = _system(readings)
    for part in PARTS:
        facts.update(part.facts.windows(readings, catalog))
    # windows_managed reads it back as what it is.
    facts["managed"] = cast(Managed, _managed(readings))
    return {**facts, "findings": windows_findings(facts, readings)}
