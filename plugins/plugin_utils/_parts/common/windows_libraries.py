"""Private: the facts of cuDNN and torch on Windows, by way of the readings that a Linux host would have given."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ....module_utils._cudnn.manifest import MANIFEST, header_version
from ..._model.version import Version, leading_version
from . import libraries

Readings = Mapping[str, Any]
ZLIB = "bin/zlibwapi.dll"


def needs_zlib(cudnn: Version) -> bool:
    return (8, 3) <= cudnn[:2] < (9, 2)


def _cudnn(toolkit: Readings) -> dict[str, Any] | None:
    manifest, files = toolkit["cudnn_manifest"], toolkit["files"]
    if manifest and (number := leading_version(manifest.get("version"))):
        lost = toolkit["cudnn_damaged"] if manifest.get("complete") else [MANIFEST]
        damaged = {*lost, *[ZLIB] * (needs_zlib(number) and ZLIB not in files)}
        known = {key: manifest.get(key) for key in ("version", "source", "cuda")}
        return {"path": toolkit["path"], "managed": True, "damaged": sorted(damaged), **known}
    majors = sorted(found[1] for name in files if (found := re.search(r"/cudnn64_(\d+)\.dll$", name.lower())))
    version = header_version("\n".join(toolkit["cudnn_defines"]))
    if not majors and not any(re.search(r"/cudnn\w*\.dll$", name.lower()) for name in files):
        return None
    if not (version := version or next(iter(majors), None)):
        return None
    major, managed = version.split(".")[0], toolkit["cudnn_store"]
    # Tutorials copy cudnn_*.dll, which leaves out the main one.
    lost = [MANIFEST] * managed + [f"bin/cudnn64_{major}.dll"] * (major not in majors)
    return {"path": toolkit["path"], "version": version, "managed": managed, "damaged": lost}


def _torch(raw: Readings | None) -> dict[str, Any] | None:
    if not raw:
        return None
    names, record = " ".join(raw["files"]), raw["record"] or {"packages": [], "files": []}
    python = re.search(r"^version(?:_info)? *= *(3\.\d+)", raw["pyvenv"] or "", re.MULTILINE)
    python = python or re.search(r"conda-meta/python-(3\.\d+)\.", names)
    present = {name.removeprefix("./") for name in raw["files"]}
    damage = {
        "packages": raw["damaged"],
        "lost_packages": sorted(set(record["packages"]) - set(raw["distributions"])),
        "files": [name for name in record["files"] if name not in present] + ["gpulab.json"] * raw["unfinished"],
    }
    return {
        "path": raw["path"],
        "ours": raw["ours"],
        "kind": "conda" if "conda-meta/" in names else "venv" if raw["pyvenv"] else None,
        "adopted": False,
        "python": python and python.group(1),
        "conda": bool(re.search(r"conda-meta/pytorch-\d", names)),
        "version_py": raw["version_py"],
        "recorded": record.get("torch"),
        "packages": {
            name: folder.removesuffix(".dist-info").split("-", 1)[1] for name, folder in raw["distributions"].items()
        },
        "damage": damage if raw["ours"] else {},
    }


def library_facts(readings: Readings) -> Mapping[str, Any]:
    cudnns = [cudnn for toolkit in readings["toolkits"] if (cudnn := _cudnn(toolkit))]
    torch = {"torch": _torch(readings["torch"]), "kept": readings.get("kept", [])}
    return libraries.library_facts({"cudnn": cudnns, **torch, "packages": {}})
