"""Private: the cuDNN of each further toolkit, and each further torch environment.

Each is a small plan of its own, for the host as the main plan will leave it.
"""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from ...module_utils._host import paths as _paths
from .._model.arguments import Options
from .._model.errors import InputError
from .._model.facts import Facts, ToolkitFacts
from .._model.plan import Conflict, Plan, Step, ToolkitEntry, WorkByRole, empty_plan
from .._model.spelling import plain, text_of
from .._parts.common.host import read_host
from .._parts.common.settings import Settings, read_torch_packages
from .._parts.common.wishes import read_wishes
from .._parts.cudnn.by_toolkit import read_by_toolkit
from .._parts.environments.further import copying_once, read_environments, refuse_overlap
from .._parts.table import CHOSEN, ROLES
from .request import Request

# Its last argument is what a run of all roles would choose.
Planner = Callable[[Request, Settings, Plan | None], Plan]
Library = Literal["cudnn", "torch"]

# Where an entry has its own key for something, the host's variable does not reach it.
CUDNN_VARIABLES = re.compile(r"\bcudnn_(version|source|archive|checksum)\b")
TORCH_VARIABLES = re.compile(r"\btorch_(path|version|source|python|packages|owner)\b")
WORDS = ("auto", "latest", "keep", "none", "false", "no", "off", "")


def _planned_toolkit(toolkit: ToolkitEntry, facts: Facts) -> ToolkitFacts:
    listed = facts.get("toolkits")
    for installed in listed if isinstance(listed, list) else ():
        same = isinstance(installed, Mapping) and installed.get("series") == toolkit["series"]
        if same and installed.get("path") and installed.get("source") in (None, toolkit["source"]):
            return {**installed, "version": toolkit["version"]}
    root = _paths.DISTRO_TOOLKIT if toolkit["source"] == "distro" else f"/usr/local/cuda-{toolkit['series']}"
    return {"series": toolkit["series"], "version": toolkit["version"], "source": toolkit["source"], "path": root}


def _facts_after(plan: Plan, facts: Facts, toolkit: ToolkitEntry | None) -> Facts:
    """Those of a host that has the planned driver and this toolkit."""
    after: Facts = {**facts, "toolkits": [_planned_toolkit(toolkit, facts)] if toolkit else []}
    if driver := plan["driver"]:
        release = driver["version"] or driver["branch"]
        after["driver"] = {"version": release, "module": driver["module"], "source": driver["source"]}
    return after


def _for_one(request: Request, facts: Facts, part: Library, place: str) -> Request:
    """The request for one further library, with no wish yet."""
    further = request.lock.get(f"other_{part}")
    return replace(
        request,
        host=read_host(facts, request.assumed_cards, request.catalog),
        unselected=frozenset(ROLES.values()) - {part},
        typed=request.typed._replace(driver="none", toolkit="keep", cudnn="none", torch="none", gcc=None, msvc=None),
        lock=(further.get(place) or {}) if isinstance(further, Mapping) else {},
        uniform={},
    )


def _for_entry(make: Callable[[], Plan], variables: re.Pattern[str], entry: str) -> Plan:
    """A plan whose advice names the entry's keys."""

    def reworded(text: str) -> str:
        return variables.sub(lambda found: f"{entry}.{found[1]}", text)

    try:
        plan = make()
    except InputError as error:
        raise InputError(reworded(str(error))) from error
    return {
        **plan,
        "conflicts": [{**one, "message": reworded(one["message"])} for one in plan["conflicts"]],
        "warnings": list(map(reworded, plan["warnings"])),
    }


def _with_cudnn(request: Request, entry: Options) -> Request:
    typed = request.typed
    own = {"cudnn_archive": entry.get("archive"), "cudnn_checksum": entry.get("checksum")}
    typed = typed._replace(cudnn=entry.get("version"), cudnn_source=entry.get("source", typed.cudnn_source))
    return replace(request, typed=typed, options={**request.options, **own})


def _with_torch(request: Request, entry: Options) -> Request:
    own = {
        "torch_owner": entry.get("owner"),
        "torch_wheelhouse": entry.get("wheelhouse", request.options.get("torch_wheelhouse")),
    }
    typed = request.typed._replace(
        torch=entry.get("version"),
        torch_source=entry.get("source", request.typed.torch_source),
        python=entry.get("python"),
        torch_packages=entry.get("packages"),
    )
    return replace(request, typed=typed, options={**request.options, **own})


@dataclass(frozen=True)
class _Run:
    request: Request
    settings: Settings
    whole: Plan | None
    planner: Planner

    def _plan(self, request: Request, whole: Plan | None, torch_path: str | None = None) -> Plan:
        options, selected = request.situation.wishes.options, frozenset(ROLES.values()) - request.unselected
        settings = replace(self.settings, selected=selected, options=options)
        if torch_path:
            packages = read_torch_packages(request.typed.torch_packages)
            settings = replace(settings, torch_path=torch_path, torch_packages=packages)
        return self.planner(request, settings, whole)

    def _own_cudnn_plan(self, request: Request, whole: Plan | None, series: str) -> Plan | None:
        if not (entry := read_by_toolkit(request.options).get(series)):
            return None
        own = _with_cudnn(request, entry)
        return _for_entry(lambda: self._plan(own, whole), CUDNN_VARIABLES, f'cudnn_by_toolkit["{series}"]')

    def main_plan(self) -> Plan:
        """Which toolkit is the default may differ between hosts, so cudnn_by_toolkit may name that one too."""
        plan = self._plan(self.request, self.whole)
        series = plan["toolkits"][0]["series"] if plan["toolkits"] else ""
        return self._own_cudnn_plan(self.request, self.whole, series) or plan

    def cudnn_plan(self, main: Plan, toolkit: ToolkitEntry) -> Plan:
        """The host's own wish where it fits this toolkit, else the best fit."""
        series, typed = toolkit["series"], self.request.typed
        facts = _facts_after(main, self.request.host.facts, toolkit)
        listed, root = facts["cudnn"] if isinstance(facts.get("cudnn"), list) else [], facts["toolkits"][0]["path"]
        facts["cudnn"] = [cudnn for cudnn in listed if isinstance(cudnn, Mapping) and cudnn.get("path") == root]
        base = _for_one(self.request, facts, "cudnn", series)
        # Packages go into /usr, which has room for one.
        source = None if plain(typed.cudnn_source, "cudnn_source") == "package" else typed.cudnn_source
        base = replace(base, typed=base.typed._replace(cudnn_source=source, torch_extensions=False))
        whole: Plan | None = None
        for entry in self.whole.get("other_cudnn", ()) if self.whole else ():
            if entry["toolkit"] == series:
                whole = {**empty_plan(), "cudnn": entry}
        if own := self._own_cudnn_plan(base, whole, series):
            return own
        word = plain(typed.cudnn, "cudnn_version")
        is_settled_elsewhere = base.lock or text_of(base.options.get("cudnn_archive"), "cudnn_archive")
        if word in WORDS or not is_settled_elsewhere:
            found = self._plan(_with_cudnn(base, {"version": typed.cudnn}), whole)
            if found["feasible"] or word == "keep":
                return found
        return self._plan(_with_cudnn(base, {}), whole)

    def torch_plans(self, main: Plan) -> Iterator[tuple[str, Plan]]:
        environments = read_environments(self.request.options)
        if main["torch"]:
            refuse_overlap(self.settings.torch_path, list(environments))
        for place, (path, entry) in enumerate(environments.items()):
            make = functools.partial(self._torch_plan, main, path, entry)
            try:
                yield path, _for_entry(make, TORCH_VARIABLES, f"torch_environments[{place}]")
            except InputError as error:
                raise InputError(f"torch_environments, {path}: {error}") from error

    def _torch_plan(self, main: Plan, path: str, entry: Options) -> Plan:
        facts = _facts_after(main, self.request.host.facts, next(iter(main["toolkits"]), None))
        has = (facts.get("environments") or {}).get(path) or {"torch": None, "torch_environment": None}
        whole: Plan | None = None
        if self.whole:
            foreseen = next((one for one in self.whole.get("other_torch", ()) if one["path"] == path), None)
            whole = {**empty_plan(), "torch": foreseen}
        return self._plan(_with_torch(_for_one(self.request, {**facts, **has}, "torch", path), entry), whole, path)


def _further_toolkits(plan: Plan, request: Request) -> list[ToolkitEntry]:
    """Those of the plan, and installed ones that the inventory names: a run for cuDNN alone plans no toolkit."""
    planned = {toolkit["series"]: toolkit for toolkit in plan["toolkits"]}
    facts = request.host.facts
    installed = facts.get("toolkits") if facts.get("managed") else None
    if planned and installed and len(installed) > 1:
        wishes = read_wishes(request.typed, request.options, request.host, request.catalog).toolkits
        named = {*read_by_toolkit(request.options), *(wish.version.series.text for wish in wishes if wish.version)}
        planned |= {
            one["series"]: {"series": one["series"], "version": one["version"], "gcc": None, "source": one["source"]}
            for one in installed
            if one["series"] in named - planned.keys()
        }
    return list(planned.values())[1:]


def _joined(plan: Plan, more: Plan, part: Library, place: str) -> Plan:
    """`place` is a cuDNN's toolkit, or a torch's path."""
    title = f"For CUDA {place}" if part == "cudnn" else f"In {place}"
    if not more["feasible"]:
        conflicts: list[Conflict] = [{**one, "message": f"{title}: {one['message']}"} for one in more["conflicts"]]
        return {**plan, "feasible": False, "conflicts": plan["conflicts"] + conflicts}

    def told(known: list[str], texts: list[str]) -> list[str]:
        return [*known, *(f"{title}: {text}" for text in texts if part in text.lower() and text not in known)]

    def placed(step: Step) -> Step:
        return {**step, "toolkit": place} if part == "cudnn" else {**step, "path": place}

    is_held = more.get("deferred") or (plan.get("deferred") and not plan["work"])
    joined: Plan = {
        **plan,
        "reasons": told(plan["reasons"], more["reasons"]),
        "warnings": told(plan["warnings"], more["warnings"]),
        "steps": [*plan["steps"], *(placed(step) for step in more["steps"] if step["part"] == part)],
        "deferred": plan.get("deferred") or more.get("deferred"),
        "work": {} if is_held else _joined_work(plan["work"], more["work"], part),
    }
    if part == "cudnn":
        joined["other_cudnn"] = list(plan.get("other_cudnn", ()))
        if more["cudnn"]:
            joined["other_cudnn"].append({"toolkit": place, **more["cudnn"]})
    else:
        joined["other_torch"] = list(plan.get("other_torch", ()))
        if more["torch"]:
            joined["other_torch"].append({"path": place, **more["torch"]})
    return joined


def _joined_work(work: WorkByRole, more: WorkByRole, part: Library) -> WorkByRole:
    if not (tasks := more.get(part)):
        return work
    first = work.get(part, {})
    others = first.get("others", [])
    if part == "torch":
        tasks = copying_once(tasks, [first, *others])
    return {**work, part: {**first, "others": [*others, tasks]}}


def _whole_run(request: Request, settings: Settings, planner: Planner) -> Plan | None:
    """A wish that cannot be read or met must not stop a run that leaves its part alone."""
    if set() < CHOSEN.keys() & request.unselected < CHOSEN.keys():
        with contextlib.suppress(InputError):
            whole = with_further_libraries(replace(request, unselected=frozenset()), settings, planner)
            return whole if whole["feasible"] else None
    return None


def with_further_libraries(request: Request, settings: Settings, planner: Planner) -> Plan:
    """Adds `other_cudnn` and `other_torch` to the plan, where there are any."""
    run = _Run(request, settings, _whole_run(request, settings, planner), planner)
    plan = main = run.main_plan()
    if not main["feasible"] or main.get("no_gpu"):
        return main
    if "cudnn" not in request.unselected:
        for toolkit in _further_toolkits(main, request):
            plan = _joined(plan, run.cudnn_plan(main, toolkit), "cudnn", toolkit["series"])
    if "torch" not in request.unselected:
        for path, more in run.torch_plans(main):
            plan = _joined(plan, more, "torch", path)
    if plan["feasible"]:
        return plan
    return {
        **main,
        **empty_plan(),
        "container_toolkit": main["container_toolkit"],
        "warnings": main["warnings"],
        "feasible": False,
        "conflicts": plan["conflicts"],
        "deferred": None,
    }
