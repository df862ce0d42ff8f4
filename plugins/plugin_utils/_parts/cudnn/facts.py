"""Private: which cuDNN each toolkit has, and the system."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ....module_utils._cudnn.manifest import MANIFEST, header_version
from ....module_utils._cudnn.observed import CudnnReading
from ....module_utils._packages.observed import Package
from ....module_utils._tasks.observed import Readings
from ..._catalog.tables import Catalog
from ..._model.facts import (
    CudnnFacts,
    Facts,
    ToolkitFacts,
)
from ..._model.version import Version, leading_version
from ..._model.windows_readings import WindowsReadings, WindowsToolkit
from ..common.inspection import PartFacts

ZLIB = "bin/zlibwapi.dll"


def needs_zlib(cudnn: Version) -> bool:
    return (8, 3) <= cudnn[:2] < (9, 2)


def toolkit_of(series: str | None, facts: Facts) -> ToolkitFacts | None:
    return next((one for one in facts["toolkits"] if one["series"] == series), None)


def cudnn_for(series: str | None, facts: Facts) -> CudnnFacts | None:
    """The toolkit's own, else the system's."""
    toolkit = toolkit_of(series, facts)
    places = (toolkit["path"], "/usr") if toolkit else ("/usr",)
    return next((cudnn for place in places for cudnn in facts["cudnn"] if cudnn["path"] == place), None)


def _cudnn(raw: CudnnReading, packages: Mapping[str, Package]) -> CudnnFacts:
    if raw["path"] != "/usr":
        return raw.copy()
    major = raw["version"].split(".")[0]
    own = {name: package for name, package in packages.items() if name.startswith(f"libcudnn{major}")}
    labels = " ".join(f"{name} {package['version']}" for name, package in own.items())
    cuda = re.search(r"cuda-?(\d+(?:\.\d+)?)", labels)
    return {**raw, "source": "package" if labels else None, "cuda": cuda.group(1) if cuda else None}


def _linux(readings: Readings, _catalog: Catalog) -> Facts:
    return {"cudnn": [_cudnn(raw, readings["packages"]) for raw in readings["cudnn"]]}


def _windows_cudnn(toolkit: WindowsToolkit) -> CudnnFacts | None:
    manifest, files = toolkit["cudnn_manifest"], toolkit["files"]
    if manifest and (number := leading_version(manifest.get("version"))):
        damaged = set(toolkit["cudnn_damaged"]) if manifest.get("complete") else {MANIFEST}
        if needs_zlib(number) and ZLIB not in files:
            damaged.add(ZLIB)
        known = CudnnFacts(version=manifest["version"], source=manifest.get("source"), cuda=manifest.get("cuda"))
        return {"path": toolkit["path"], "managed": True, "damaged": sorted(damaged), **known}
    majors = sorted(found[1] for name in files if (found := re.search(r"/cudnn64_(\d+)\.dll$", name.lower())))
    version = header_version("\n".join(toolkit["cudnn_defines"]))
    if not majors and not any(re.search(r"/cudnn\w*\.dll$", name.lower()) for name in files):
        return None
    if not (version := version or next(iter(majors), None)):
        return None
    major, managed = version.split(".")[0], toolkit["cudnn_store"]
    lost = [MANIFEST] if managed else []
    # Tutorials copy cudnn_*.dll, which leaves out the main one.
    if major not in majors:
        lost.append(f"bin/cudnn64_{major}.dll")
    return {"path": toolkit["path"], "version": version, "managed": managed, "damaged": lost}


def _windows(readings: WindowsReadings, _catalog: Catalog) -> Facts:
    return {"cudnn": [cudnn for toolkit in readings["toolkits"] if (cudnn := _windows_cudnn(toolkit))]}


FACTS = PartFacts(_linux, _windows)
