"""Private: which build of each known package is the best, and the requirements that install it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from ....module_utils._environments.readings import COMPANIONS
from ..._model.arguments import Pins
from ..._model.packaging import Requirement, SpecifierSet
from ..._model.plan import PackageEntry, Plan
from ..._model.spelling import Wish
from ..._model.version import Version, leading_version
from ..._solver.problem import Choice, Rank, filling
from ..common.choosing import Choosing, Cost, chosen
from ..common.host import Host
from ..common.lifecycle import Planning
from ..common.requirements import allows, name_of, package_of, package_wishes
from ..common.situation import Situation
from ..common.wishes import Wishes
from .candidates import Torch, torches
from .package_rules import PAIR_RULES, RULES, cudnn_limit, package_shares_torchs_libraries, torch_runs_on
from .packages import Package, environment_of, held_release, held_rows, packages, pinned_release

# The extras by which a package chooses where its CUDA comes from, which the catalog's take the place of.
CUDA_EXTRA = re.compile(r"cuda(1[0-9]([-_]pip)?)?", re.IGNORECASE)
# Projects that are released together with a package, under the same numbers.
PARTS = {"jax": re.compile(r"jaxlib|jax-cuda1[0-9]-(plugin|pjrt)")}


def _is_part_of(package: str, requirement: Requirement) -> bool:
    return package in PARTS and bool(PARTS[package].fullmatch(name_of(requirement)))


def _release_of(requirement: Requirement) -> SpecifierSet:
    return SpecifierSet(re.sub(r"\+[\w.]+", "", str(requirement.specifier)))


def _shares_its_libraries(package: Package) -> bool:
    """Torch chooses first, and its newest CUDA would leave only a release so old that it needs the host's toolkit."""
    row = package.row
    return bool(row and row.libraries == "own" and len(row.cudnn_max or ()) <= 1)


def _chosen(choice: Choice) -> dict[str, Package]:
    return {one.name: one for one in choice.values() if isinstance(one, Package)}


def _is_held(name: str, situation: Situation) -> bool:
    return held_release(situation.catalog.packages[name], environment_of(situation)) is not None


def _python(choice: Choice, situation: Situation) -> Version | None:
    """The environment's own, else the host's, else the nearest that all have wheels for."""
    host, torch = situation.host, chosen(choice, Torch)
    common = frozenset.intersection(*(package.pythons for package in _chosen(choice).values()))
    fitting = sorted(python for python in common if not torch or torch_runs_on(torch, python, situation))
    newer = [python for python in fitting if host.pythons and python > host.pythons[0]]
    liked = (leading_version(environment_of(situation).get("python")), *host.pythons, *newer, *reversed(fitting))
    return next((python for python in liked if python in fitting), None)


def _exact(typed: Requirement, package: Package) -> Requirement:
    if "+" in str(typed.specifier) or not package.row:
        return typed
    exact = Requirement(package.as_wish())
    exact.extras = {*exact.extras, *(extra for extra in typed.extras if not CUDA_EXTRA.fullmatch(extra))}
    return exact


def _pinned_by_others(name: str, choice: Choice) -> str | None:
    rows = (package.row for package in _chosen(choice).values() if package.row)
    return next(filter(None, (pinned_release(row.limits.get(name)) for row in rows)), None)


def _requirements(planning: Planning) -> Iterator[Requirement]:
    choice, situation = planning.choice, planning.situation
    known, has_torch = _chosen(choice), bool(filling(choice, Torch.part))
    for typed in planning.settings.torch_packages:
        name = package_of(typed, situation.host.platform, situation.catalog)
        if name in known:
            yield _exact(typed, known[name])
        elif name in COMPANIONS and not typed.specifier and (release := _pinned_by_others(name, choice)):
            yield Requirement(f"{name}=={release}")
        else:
            yield typed
    for package in () if has_torch else known.values():
        if package.built_for and (limit := cudnn_limit(package, situation)):
            yield Requirement(f"nvidia-cudnn-cu{package.built_for.major}<={limit}")


def _cpu_builds(known: Collection[str], situation: Situation) -> Iterator[str]:
    """Those that came with another package, as jax does with flax, and one that overwrites its CUDA build."""
    environment, listed = environment_of(situation), set(map(name_of, situation.wishes.requirements))
    for name, rows in situation.catalog.packages.items() if environment.get("ours") else ():
        is_unasked = name not in {*known, *listed} and any(row.marker for row in rows)
        if is_unasked and held_release(rows, environment) and not held_rows(rows, environment):
            yield f"the installed {name} computes on the CPU only: add {name} to torch_packages for its CUDA build"
    if "onnxruntime-gpu" in known and "onnxruntime" in {*listed, *(environment.get("packages") or ())}:
        yield "onnxruntime-gpu shares its files with onnxruntime, so it may compute on the CPU: keep only the first"


def _ousted_torch(choice: Choice, situation: Situation) -> Iterator[str]:
    torch, wish = chosen(choice, Torch), situation.wishes.torch
    if not (torch and situation.host.torch and wish.word == "auto") or torch.installed:
        return
    (installed,) = itertools.islice(torches(situation, wish), 1)
    for package in _chosen(choice).values():
        for objection in package_shares_torchs_libraries(installed, package, situation):
            yield f"{objection.message}, so that torch is replaced: to keep it, give {package.name} its own environment"


class PackageChoosing(Choosing[Package]):
    name = "packages"
    title = "A package"
    subjects = pinned = ()
    rules, linux_rules, windows_rules, pair_rules = RULES, (), (), PAIR_RULES
    installed_by = Torch.part
    warns_if_unverified = True

    def wished(self, wishes: Wishes) -> tuple[Wish, ...]:
        return wishes.packages

    def with_wished(self, wishes: Wishes, wished: tuple[Wish, ...]) -> Wishes:
        return replace(wishes, packages=wished)

    def installed_version(self, host: Host) -> Version | None:
        return None

    def is_required(self, wishes: Wishes) -> bool:
        return True

    def candidates(self, situation: Situation, wish: Wish) -> Iterable[Package]:
        return packages(situation, wish)

    def preferences(self, wish: Wish, situation: Situation) -> Sequence[Callable[[Package], bool]]:
        python = leading_version(environment_of(situation).get("python"))
        own_parts = [one for one in situation.wishes.requirements if _is_part_of(wish.package, one)]
        return [
            lambda package: all(allows(_release_of(one), package.label) for one in own_parts),
            lambda package: python in package.pythons,
            _shares_its_libraries,
        ]

    def rank(self, candidate: Package, wish: Wish, choice: Choice, situation: Situation) -> Rank:
        torch, toolkits = chosen(choice, Torch), situation.host.toolkits
        matching = getattr(torch.row, candidate.name, None) if torch else None
        toolkit = situation.wishes.toolkits[0].version or (toolkits[0].version if toolkits else None)
        cuda = candidate.built_for
        return (
            candidate.version == matching,
            candidate.release[:5],
            bool(toolkit and cuda and toolkit.major == cuda.major),
            cuda or (),
        )

    def settled(self, planning: Planning) -> Planning:
        situation = planning.situation
        if _chosen(planning.choice) and (python := _python(planning.choice, situation)):
            situation = situation._replace(wishes=replace(situation.wishes, python=Wish("named", python)))
        requirements = tuple({str(one): one for one in _requirements(planning)}.values())
        return replace(planning, situation=situation, settings=replace(planning.settings, torch_packages=requirements))

    def described(self, plan: Plan, candidates: Sequence[Package], situation: Situation) -> Plan:
        return {**plan, "packages": [_entry(one.name, one.label, one.variant) for one in candidates]}

    def is_in(self, plan: Plan, candidate: Package) -> bool:
        return _entry(candidate.name, candidate.label, candidate.variant) in plan["packages"]

    def pins(self, plan: Plan) -> Pins:
        return {}

    def as_found(self, plan: Plan, situation: Situation) -> Plan:
        demanded = [wish.package for wish in situation.wishes.packages if wish.demanded]
        judged = [one for one in plan["packages"] if one["name"] in demanded or _is_held(one["name"], situation)]
        return {**plan, "packages": judged}

    def plain_reason(self, candidate: Package, wish: Wish, choice: Choice) -> str:
        return f"{candidate} is the newest that fits"

    def warnings(self, choice: Choice, situation: Situation) -> Iterator[str]:
        known, has_toolkit = _chosen(choice), filling(choice, "toolkit") or situation.host.toolkits
        for wish in situation.wishes.packages:
            if wish.package not in known and not packages(situation, wish):
                yield f"the catalog has no release for {wish}, so nothing holds it to the cards, the driver or torch"
        yield from _cpu_builds(known, situation)
        yield from _ousted_torch(choice, situation)
        for package in known.values():
            if not package.row:
                yield f"the installed {package} is no CUDA build, and stays: name its CUDA extra to change that"
            elif not has_toolkit and (
                package.row.libraries == "toolkit"
                or (package.row.libraries == "either" and not filling(choice, Torch.part))
            ):
                yield f"the plan has no toolkit, and {package} needs one"

    def adjustable(self, wishes: Wishes, subjects: Collection[str]) -> dict[str, Cost]:
        return {self.name: Cost.PACKAGE} if wishes.packages and Torch.part in subjects else {}

    def nearest_to(self, wish: Wish, host: Host) -> Version | None:
        return leading_version(pinned_release(wish.range) or next((one.version for one in wish.range or ()), None))

    def relaxed(self, wishes: Wishes, name: str, host: Host) -> Wishes:
        near = (wish._replace(word="near", version=self.nearest_to(wish, host)) for wish in wishes.packages)
        return self.with_wished(wishes, tuple(near))

    def alternative(self, name: str, candidates: Sequence[Package], situation: Situation) -> list[str]:
        """The whole list again, without a package of which no release fits."""
        found, catalog, platform = {one.name: one for one in candidates}, situation.catalog, situation.host.platform
        hopeless = {wish.package for wish in situation.wishes.packages if packages(situation, wish)} - found.keys()
        texts = []
        for typed in situation.wishes.requirements:
            known = package_of(typed, platform, catalog) or ""
            package, wishes = found.get(known), package_wishes([typed], platform, catalog)
            if package and not all(map(package.matches, wishes)):
                texts.append(package.as_wish())
            elif known not in hopeless:
                texts.append(str(typed))
        return texts


def _entry(name: str, release: str, variant: str | None) -> PackageEntry:
    return {"name": name, "version": release, "variant": variant}


def with_companions(plan: Plan, planning: Planning) -> Plan:
    """Companions are built for torch's own CUDA, and those that were not chosen follow it."""
    torch = plan["torch"]
    if not torch:
        return plan
    entries = {one["name"]: one for one in plan["packages"]}
    for typed in planning.settings.torch_packages:
        name = package_of(typed, planning.host.platform, planning.situation.catalog)
        if name in COMPANIONS and (planning.manages(Torch.part) or _is_held(name, planning.situation)):
            pinned = pinned_release(typed.specifier) if typed.specifier else torch.get(name)
            if release := entries[name]["version"] if name in entries else pinned:
                entries[name] = _entry(name, str(release), torch["variant"])
    return {**plan, "packages": list(entries.values())}
