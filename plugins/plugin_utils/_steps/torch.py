"""Private: the difference between a host's torch environment and the planned one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .._solver.candidates import Situation, Torch
from .._solver.tools import python_for
from .._version import leading_version
from .settings import Settings
from .work import NOTHING, Work, change, managed, python_tools, step

PYTORCH = "https://download.pytorch.org"
COMPANIONS = ("torchvision", "torchaudio")


def _requirements(torch: Torch, settings: Settings) -> tuple[list[Requirement], list[Requirement]]:
    """Those that come from torch's index, and the rest."""
    own_index = torch.source == "pytorch" and torch.row
    own = [
        Requirement(f"torch=={(torch.row.index_version or torch.label) if own_index and torch.row else torch.version}")
    ]
    others = [Requirement("numpy<2" if torch.row and torch.row.needs_numpy1 else "numpy")]
    for requirement in settings.torch_packages:
        name = canonicalize_name(requirement.name)
        matching = getattr(torch.row, name, None) if name in COMPANIONS else None
        if matching and not requirement.specifier and not requirement.url:
            requirement = Requirement(f"{name}=={matching}")
        (own if name in COMPANIONS else others).append(requirement)
    return own, others


def _is_met(requirement: Requirement, packages: Mapping[str, str], python: str) -> bool:
    linux = {
        "python_version": python,
        "python_full_version": f"{python}.0",
        "sys_platform": "linux",
        "platform_system": "Linux",
    }
    if requirement.marker and not requirement.marker.evaluate(linux):
        return True
    have = packages.get(canonicalize_name(requirement.name))
    return have is not None and requirement.specifier.contains(have, prereleases=True)


def _source(torch: Torch) -> str:
    """An environment that has lost its record is mended from wherever its build is to be had."""
    return torch.source or ("pypi" if torch.row and "pypi" in torch.row.sources else "pytorch")


def _tasks(torch: Torch, situation: Situation, settings: Settings) -> dict[str, Any]:
    python = leading_version(torch.installed.details.get("python")) if torch.installed else None
    tools = python_tools(situation.host, python or (python_for(torch.row, situation) if torch.row else None))
    own, others = _requirements(torch, settings)
    folder = torch.row.index_path if torch.row else torch.variant
    environment = {
        "path": settings.torch_path,
        "python": tools["python"],
        "torch_requirements": list(map(str, own)),
        "requirements": list(map(str, others)),
        "torch_index": f"{settings.mirrors.get('pytorch', PYTORCH)}/whl/{folder}"
        if torch.source == "pytorch"
        else None,
        "pypi_index": settings.mirrors.get("pypi"),
        "cuda": str(torch.cuda),
        "describes": {"version": torch.version.text, "variant": torch.variant, "source": torch.source},
        "rebuild": bool(situation.host.torch and not torch.installed),
    }
    return {"packages": tools["packages"], "environment": environment}


def torch_work(torch: Torch, situation: Situation, settings: Settings) -> Work:
    host = situation.host
    if not torch.installed:
        steps = [{**change("torch", host.torch.version if host.torch else None, torch.version), "to": torch.label}]
        return Work(steps, _tasks(torch, situation, settings) if managed(host) else None)
    environment = host.facts.get("torch_environment")
    if not environment or not environment["ours"]:
        return NOTHING
    torch = replace(torch, source=_source(torch))
    own, others = _requirements(torch, settings)
    python = str(host.facts["torch"]["python"])
    whole = all(_is_met(requirement, environment["packages"], python) for requirement in [*own[1:], *others])
    if whole and not any(environment["damage"].values()) and not python_tools(host)["packages"]:
        return NOTHING
    return Work([step("torch", "repair", torch.label, torch.label)], _tasks(torch, situation, settings))
