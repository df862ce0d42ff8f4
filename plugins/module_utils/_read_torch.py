"""Private: raw readings of the torch environment, taken from its files: importing torch costs seconds."""

import csv
import glob
import os
import re
from typing import Any, Dict, List, Optional

from ._machine import Machine

RECORD = "gpulab.json"
PROMPT = "gpulab-torch"


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _site_packages(machine: Machine, path: str) -> Optional[str]:
    """conda links python3.1 to python3.10."""
    folders = {machine.resolve(folder) for folder in machine.glob(glob.escape(path) + "/lib/python3*/site-packages")}
    return max(folders, key=lambda folder: machine.exists(folder + "/torch"), default=None)


def distributions(machine: Machine, path: str) -> Dict[str, str]:
    """Each one's name, with its dist-info folder."""
    site = _site_packages(machine, path)
    folders = machine.glob(glob.escape(site) + "/*-*.dist-info") if site else []
    return {normalised(os.path.basename(folder).split("-")[0]): folder for folder in folders}


def version_of(folder: str) -> str:
    return os.path.basename(folder)[: -len(".dist-info")].split("-", 1)[1]


def _is_whole(machine: Machine, folder: str) -> bool:
    record, site = machine.read(folder + "/RECORD"), os.path.dirname(folder)
    files = [row[0] for row in csv.reader((record or "").splitlines()) if row and not row[0].endswith(".pyc")]
    return record is not None and all(machine.watch(os.path.join(site, file)) for file in files)


def is_ours(machine: Machine, path: str) -> bool:
    return machine.exists(f"{path}/{RECORD}") or PROMPT in (machine.read(path + "/pyvenv.cfg") or "")


def damage(machine: Machine, path: str) -> Dict[str, List[str]]:
    found = distributions(machine, path)
    record = machine.json(f"{path}/{RECORD}") or {"files": [RECORD], "packages": []}
    return {
        "packages": sorted(name for name, folder in found.items() if not _is_whole(machine, folder)),
        "lost_packages": sorted(set(record["packages"]) - set(found)),
        "files": [file for file in record["files"] if not machine.exists(f"{path}/{file}")],
    }


def read_torch(machine: Machine, path: str) -> Optional[Dict[str, Any]]:
    """None where the path is free: absent, or an empty folder."""
    if not machine.glob(glob.escape(path) + "/*") and not os.path.isfile(machine.root + path):
        return None
    site, ours = _site_packages(machine, path), is_ours(machine, path)
    python = re.search(r"python(3\.\d+)[^/]*/site-packages$", site or "")
    record = machine.json(f"{path}/{RECORD}") or {}
    machine.watch(f"{site}/torch/version.py")
    return {
        "path": path,
        "ours": ours,
        "python": python.group(1) if python else None,
        "conda": bool(machine.glob(glob.escape(path) + "/conda-meta/pytorch-*.json")),
        "version_py": machine.read(f"{site}/torch/version.py"),
        "recorded": record.get("torch"),
        "packages": {name: version_of(folder) for name, folder in distributions(machine, path).items()},
        "damage": damage(machine, path) if ours else {},
    }
