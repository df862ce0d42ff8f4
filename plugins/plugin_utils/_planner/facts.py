"""Private: turns a host's raw readings into `ansible_facts.gpu`."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping
from typing import Any

from ...module_utils._host import paths as _paths
from ...module_utils._packages.names import upstream
from .._catalog.cards import identify
from .._catalog.tables import Catalog
from .._catalog.vgpu import GUEST, MANAGER
from .._model.errors import InputError
from .._model.version import leading_version
from .._parts.common.libraries import library_facts
from .._parts.driver.facts import driver_facts
from .._parts.driver.nvidia_smi import DriverView, driver_view, read_procfs
from .findings import draw_findings

Readings = Mapping[str, Any]
Facts = dict[str, Any]

PASSTHROUGH_DRIVERS = ("vfio-pci", "pci-stub", "pciback", "xen-pciback")
TEGRA_BOARDS = {"tegra210": "Jetson Nano", "tegra186": "Jetson TX2", "tegra194": "Jetson AGX Xavier"}
TEGRA_BOARDS |= {"tegra234": "Jetson AGX Orin", "tegra264": "Jetson Thor"}
# What the steps and checks compare with the goal.
MANAGED = (
    "kernels",
    "dkms",
    "alternatives",
    "packages",
    "damaged_packages",
    "binaries",
    "components",
    "files",
    "shell_hooks",
    "absent_links",
    "fish",
    "services",
    "module_folders",
    "repository_files",
    "exposed_logins",
    "vendor_keyrings",
    "installer_keyrings",
    "default_link",
    "toolkit_alternative",
    "initramfs_tool",
    "display_in_use",
    "runfile_driver",
    "containers",
    "claim",
    "noted_cards",
    "state",
    "state_fault",
    "proof",
    "stamp",
    "exposures",
    "search_path",
)


def _named(gpu: Facts, catalog: Catalog) -> Facts:
    known = {"architecture": None, "compute_capability": gpu.get("compute_capability")}
    with contextlib.suppress(InputError):
        card = identify(gpu, catalog)
        known = {
            "name": card.name,
            "architecture": card.chip.architecture,
            "compute_capability": card.capability.text,
            "virtualization": card.virtualization,
            **({"assumed": True} if card.assumption and not gpu.get("compute_capability") else {}),
        }
    return {**gpu, **known}


def _on_the_bus(card: Readings, manages_vgpus: bool) -> Facts:
    gpu = {"pci_id": f"10de:{card['device'].removeprefix('0x')}", "bound_driver": card["driver"]}
    if all(card["subsystem"]):
        gpu["subsystem_id"] = ":".join(number.removeprefix("0x") for number in card["subsystem"])
    if card["vgpu_manager"] is not None:
        gpu |= {"virtualization": GUEST, "vgpu_manager": card["vgpu_manager"] or None}
    elif manages_vgpus and card["driver"] not in PASSTHROUGH_DRIVERS:
        gpu["virtualization"] = MANAGER
    return gpu


def _gpus(readings: Readings, views: list[DriverView], catalog: Catalog) -> list[Facts]:
    gpus: dict[str | None, Facts] = {
        card["address"]: _on_the_bus(card, readings["manages_vgpus"]) for card in readings["bus"]
    }
    for view in views:
        for seen in view.gpus:
            # Under WSL the driver has cards that are on no bus.
            gpu = gpus.setdefault(seen["address"], {"bound_driver": "nvidia"})
            gpu.update({key: value for key, value in seen.items() if value is not None and key not in gpu})
    if not gpus and readings.get("tegra"):
        board = next((name for chip, name in TEGRA_BOARDS.items() if chip in readings["tegra"]), None)
        gpus = {None: {"name": board, "bound_driver": None}} if board else {}
    blank = dict.fromkeys(("pci_id", "subsystem_id", "name", "uuid", "memory_mib", "mig", "virtualization"))
    return [
        _named({**blank, **gpu, "address": address, "usable": gpu["bound_driver"] not in PASSTHROUGH_DRIVERS}, catalog)
        for address, gpu in gpus.items()
    ]


def _release(series: str, nvcc: str | None, claims: list[Any], catalog: Catalog) -> str | None:
    """The third number of a claim is an update, a build or a date; only one that names a known release is believed."""
    releases = [row for row in catalog.toolkits if row.version.series.text == series]
    known = [row for claim in claims for row in releases if row.version.text == claim][:1]
    known = known or [row for row in releases if str(row.nvcc) == nvcc]
    return known[0].version.text if len(known) == 1 else None


def _toolkit(raw: Readings, packages: Mapping[str, Any], catalog: Catalog) -> Facts | None:
    """One with no nvcc is a runtime alone."""
    found = (
        re.search(r"release (\d+\.\d+), V(\d+\.\d+\.\d+)", raw["nvcc_output"])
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
        "version": _release(series, nvcc, [*claims, (raw["version_json"] or {}).get("version")], catalog),
        "path": raw["path"],
        "nvcc": raw["nvcc"],
        "runtime": raw["runtime"],
        "host_compiler": raw["host_compiler"],
        "source": "distro" if in_distro else "runfile" if raw["uninstaller"] else "nvidia" if is_packaged else None,
    }


def _container_toolkit(readings: Readings) -> Facts | None:
    package = readings["packages"].get("nvidia-container-toolkit") or readings["packages"].get(
        "nvidia-container-toolkit-base"
    )
    return package and {
        "version": upstream(package["version"]),
        "engines": sorted(name for name, one in readings["containers"]["engines"].items() if one["configured"]),
    }


def _toolkits(readings: Readings, catalog: Catalog) -> list[Facts]:
    toolkits = [toolkit for raw in readings["toolkits"] if (toolkit := _toolkit(raw, readings["packages"], catalog))]
    paths = [
        toolkit["path"]
        for toolkit in sorted(toolkits, key=lambda one: leading_version(one["series"]) or (), reverse=True)
    ]
    exposed = {one["place"] for one in readings["exposures"]}
    paths.sort(key=exposed.__contains__)
    default = next((path for path in [*readings["default_toolkits"], *paths] if path in paths), None)
    return [{**toolkit, "default": toolkit["path"] == default} for toolkit in toolkits]


def interpret(readings: Readings, catalog: Catalog) -> Facts:
    agents = [use for use in readings["busy"] if use["kind"] == "kubernetes_agent"]
    view, proc = driver_view(readings), read_procfs(readings["proc_version"], readings["proc_gpus"])
    facts = {
        **readings["system"],
        "gpus": _gpus(readings, [view, proc] if view else [proc], catalog),
        "jetson": bool(readings.get("tegra")),
        "busy": [use for use in readings["busy"] if use not in agents],
        "driver": driver_facts(readings, view, proc),
        "nvswitch": bool(readings["switches"]),
        "container_toolkit": _container_toolkit(readings),
        "toolkits": _toolkits(readings, catalog),
        **library_facts(readings),
        "managed": {**{key: readings[key] for key in MANAGED}, "kubernetes_agents": agents},
    }
    return {**facts, "findings": draw_findings(facts, readings, view, catalog)}
