"""Private: which toolkits a host has, and which of them is the default."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ....module_utils._host import paths as _paths
from ....module_utils._packages.observed import Package
from ....module_utils._tasks.observed import Readings
from ....module_utils._toolkit.observed import ToolkitReading
from ..._catalog.tables import Catalog
from ..._model.facts import (
    Facts,
    ToolkitFacts,
    WindowsManaged,
)
from ..._model.version import leading_version
from ..._model.windows_readings import WindowsReadings, WindowsToolkit
from ..common.inspection import PartFacts

NVCC_RELEASE = re.compile(r"release (\d+\.\d+), V(\d+\.\d+\.\d+)")


def _release(series: str, nvcc: str | None, claims: list[str | None], catalog: Catalog) -> str | None:
    """The third number of a claim is an update, a build or a date; only one that names a known release is believed."""
    releases = [row for row in catalog.toolkits if row.version.series.text == series]
    known = [row for claim in claims for row in releases if row.version.text == claim][:1]
    known = known or [row for row in releases if str(row.nvcc) == nvcc]
    return known[0].version.text if len(known) == 1 else None


def _toolkit(raw: ToolkitReading, packages: Mapping[str, Package], catalog: Catalog) -> ToolkitFacts | None:
    found = (
        NVCC_RELEASE.search(raw["nvcc_output"])
        or re.fullmatch(r"(\d+\.\d+)()", raw["series_on_paper"] or "")
        or (raw["runtime"] and re.search(r"cuda-(\d+\.\d+)()$", raw["path"]))
    )
    if not found:
        return None
    series, nvcc = found.groups()
    suffix, in_distro = series.replace(".", "-"), raw["path"] == _paths.DISTRO_TOOLKIT
    names = (
        ["nvidia-cuda-toolkit"]
        if in_distro
        else [f"cuda-{name}-{suffix}" for name in ("toolkit", "compiler", "libraries")]
    )
    claims = [
        claim for name in names if name in packages for claim in re.findall(r"\d+\.\d+\.\d+", packages[name]["version"])
    ]
    is_packaged = raw["path"] == f"/usr/local/cuda-{series}" and any(
        f"cuda-{name}-{suffix}" in packages for name in ("nvcc", "cudart")
    )
    return {
        "series": series,
        "version": _release(series, nvcc, [*claims, raw["version_json"]["version"]], catalog),
        "path": raw["path"],
        "nvcc": raw["nvcc"],
        "runtime": raw["runtime"],
        "host_compiler": raw["host_compiler"],
        "source": "distro" if in_distro else "runfile" if raw["uninstaller"] else "nvidia" if is_packaged else None,
    }


def _linux(readings: Readings, catalog: Catalog) -> Facts:
    toolkits = [toolkit for raw in readings["toolkits"] if (toolkit := _toolkit(raw, readings["packages"], catalog))]
    paths = [
        toolkit["path"]
        for toolkit in sorted(toolkits, key=lambda one: leading_version(one["series"]) or (), reverse=True)
    ]
    exposed = {one["place"] for one in readings["exposures"]}
    paths.sort(key=exposed.__contains__)
    default = next((path for path in [*readings["default_toolkits"], *paths] if path in paths), None)
    return {"toolkits": [{**toolkit, "default": toolkit["path"] == default} for toolkit in toolkits]}


def _windows_toolkit(raw: WindowsToolkit, state: Mapping[str, str], catalog: Catalog) -> ToolkitFacts | None:
    found = NVCC_RELEASE.search(raw["nvcc"]["stdout"])
    if not found:
        return None
    series, nvcc = found.groups()
    releases = [row for row in catalog.toolkits if row.version.series.text == series]
    own_word = ((raw["version_json"] or {}).get("cuda") or {}).get("version")
    clues = (
        [row for row in releases if row.version.text == own_word],
        [row for row in releases if str(row.nvcc) == nvcc],
        [row for row in releases if [row.version.text] == state.get(f"CUDA {series}", "").split()[:1]],
    )
    return {
        "series": series,
        "version": next((rows[0].version.text for rows in clues if len(rows) == 1), None),
        "path": raw["path"],
        "nvcc": rf"{raw['path']}\bin\nvcc.exe",
        "source": "local_installer",
    }


def _windows(readings: WindowsReadings, catalog: Catalog) -> Facts:
    found = [toolkit for raw in readings["toolkits"] if (toolkit := _windows_toolkit(raw, readings["state"], catalog))]
    found.sort(key=lambda toolkit: leading_version(toolkit["series"]) or ())
    variables = {name.upper(): value for name, value in readings["variables"].items()}
    chosen = variables.get("CUDA_PATH", "").rstrip("\\").lower()
    default = max(reversed(found), key=lambda toolkit: toolkit["path"].lower() == chosen, default=None)
    return {
        "compilers": [
            {"name": "msvc", "version": toolset, "path": studio["path"]}
            for studio in readings["visual_studios"]
            for toolset in sorted(studio["toolsets"])
        ],
        "toolkits": [{**toolkit, "default": toolkit is default} for toolkit in found],
    }


def _windows_managed(readings: WindowsReadings) -> WindowsManaged:
    return {
        "toolkit_folders": [raw["path"] for raw in readings["toolkits"]],
        "demos": {
            raw["path"]: [name for name in raw["files"] if name.startswith("extras/")] for raw in readings["toolkits"]
        },
    }


FACTS = PartFacts(_linux, _windows, _windows_managed)
