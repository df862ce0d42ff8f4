"""Private: the cuDNN of each further toolkit, and each further torch environment.

Each is a small plan of its own, for the host as the main plan will leave it.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ...module_utils._host import paths as _paths
from .._catalog.tables import load_catalog
from .._model.errors import InputError
from .._model.spelling import plain
from .._parts.common.settings import read_torch_path, unselected_parts
from .._solver.host import read_host
from .._solver.library_options import mapping_of, structured, text_of
from .._solver.whole_run import WholeRun
from .._solver.wishes import read_wishes

Plan = dict[str, Any]
Data = Mapping[str, Any]
Planner = Callable[[Data], Plan]

CUDNN_KEYS = ("version", "source", "archive", "checksum")
TORCH_KEYS = ("path", "version", "source", "python", "packages", "owner", "wheelhouse")
# Where an entry has its own key for something, the host's variable does not reach it.
CUDNN_VARIABLES = re.compile(r"\bcudnn_(version|source|archive|checksum)\b")
TORCH_VARIABLES = re.compile(r"\btorch_(path|version|source|python|packages|owner)\b")
CHOSEN_PARTS = frozenset({"driver", "toolkit", "cudnn", "torch"})
WORDS = ("auto", "latest", "keep", "none", "false", "no", "off", "")


def read_by_toolkit(options: Data) -> dict[str, dict[str, Any]]:
    variable = "cudnn_by_toolkit"
    entries = structured(options.get(variable), variable) or {}
    if not isinstance(entries, Mapping):
        raise InputError(f'{variable} is {entries!r}, but must map toolkits to cuDNN versions: {{"11.8": "8.9"}}.')
    by_series = {}
    for key, entry in entries.items():
        series = re.fullmatch(r"(?:cuda[\s-]*|v)?(\d+)[.-](\d+)(?:\.\d+)?", plain(key, variable))
        if not series:
            raise InputError(f'{variable} has the key {key!r}, but needs a CUDA series such as "11.8".')
        wishes = entry if isinstance(entry, Mapping) else {"version": entry}
        by_series[".".join(series.groups())] = mapping_of(wishes, variable, CUDNN_KEYS)
    return by_series


def read_environments(options: Data) -> dict[str, dict[str, Any]]:
    variable = "torch_environments"
    entries = structured(options.get(variable), variable) or []
    if not isinstance(entries, list):
        raise InputError(f"{variable} is {entries!r}, but must be a list such as [{{path: /opt/old, version: '1.7'}}].")
    by_path: dict[str, dict[str, Any]] = {}
    for entry in (mapping_of(entry, variable, TORCH_KEYS) for entry in entries):
        if not text_of(entry.get("path"), variable):
            raise InputError(f"{variable} has {entry!r}, which lacks a path.")
        path = read_torch_path(entry["path"])
        _refuse_overlap(path, list(by_path))
        by_path[path] = entry
    return by_path


def _refuse_overlap(path: str, others: list[str]) -> None:
    for other in others:
        if f"{path}/".startswith(f"{other}/") or other.startswith(f"{path}/"):
            raise InputError(f"The torch environments {other} and {path} overlap. Give each a folder of its own.")


def _planned_toolkit(toolkit: Data, facts: Data) -> dict[str, Any]:
    listed = facts.get("toolkits")
    for installed in listed if isinstance(listed, list) else ():
        same = isinstance(installed, Mapping) and installed.get("series") == toolkit["series"]
        if same and installed.get("path") and installed.get("source") in (None, toolkit["source"]):
            return {**installed, "version": toolkit["version"]}
    root = _paths.DISTRO_TOOLKIT if toolkit["source"] == "distro" else f"/usr/local/cuda-{toolkit['series']}"
    return {**toolkit, "path": root}


def _for_entry(arguments: Data, planner: Planner, variables: re.Pattern[str], entry: str) -> Plan:
    """A plan whose advice names the entry's keys."""

    def reworded(text: str) -> str:
        return variables.sub(lambda found: f"{entry}.{found[1]}", text)

    try:
        plan = planner(arguments)
    except InputError as error:
        raise InputError(reworded(str(error))) from error
    return {
        **plan,
        "conflicts": [{**one, "message": reworded(one["message"])} for one in plan["conflicts"]],
        "warnings": list(map(reworded, plan["warnings"])),
    }


def _whole_run(arguments: Data, planner: Planner) -> Plan | None:
    """A wish that cannot be read or met must not stop a run that leaves its part alone."""
    if set() < CHOSEN_PARTS & unselected_parts(arguments) < CHOSEN_PARTS:
        with contextlib.suppress(InputError):
            whole = with_more_libraries({**arguments, "roles": None}, planner)
            return whole if whole["feasible"] else None
    return None


def _further_cudnn_of(whole: Plan | None, series: str) -> WholeRun | None:
    entry = next((one for one in (whole or {}).get("other_cudnn", ()) if one["toolkit"] == series), None)
    return {"cudnn": entry} if entry else None


def _further_torch_of(whole: Plan | None, path: str) -> WholeRun | None:
    entry = next((one for one in (whole or {}).get("other_torch", ()) if one["path"] == path), None)
    return {"torch": entry} if whole else None


def _after(plan: Plan, arguments: Data, toolkit: Data | None) -> dict[str, Any]:
    """The arguments for a host that has the planned driver and this toolkit, and wants nothing."""
    facts = dict(arguments.get("host") or {})
    if driver := plan["driver"]:
        facts["driver"] = {**driver, "version": driver["version"] or driver["branch"]}
    facts["toolkits"] = [_planned_toolkit(toolkit, facts)] if toolkit else []
    unwished = {"driver": "none", "toolkit": "keep", "cudnn": "none", "torch": "none", "gcc": None, "msvc": None}
    return {**arguments, **unwished, "host": facts, "lock": None, "uniform": None}


def _cudnn_plan(plan: Plan, arguments: Data, toolkit: Data, planner: Planner) -> Plan:
    """The host's own wish where it fits this toolkit, else the best fit."""
    base = {**_after(plan, arguments, toolkit), "roles": ["cudnn"], "torch_extensions": False}
    facts, options = base["host"], arguments.get("options") or {}
    listed = facts.get("cudnn") if isinstance(facts.get("cudnn"), list) else []
    root = facts["toolkits"][0]["path"]
    facts["cudnn"] = [cudnn for cudnn in listed if isinstance(cudnn, Mapping) and cudnn.get("path") == root]
    base["lock"] = ((arguments.get("lock") or {}).get("other_cudnn") or {}).get(toolkit["series"])
    base["whole_run"] = _further_cudnn_of(arguments["whole_run"], toolkit["series"])
    # Packages go into /usr, which has room for one.
    if plain(arguments.get("cudnn_source"), "cudnn_source") == "package":
        base["cudnn_source"] = None

    def attempt(entry: Data) -> Plan:
        return planner(_with_cudnn(base, entry))

    if entry := read_by_toolkit(options).get(toolkit["series"]):
        return _own_cudnn_plan(base, toolkit["series"], entry, planner)
    wish = arguments.get("cudnn")
    is_settled_elsewhere = base["lock"] or text_of(options.get("cudnn_archive"), "cudnn_archive")
    if is_settled_elsewhere and plain(wish, "cudnn_version") not in WORDS:
        return attempt({})
    found = attempt({"version": wish})
    return found if found["feasible"] or plain(wish, "cudnn_version") == "keep" else attempt({})


def _further_toolkits(plan: Plan, arguments: Data) -> dict[str, Data]:
    """Those of the plan, and installed ones that the inventory names: a run for cuDNN alone plans no toolkit."""
    planned = {toolkit["series"]: toolkit for toolkit in plan["toolkits"]}
    facts = arguments.get("host") or {}
    installed = facts.get("toolkits") if facts.get("managed") else None
    if planned and installed and len(installed) > 1:
        catalog = load_catalog(arguments.get("catalog"))
        wishes = read_wishes(arguments, read_host(facts, [], catalog), catalog)
        named = {
            *read_by_toolkit(wishes.options),
            *(wish.version.series.text for wish in wishes.toolkits if wish.version),
        }
        planned |= {one["series"]: one for one in installed if one["series"] in named - planned.keys()}
    return dict(list(planned.items())[1:])


def _with_cudnn(arguments: Data, entry: Data) -> dict[str, Any]:
    own = {"cudnn_archive": entry.get("archive"), "cudnn_checksum": entry.get("checksum")}
    wishes = {"cudnn": entry.get("version"), "cudnn_source": entry.get("source", arguments.get("cudnn_source"))}
    return {**arguments, **wishes, "options": {**(arguments.get("options") or {}), **own}}


def _own_cudnn_plan(arguments: Data, series: str, entry: Data, planner: Planner) -> Plan:
    return _for_entry(_with_cudnn(arguments, entry), planner, CUDNN_VARIABLES, f'cudnn_by_toolkit["{series}"]')


def _main_plan(arguments: Data, planner: Planner) -> Plan:
    """Which toolkit is the default may differ between hosts, so cudnn_by_toolkit may name that one too."""
    plan, by_toolkit = planner(arguments), read_by_toolkit(arguments.get("options") or {})
    series = plan["toolkits"][0]["series"] if plan["toolkits"] else ""
    return _own_cudnn_plan(arguments, series, by_toolkit[series], planner) if by_toolkit.get(series) else plan


def _torch_plans(plan: Plan, arguments: Data, planner: Planner) -> Iterator[tuple[str, Plan]]:
    options = arguments.get("options") or {}
    environments = read_environments(options)
    if plan["torch"]:
        _refuse_overlap(read_torch_path(arguments.get("torch_path")), list(environments))
    for place, (path, entry) in enumerate(environments.items()):
        base = _after(plan, arguments, next(iter(plan["toolkits"]), None))
        facts = base["host"]
        facts |= (facts.get("environments") or {}).get(path) or {"torch": None, "torch_environment": None}
        own = {"torch_owner": entry.get("owner"), "torch_wheelhouse": entry.get("wheelhouse")}
        if "wheelhouse" not in entry:
            own["torch_wheelhouse"] = options.get("torch_wheelhouse")
        wishes: dict[str, object] = {
            "roles": ["torch"],
            "torch": entry.get("version"),
            "torch_source": entry.get("source", arguments.get("torch_source")),
            "python": entry.get("python"),
            "torch_packages": entry.get("packages"),
            "torch_path": path,
            "options": {**options, **own},
            "lock": ((arguments.get("lock") or {}).get("other_torch") or {}).get(path),
            "whole_run": _further_torch_of(arguments["whole_run"], path),
        }
        try:
            yield path, _for_entry({**base, **wishes}, planner, TORCH_VARIABLES, f"torch_environments[{place}]")
        except InputError as error:
            raise InputError(f"torch_environments, {path}: {error}") from error


def _joined(plan: Plan, more: Plan, part: str, place: Data, title: str) -> Plan:
    if not more["feasible"]:
        conflicts = [{**one, "message": f"{title}: {one['message']}"} for one in more["conflicts"]]
        return {**plan, "feasible": False, "conflicts": plan["conflicts"] + conflicts}
    told = {
        key: [*plan[key], *(f"{title}: {text}" for text in more[key] if part in text.lower() and text not in plan[key])]
        for key in ("reasons", "warnings")
    }
    work = dict(plan["work"])
    if tasks := more["work"].get(part):
        first = work.get(part, {})
        others = first.get("others", [])
        if tasks.get("wheelhouse") in [one.get("wheelhouse") for one in (first, *others) if one.get("wheelhouse")]:
            tasks = {**tasks, "wheelhouse": None}
        work[part] = {**first, "others": [*others, tasks]}
    deferred = plan.get("deferred") or more.get("deferred")
    is_held = more.get("deferred") or (plan.get("deferred") and not plan["work"])
    return {
        **plan,
        **told,
        f"other_{part}": [*plan.get(f"other_{part}", ()), *([{**place, **more[part]}] if more[part] else [])],
        "steps": [*plan["steps"], *({**step, **place} for step in more["steps"] if step["part"] == part)],
        "deferred": deferred,
        "work": {} if is_held else work,
    }


def with_more_libraries(arguments: Data, planner: Planner) -> Plan:
    """Adds `other_cudnn` and `other_torch` to the plan, where there are any."""
    arguments = {**arguments, "whole_run": _whole_run(arguments, planner)}
    plan = main = _main_plan(arguments, planner)
    if not main["feasible"] or main.get("no_gpu"):
        return main
    unselected = unselected_parts(arguments)
    for series, toolkit in _further_toolkits(main, arguments).items() if "cudnn" not in unselected else ():
        more = _cudnn_plan(main, arguments, toolkit, planner)
        plan = _joined(plan, more, "cudnn", {"toolkit": series}, f"For CUDA {series}")
    for path, more in _torch_plans(main, arguments, planner) if "torch" not in unselected else ():
        plan = _joined(plan, more, "torch", {"path": path}, f"In {path}")
    if plan["feasible"]:
        return plan
    nothing: Plan = {"driver": None, "toolkits": [], "cudnn": None, "torch": None, "reasons": [], "steps": []}
    return {**main, **nothing, "feasible": False, "conflicts": plan["conflicts"], "deferred": None, "work": {}}
