"""Private: the difference between one of a host's environments and the planned one."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

from ....module_utils._environments.readings import COMPANIONS
from ....module_utils._environments.shapes import Goal, Recipe
from ....module_utils._packages.shapes import TransactionOptions
from ..._model.errors import InputError, listing
from ..._model.facts import EnvironmentFacts
from ..._model.packaging import InvalidRequirement, Requirement, canonicalize_name
from ..._model.plan import Plan, RoleWork, Step
from ..._model.version import Version, version
from ..common.downloads import PartDownloads
from ..common.lifecycle import Planning
from ..common.packages import ensure_packages
from ..common.requirements import name_of, needs_torch, package_of
from ..common.settings import Settings
from ..common.situation import Situation
from ..common.work import NOTHING, Work, change, managed, python_tools, step
from ..toolkit.steps import planned_toolkits, toolkit_root
from .build import build_recipe
from .candidates import Torch
from .entries import details_of
from .goal import as_installable, environment_of, goal_of, python_without_torch, wheelhouse_of
from .launchers import Libraries, free_name, launching
from .libraries import installed_roots, library_path
from .locked import locked_requirements, locked_versions
from .packages import Package
from .pythons import lacking_headers

MARKERS = {"sys_platform": "linux", "platform_system": "Linux"}
OLDEST_FOR_CONDA = version("3.8")
NEWER_PYTHON = {"debian": "python3", "ubuntu": "python3.8", "redhat": "python3.11", "suse": "python311"}
# Among the options: the plan is only asked what each environment is to be, and has that in place of their steps.
RESOLVING = "resolving"
# Such a package, or extra, shares its files with that for another CUDA.
FOR_ONE_CUDA = re.compile(r"cuda|\bcu\d\d")


class TorchWork(RoleWork):
    dest: str
    transaction: TransactionOptions | None
    # The folder on the controller that is copied to the environment's wheelhouse.
    wheelhouse: str | None
    build: Recipe | None
    environment: Goal
    # False where it is as it should be, and only its launchers are not.
    installs: bool
    launchers: dict[str, str | None]


class GoalStep(Step):
    goal: Goal
    transaction: TransactionOptions | None


def goals_in(plan: Plan) -> list[GoalStep]:
    return [cast(GoalStep, one) for one in plan["steps"] if "goal" in one]


def is_met(requirement: Requirement, packages: Mapping[str, str], python: str, system: Mapping[str, str]) -> bool:
    """`system` has the values that a requirement's marker may ask about."""
    markers = {**system, "python_version": python, "python_full_version": f"{python}.0"}
    if requirement.marker and not requirement.marker.evaluate(markers):
        return True
    have = packages.get(canonicalize_name(requirement.name))
    return have is not None and requirement.specifier.contains(have, prereleases=True)


def _transaction(
    packages: list[str], needs_conda: bool, situation: Situation, settings: Settings, optional: Sequence[str] = ()
) -> TransactionOptions | None:
    """Fetching micromamba takes a newer Python than some systems start with, and they all have one to offer."""
    host = situation.host
    is_too_old = needs_conda and host.system and max(host.pythons, default=OLDEST_FOR_CONDA) < OLDEST_FOR_CONDA
    newer = [NEWER_PYTHON[host.distribution.family]] if is_too_old else []
    return ensure_packages(situation, settings, "python", [*packages, *newer], optional=optional)


def _toolkit_roots(planning: Planning, settings: Settings) -> dict[str, Version]:
    planned = {toolkit_root(one): one.cuda for one in planned_toolkits(planning)}
    details = details_of(settings.options, settings.torch_path)
    return {**installed_roots(planning.situation.host), **planned, **details.get("toolkits", {})}


def _headers(goal: Goal, planning: Planning, settings: Settings) -> list[str]:
    """Only uv finds out whether a package has to be compiled, so they come wherever one could be.

    A bundle holds only wheels.
    """
    may_compile = (settings.torch_packages or goal["listed"]) and _toolkit_roots(planning, settings)
    if not (may_compile and goal["python"]) or goal["wheelhouse"] or goal["conda"] or settings.has_bundle:
        return []
    return lacking_headers(planning.situation.host, goal["python_version"])


def _tasks(torch: Torch | None, goal: Goal, planning: Planning, settings: Settings) -> TorchWork:
    situation = planning.situation
    builds = torch and torch.source == "build" and (environment_of(situation).get("ours") or not torch.installed)
    build = build_recipe(torch, goal, situation) if torch and builds else None
    packages = [
        *([] if goal["wheelhouse"] else python_tools(situation.host).packages),
        *(build["packages"] if build else []),
    ]
    needs_conda = bool(not goal["python"] or goal["conda"] or build)
    return {
        "dest": settings.torch_path,
        "transaction": _transaction(packages, needs_conda, situation, settings, _headers(goal, planning, settings)),
        "wheelhouse": wheelhouse_of("wheelhouse", situation)[1] if goal["wheelhouse"] else None,
        "build": build,
        "environment": goal,
        "installs": True,
        "launchers": {},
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


def _require_locked(goal: Goal) -> None:
    locked, python = goal["locked"], goal["python_version"]
    if not locked:
        return
    versions = locked_versions(locked)
    wished = map(Requirement, (*goal["torch_requirements"], *goal["requirements"]))
    unmet = [
        str(one) for one in wished if versions.get(name_of(one)) != "" and not is_met(one, versions, python, MARKERS)
    ]
    if differences := [*unmet, *([f"Python {python}"] if python != locked["python"] else [])]:
        raise InputError(
            f"{goal['path']} is to have {listing(differences[:5])}, which the lock file does not hold. "
            "Change one, or write the lock file anew with plan.yml -e gpu_lock_update=true."
        )


def _origins(texts: Sequence[str]) -> set[tuple[str, frozenset[str], str | None]]:
    """What the installed versions do not tell. An environment's owner may have garbled its record."""
    with contextlib.suppress(InvalidRequirement):
        return {(name_of(one), frozenset(one.extras), one.url) for one in map(Requirement, texts)}
    return set()


def _action(goal: Goal, situation: Situation) -> str | None:
    """For an environment that is there, with the planned torch if any."""
    environment, python = environment_of(situation), goal["python_version"]
    packages, asked = environment["packages"], environment.get("asked")
    companions, others = (list(map(Requirement, one)) for one in (goal["torch_requirements"][1:], goal["requirements"]))
    # One that was never changed stays so until its packages ask for something.
    wanted = [*companions, *(others if environment["ours"] or goal["torch_is_optional"] else others[1:])]
    locked = list(locked_requirements(goal["locked"])) if goal["locked"] else []
    unmet = [one for one in (*wanted, *locked) if not is_met(one, packages, python, MARKERS)]
    before, now = _origins(asked or ()), _origins(goal["requirements"])
    is_damaged = any(environment["damage"].values())
    is_outdated = (
        any(one in locked and name_of(one) in packages for one in unmet)
        or (now - before and any(FOR_ONE_CUDA.search(" ".join([name, *extras])) for name, extras, _url in before - now))
        or not set(goal["capabilities"]) <= set(environment.get("compiled_for") or goal["capabilities"])
        or (goal["torch_is_optional"] and environment["python"] != python)
    )
    needs_conda = goal["describes"]["source"] == "conda" and (is_damaged or any(one in companions for one in unmet))
    if _gets_another_owner(situation) or needs_conda or (is_outdated and not environment["adopted"]):
        return "replace"
    asks_for_more = asked is not None and any(extras or url for _name, extras, url in now - before)
    return "repair" if unmet or is_damaged or asks_for_more else None


def _is_wanted_without_torch(planning: Planning) -> bool:
    """The torch_* variables ask for that only with a framework: they may be set for a group, and torch for a host."""
    situation, settings = planning.situation, planning.settings
    packages, catalog = settings.torch_packages, situation.catalog
    if "torch" not in settings.selected or needs_torch(packages, catalog) or situation.wishes.torch.word == "keep":
        return False
    has_framework = any(package_of(one, situation.host.platform, catalog) for one in packages)
    return has_framework or details_of(settings.options, settings.torch_path).get("without_torch", False)


def _require_usable(environment: EnvironmentFacts, python: Version | None) -> None:
    path = environment["path"]
    if not (environment["ours"] or environment["adopted"]):
        raise InputError(f"{path} holds someone else's files. Choose another torch_path.")
    if environment["adopted"] and environment["python"] != str(python):
        raise InputError(f"{path} keeps its Python {environment['python']}. Choose another torch_path for {python}.")


def _with_launchers(work: Work[TorchWork], goal: Goal, planning: Planning, settings: Settings) -> Work[TorchWork]:
    situation = planning.situation
    path, details = settings.torch_path, details_of(settings.options, settings.torch_path)
    stays_conda = environment_of(situation).get("kind") == "conda" and (goal["adopted"] or not goal["rebuild"])
    name, is_conda = details.get("name") or free_name(path), stays_conda or bool(work.steps and goal["conda"])
    rows = [one.row for one in planning.choice.values() if isinstance(one, Package) and one.row]
    folders = library_path(rows, _toolkit_roots(planning, settings))
    libraries = Libraries(folders, f"{path}/lib/python{goal['python_version']}/site-packages/torch")
    files, warnings = launching(situation.host, path, name, details.get("kernel", False), is_conda, libraries)
    if work.tasks:
        return Work(work.steps, {**work.tasks, "launchers": files}, warnings)
    if not files:
        return Work([], None, warnings)
    alone = TorchWork(
        dest=path, transaction=None, wheelhouse=None, build=None, environment=goal, installs=False, launchers=files
    )
    return Work([step("torch", "configure", None, path)], alone, warnings)


def _contents(settings: Settings) -> str:
    names = list(map(name_of, settings.torch_packages))
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "") or "Python"


def _marked(steps: Sequence[Step], torch: Torch | None) -> list[Step]:
    return [one if torch else {**one, "without_torch": True} for one in steps]


def torch_work(planning: Planning) -> Work[TorchWork]:
    situation, settings, torch = planning.situation, planning.settings, planning.chosen("torch", Torch)
    host, environment = situation.host, environment_of(situation)
    if not (torch and planning.manages("torch")):
        if not _is_wanted_without_torch(planning):
            return NOTHING
        torch = None
    is_there = bool(torch.installed) if torch else bool(environment)
    label = torch.label if torch else _contents(settings)
    before = host.torch.version if host.torch else None
    steps: list[Step] = [
        {**change("torch", before, torch.version), "to": label} if torch else step("torch", "install", None, label)
    ]
    if not managed(host) or (torch and is_there and not (environment.get("ours") or environment.get("adopted"))):
        return NOTHING if is_there else Work(_marked(steps, torch))
    if environment and not torch:
        _require_usable(environment, python_without_torch(situation, settings))
    if torch and is_there:
        torch = as_installable(torch, situation)
    elif torch:
        _gets_another_owner(situation)
        settings = _with_its_companions(settings, environment)
    goal = goal_of(torch, situation, settings, bool(environment) and not is_there)
    if settings.options.get(RESOLVING):
        tools = _transaction(python_tools(host).packages, not goal["python"], situation, settings)
        return Work([GoalStep(**step("torch", "resolve"), goal=goal, transaction=tools)])
    _require_locked(goal)
    if is_there:
        action = _action(goal, situation)
        steps, goal = [step("torch", action, label, label)] if action else [], {**goal, "rebuild": action == "replace"}
    work = Work(steps, _tasks(torch, goal, planning, settings)) if steps else NOTHING
    work = _with_launchers(work, goal, planning, settings)
    return replace(work, steps=_marked(work.steps, torch))


def torch_downloads(tasks: RoleWork) -> PartDownloads:
    work = cast(TorchWork, tasks)
    transaction = work["transaction"]
    if work["build"] or not work["installs"]:
        return PartDownloads([transaction])
    tools = transaction["packages"] if transaction else []
    return PartDownloads([transaction], environments=[work["environment"]], tools=tools)
