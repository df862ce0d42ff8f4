"""Private: turns a host's raw readings into `ansible_facts.gpu`."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping
from typing import Any

from ...module_utils import _paths
from .._catalog.cards import identify
from .._catalog.tables import Catalog
from .._errors import InputError
from .._version import leading_version
from .driver_output import DriverView, driver_view, read_procfs
from .findings import draw_findings
from .libraries import library_facts

Readings = Mapping[str, Any]
Facts = dict[str, Any]

PASSTHROUGH_DRIVERS = ("vfio-pci", "pci-stub", "pciback", "xen-pciback")
TEGRA_BOARDS = {"tegra210": "Jetson Nano", "tegra186": "Jetson TX2", "tegra194": "Jetson AGX Xavier"}
TEGRA_BOARDS |= {"tegra234": "Jetson AGX Orin", "tegra264": "Jetson Thor"}
DKMS_PACKAGE = re.compile(r"nvidia(-open|-tesla(?:-\d+)?|-legacy-\d+xx)?-kernel-dkms")
OTHER_MODULE_PACKAGE = re.compile(r"nvidia-(kernel-open-dkms|dkms.*)|linux-modules-nvidia-.*")
# What the steps and checks compare with the goal.
MANAGED = (
    "kernels",
    "dkms",
    "alternatives",
    "packages",
    "damaged_packages",
    "components",
    "files",
    "shell_hooks",
    "absent_links",
    "fish",
    "persistenced",
    "state",
    "proof",
    "stamp",
)


def _named(gpu: Facts, catalog: Catalog) -> Facts:
    known = {"architecture": None, "compute_capability": gpu.get("compute_capability")}
    with contextlib.suppress(InputError):
        card = identify(gpu, catalog)
        known = {
            "name": card.name,
            "architecture": card.chip.architecture,
            "compute_capability": card.capability.text,
            **({"assumed": True} if card.assumption and not gpu.get("compute_capability") else {}),
        }
    return {**gpu, **known}


def _gpus(readings: Readings, views: list[DriverView], catalog: Catalog) -> list[Facts]:
    gpus: dict[str | None, Facts] = {
        card["address"]: {"pci_id": f"10de:{card['device'].removeprefix('0x')}", "bound_driver": card["driver"]}
        for card in readings["bus"]
    }
    for view in views:
        for seen in view.gpus:
            # Under WSL the driver has cards that are on no bus.
            gpu = gpus.setdefault(seen["address"], {"bound_driver": "nvidia"})
            gpu.update({key: value for key, value in seen.items() if value is not None and key not in gpu})
    if not gpus and readings.get("tegra"):
        board = next((name for chip, name in TEGRA_BOARDS.items() if chip in readings["tegra"]), None)
        gpus = {None: {"name": board, "bound_driver": None}} if board else {}
    blank = {"pci_id": None, "name": None, "uuid": None, "memory_mib": None}
    return [
        _named({**blank, **gpu, "address": address, "usable": gpu["bound_driver"] not in PASSTHROUGH_DRIVERS}, catalog)
        for address, gpu in gpus.items()
    ]


def debian_branch_folder(package: str) -> str:
    """nvidia-tesla-470-kernel-dkms keeps its files under tesla-470; the default branch, under current."""
    found = DKMS_PACKAGE.fullmatch(package)
    suffix = (found.group(1) or "")[1:] if found else ""
    return {"": "current", "open": "current-open"}.get(suffix, suffix)


def _module_package(readings: Readings, loaded: str | None) -> str | None:
    """Debian lets branches stand side by side: the loaded one counts, else the one that its alternative selects."""
    packages = readings["packages"]
    selected = (readings["alternatives"].get("nvidia") or {}).get("value") or ""
    names = [name for name in packages if DKMS_PACKAGE.fullmatch(name) or OTHER_MODULE_PACKAGE.fullmatch(name)]

    def preference(name: str) -> tuple[bool, bool]:
        same_branch = packages[name]["version"].split(".")[0] == (loaded or "").split(".")[0]
        return same_branch, selected.endswith("/" + debian_branch_folder(name))

    return max(names, key=preference, default=None)


def _is_provided_from_outside(readings: Readings, view: DriverView | None) -> bool:
    """A driver with no module on this disk is still not ours to replace, such as that of WSL."""
    answers_without_debians_libraries = view is not None and not readings["alternatives"].get("nvidia")
    has_no_kernel = not readings["kernels"][0]["installed"] or readings["system"]["wsl"] or readings.get("tegra")
    return answers_without_debians_libraries or bool(has_no_kernel)


def _driver(readings: Readings, view: DriverView | None, proc: DriverView) -> Facts | None:
    loaded = readings["loaded_version"] or proc.version or (view.version if view else None)
    package = _module_package(readings, loaded)
    running = readings["kernels"][0]
    modules = running["modules"]
    module: Readings = modules.get(f"nvidia-{debian_branch_folder(package or '')}") or next(iter(modules.values()), {})
    entry = readings["packages"].get(package, {})
    packaged = leading_version(entry["version"].split(":")[-1]) if package and "dkms" in package else None
    version = packaged.text if packaged else module.get("version") or loaded
    if not version:
        return None
    flavours = (
        package and "-open" in package,
        "MIT" in module.get("license", ""),
        version == loaded and "Open Kernel" in (readings["proc_version"] or ""),
    )
    source = (
        ("nvidia" if entry["by_nvidia"] else "distro") if package else "runfile" if readings["runfile_driver"] else None
    )
    return {
        "version": version,
        "loaded_version": loaded,
        "module": "open" if any(flavours) else "proprietary" if package or module or readings["proc_version"] else None,
        "source": source,
        "package": package,
        "cuda": view.cuda if view else None,
        "on_disk": bool(source or module) or _is_provided_from_outside(readings, view),
    }


def _toolkit(raw: Readings, packages: Mapping[str, Any], catalog: Catalog) -> Facts | None:
    found = re.search(r"release (\d+\.\d+), V(\d+\.\d+\.\d+)", raw["nvcc_output"])
    if not found:
        return None
    series, nvcc = found.groups()
    suffix = series.replace(".", "-")
    in_distro = raw["path"] == _paths.DISTRO_TOOLKIT
    package = packages.get("nvidia-cuda-toolkit" if in_distro else f"cuda-toolkit-{suffix}", {})
    claimed = [(raw["version_json"] or {}).get("version"), *re.findall(r"\d+\.\d+\.\d+", package.get("version", ""))]
    # The third number of these is an update, a build or a date; only one that names a known release is believed.
    releases = [row for row in catalog.toolkits if row.version.series.text == series]
    known = [row for row in releases if row.version.text in claimed] or [
        row for row in releases if str(row.nvcc) == nvcc
    ]
    by_nvidia = "nvidia" if f"cuda-nvcc-{suffix}" in packages else None
    return {
        "series": series,
        "version": known[0].version.text if len(known) == 1 else None,
        "path": raw["path"],
        "nvcc": raw["nvcc"],
        "source": "distro" if in_distro else "runfile" if raw["uninstaller"] else by_nvidia,
    }


def _toolkits(readings: Readings, catalog: Catalog) -> list[Facts]:
    toolkits = [toolkit for raw in readings["toolkits"] if (toolkit := _toolkit(raw, readings["packages"], catalog))]
    paths = [
        toolkit["path"]
        for toolkit in sorted(toolkits, key=lambda one: leading_version(one["series"]) or (), reverse=True)
    ]
    default = next((path for path in [*readings["default_toolkits"], *paths] if path in paths), None)
    return [{**toolkit, "default": toolkit["path"] == default} for toolkit in toolkits]


def interpret(readings: Readings, catalog: Catalog) -> Facts:
    view, proc = driver_view(readings), read_procfs(readings["proc_version"], readings["proc_gpus"])
    facts = {
        **readings["system"],
        "gpus": _gpus(readings, [view, proc] if view else [proc], catalog),
        "jetson": bool(readings.get("tegra")),
        "busy": readings["busy"],
        "driver": _driver(readings, view, proc),
        "toolkits": _toolkits(readings, catalog),
        **library_facts(readings),
        "managed": {key: readings[key] for key in MANAGED},
    }
    return {**facts, "findings": draw_findings(facts, readings, view)}
