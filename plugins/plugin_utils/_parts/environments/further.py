"""Private: each further torch environment, and torch_environments, which wishes for them."""

from __future__ import annotations

import functools
import re
from dataclasses import replace
from typing import cast

from ..._model.arguments import Options
from ..._model.errors import InputError
from ..._model.plan import OtherTorchEntry, Plan, empty_plan
from ..._model.spelling import mapping_of, structured, text_of
from ..common.further import Replanning, facts_after, for_entry, joined, request_for_one
from ..common.request import Request
from ..common.settings import Settings, read_torch_packages, read_torch_path
from .steps import TorchWork

TORCH_KEYS = ("path", "version", "source", "python", "packages", "owner", "wheelhouse")
# Where an entry has its own key for something, the host's variable does not reach it.
TORCH_VARIABLES = re.compile(r"\btorch_(path|version|source|python|packages|owner)\b")


def read_environments(options: Options) -> dict[str, Options]:
    variable = "torch_environments"
    entries = structured(options.get(variable), variable) or []
    if not isinstance(entries, list):
        raise InputError(f"{variable} is {entries!r}, but must be a list such as [{{path: /opt/old, version: '1.7'}}].")
    by_path: dict[str, Options] = {}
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


def _further_plan(run: Replanning, main: Plan, path: str, entry: Options) -> Plan:
    facts = facts_after(main, run.request.host.facts, next(iter(main["toolkits"]), None))
    has = (facts.get("environments") or {}).get(path) or {"torch": None, "torch_environment": None}
    whole: Plan | None = None
    if run.whole:
        foreseen = next((one for one in run.whole.get("other_torch", ()) if one["path"] == path), None)
        whole = {**empty_plan(), "torch": foreseen}

    def own(settings: Settings) -> Settings:
        return replace(settings, torch_path=path, torch_packages=read_torch_packages(entry.get("packages")))

    return run.planner(_with_torch(request_for_one(run.request, {**facts, **has}, "torch", path), entry), whole, own)


def _with_one(plan: Plan, more: Plan, path: str) -> Plan:
    work = cast(TorchWork, more["work"].get("torch", {}))
    first = plan["work"].get("torch", {})
    # Environments that share a wheelhouse share its copy on the host.
    if work.get("wheelhouse") and work["wheelhouse"] in [
        one.get("wheelhouse") for one in (first, *first.get("others", ()))
    ]:
        work = {**work, "wheelhouse": None}
        more = {**more, "work": {"torch": work}}
    plan = joined(plan, more, "torch", f"In {path}", lambda step: {**step, "path": path})
    entries: list[OtherTorchEntry] = [{"path": path, **more["torch"]}] if more["torch"] else []
    return {**plan, "other_torch": [*plan.get("other_torch", ()), *entries]}


def with_further_environments(plan: Plan, main: Plan, run: Replanning) -> Plan:
    environments = read_environments(run.request.options)
    if main["torch"]:
        _refuse_overlap(run.settings.torch_path, list(environments))
    for place, (path, entry) in enumerate(environments.items()):
        make = functools.partial(_further_plan, run, main, path, entry)
        try:
            plan = _with_one(plan, for_entry(make, TORCH_VARIABLES, f"torch_environments[{place}]"), path)
        except InputError as error:
            raise InputError(f"torch_environments, {path}: {error}") from error
    return plan
