"""Private: the difference between a host's torch environment and the planned one."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from ....module_utils._environments.readings import COMPANIONS
from ....module_utils._environments.shapes import Goal, Recipe, Tools, TorchBuild, TorchLabel
from ....module_utils._host import paths as _paths
from ....module_utils._packages.shapes import TransactionOptions
from ..._model.errors import InputError
from ..._model.facts import EnvironmentFacts
from ..._model.packaging import Requirement, canonicalize_name
from ..._model.plan import RoleWork, Step
from ..._model.version import Version, leading_version, version
from ..common.downloads import PartDownloads
from ..common.lifecycle import Planning
from ..common.packages import ensure_packages
from ..common.settings import Settings
from ..common.situation import Situation
from ..common.work import NOTHING, Work, change, managed, python_tools, step
from .build import build_recipe
from .candidates import Torch
from .checks import flags_by_card
from .conda import conda_attempts
from .pythons import python_for
from .rules import RULES

PYTORCH = "https://download.pytorch.org"
MARKERS = {"sys_platform": "linux", "platform_system": "Linux"}
OLDEST_FOR_CONDA = version("3.8")
NEWER_PYTHON = {"debian": "python3", "ubuntu": "python3.8", "redhat": "python3.11", "suse": "python311"}


class TorchWork(RoleWork):
    dest: str
    transaction: TransactionOptions | None
    # The folder on the controller that is copied to the environment's wheelhouse.
    wheelhouse: str | None
    build: Recipe | None
    environment: Goal


def environment_of(situation: Situation) -> EnvironmentFacts:
    return situation.host.facts.get("torch_environment") or {}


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


def is_met(requirement: Requirement, packages: Mapping[str, str], python: str, system: Mapping[str, str]) -> bool:
    """`system` has the values that a requirement's marker may ask about."""
    markers = {**system, "python_version": python, "python_full_version": f"{python}.0"}
    if requirement.marker and not requirement.marker.evaluate(markers):
        return True
    have = packages.get(canonicalize_name(requirement.name))
    return have is not None and requirement.specifier.contains(have, prereleases=True)


def _as_installable(torch: Torch, situation: Situation) -> Torch:
    """An installed one, with the row and source to mend it from, also if its environment has lost its record."""
    same = (row for row in situation.catalog.torch if (row.version, row.cuda) == (torch.version, torch.cuda))
    row = torch.row or next((row for row in same if row.platform == situation.host.platform), None)
    has_wheelhouse = situation.wishes.sources["torch"] == "wheelhouse" and situation.wishes.libraries.wheelhouse
    if has_wheelhouse and torch.source not in ("conda", "build"):
        return replace(torch, row=row, source="wheelhouse")
    known = torch.source if torch.source != "wheelhouse" else None
    return replace(torch, row=row, source=known or ("pypi" if row and "pypi" in row.sources else "pytorch"))


def label_of(torch: Torch) -> TorchLabel:
    return {"version": torch.version.text, "variant": torch.variant or "", "source": torch.source}


def _build_of(torch: Torch, situation: Situation, settings: Settings) -> TorchBuild:
    """All that differs between two builds of one release."""
    own, others = _requirements(torch, settings)
    folder = torch.row.index_path if torch.row else torch.variant
    index = f"{settings.mirrors.get('pytorch', PYTORCH)}/whl/{folder}"
    return {
        "torch_requirements": list(map(str, own)),
        "requirements": list(map(str, others)),
        "torch_index": index if torch.source == "pytorch" else None,
        # The folders of the old releases hold torch's own projects and nothing else.
        "torch_index_flags": ["--no-deps"] if torch.version < (2,) else [],
        "conda": conda_attempts(torch, own, others[0], _python(torch, situation), situation),
        "cuda": str(torch.cuda),
        "cards": flags_by_card(situation.host, cast(Version, torch.cuda), situation.catalog),
        "describes": label_of(torch),
    }


def _pip_instead(torch: Torch, situation: Situation) -> Torch | None:
    """The same release, for the same CUDA major and Python. The same build is best, and then the one on PyPI."""
    rows = [
        row
        for row in situation.catalog.torch
        if (row.version, row.platform) == (torch.version, situation.host.platform)
        and row.cuda.major == cast(Version, torch.cuda).major
        and situation.wishes.torch.accepts(row.version, row.cuda)
        and python_for(row, situation) == _python(torch, situation)
    ]
    builds = [
        Torch(row, row.version, row.cuda, one) for row in rows for one in ("pypi", "pytorch") if one in row.sources
    ]
    fitting = [build for build in builds if not any(one for rule in RULES for one in rule(build, situation))]
    return max(fitting, key=lambda build: (build.cuda == torch.cuda, build.source == "pypi"), default=None)


def _python(torch: Torch, situation: Situation) -> Version | None:
    python = leading_version(torch.installed.details.get("python")) if torch.installed else None
    return python or (python_for(torch.row, situation) if torch.row else None)


def _wheelhouse(torch: Torch, situation: Situation) -> tuple[str | None, str | None]:
    """Where the host finds it, and the folder on the controller that it is copied from."""
    libraries = situation.wishes.libraries
    if torch.source != "wheelhouse":
        return None, None
    if not libraries.wheelhouse_on_controller:
        return libraries.wheelhouse, None
    folder = hashlib.sha256(libraries.wheelhouse.encode()).hexdigest()[:12]
    return f"{_paths.CACHE}/wheelhouses/{folder}", libraries.wheelhouse


def _transaction(
    packages: list[str], needs_conda: bool, situation: Situation, settings: Settings
) -> TransactionOptions | None:
    """Fetching micromamba takes a newer Python than some systems start with, and they all have one to offer."""
    host = situation.host
    is_too_old = needs_conda and host.system and max(host.pythons, default=OLDEST_FOR_CONDA) < OLDEST_FOR_CONDA
    newer = [NEWER_PYTHON[host.distribution.family]] if is_too_old else []
    return ensure_packages(situation, settings, "python", [*packages, *newer])


def _tasks(torch: Torch, situation: Situation, settings: Settings, rebuild: bool) -> TorchWork:
    host, python = situation.host, _python(torch, situation)
    system = python_tools(host)
    interpreter = python_tools(host, python).python if python in host.pythons or not python else None
    tools: Tools = {
        "python": interpreter,
        "system_python": system.python,
        "pypi_index": settings.mirrors.get("pypi"),
        "conda_mirror": settings.mirrors.get("conda"),
    }
    fallback = _pip_instead(torch, situation) if torch.source == "conda" and not torch.installed else None
    wheelhouse, copied_from = _wheelhouse(torch, situation)
    environment: Goal = {
        **_build_of(torch, situation, settings),
        "path": settings.torch_path,
        "owner": situation.wishes.libraries.owner,
        "adopted": bool(environment_of(situation).get("adopted")),
        "python": interpreter,
        "python_version": str(python),
        "tools": tools,
        "wheelhouse": wheelhouse,
        "fallback": _build_of(fallback, situation, settings) if fallback else None,
        "instead_of_conda": environment_of(situation).get("instead_of_conda") if torch.installed else None,
        "rebuild": rebuild,
    }
    builds = torch.source == "build" and (environment_of(situation).get("ours") or not torch.installed)
    build = build_recipe(torch, environment, situation) if builds else None
    packages = [*([] if wheelhouse else system.packages), *(build["packages"] if build else [])]
    return {
        "dest": settings.torch_path,
        "transaction": _transaction(
            packages, bool(not interpreter or torch.source == "conda" or build), situation, settings
        ),
        "wheelhouse": copied_from,
        "build": build,
        "environment": environment,
    }


def _with_its_companions(settings: Settings, environment: EnvironmentFacts) -> Settings:
    """Those in an adopted environment would not work with another torch."""
    listed = {canonicalize_name(requirement.name) for requirement in settings.torch_packages}
    found = [name for name in COMPANIONS if environment.get("adopted") and name in environment["packages"]]
    more = [Requirement(name) for name in found if name not in listed]
    return replace(settings, torch_packages=(*settings.torch_packages, *more))


def _gets_another_owner(situation: Situation) -> bool:
    environment, owner = environment_of(situation), situation.wishes.libraries.owner
    differs = bool(owner and environment.get("owner") not in (None, owner))
    if differs and environment["adopted"]:
        raise InputError(
            f"torch_owner is {owner}, and {environment['path']}, which keeps its owner, belongs to "
            f"{environment['owner']}. Remove torch_owner, or choose another torch_path."
        )
    return differs


def _work_on_installed(torch: Torch, situation: Situation, settings: Settings) -> Work[TorchWork]:
    environment = environment_of(situation)
    if not (environment.get("ours") or environment.get("adopted")):
        return NOTHING
    own, others = _requirements(torch, settings)
    python = str(torch.installed and torch.installed.details["python"])
    # One that was never changed stays so until torch_packages asks for something.
    wanted = [*own[1:], *(others if environment["ours"] else others[1:])]
    unmet = [requirement for requirement in wanted if not is_met(requirement, environment["packages"], python, MARKERS)]
    is_damaged = any(environment["damage"].values())
    needs_conda = torch.source == "conda" and (is_damaged or any(requirement in own for requirement in unmet))
    rebuild = _gets_another_owner(situation) or needs_conda
    if not (unmet or is_damaged or rebuild):
        return NOTHING
    steps = [step("torch", "replace" if rebuild else "repair", torch.label, torch.label)]
    return Work(steps, _tasks(torch, situation, settings, rebuild))


def torch_work(planning: Planning) -> Work[TorchWork]:
    situation, settings, torch = planning.situation, planning.settings, planning.chosen("torch", Torch)
    if not (torch and planning.manages("torch")):
        return NOTHING
    host, environment = situation.host, environment_of(situation)
    if torch.installed:
        return _work_on_installed(_as_installable(torch, situation), situation, settings)
    steps: list[Step] = [
        {**change("torch", host.torch.version if host.torch else None, torch.version), "to": torch.label}
    ]
    if not managed(host):
        return Work(steps)
    _gets_another_owner(situation)
    return Work(steps, _tasks(torch, situation, _with_its_companions(settings, environment), bool(environment)))


def torch_downloads(tasks: RoleWork) -> PartDownloads:
    work = cast(TorchWork, tasks)
    transaction = work["transaction"]
    if work["build"]:
        return PartDownloads([transaction])
    tools = transaction["packages"] if transaction else []
    return PartDownloads([transaction], environments=[work["environment"]], tools=tools)
