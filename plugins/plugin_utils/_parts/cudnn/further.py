"""Private: the cuDNN of each further toolkit, and cudnn_by_toolkit, which wishes for each."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from ..._model.arguments import Options
from ..._model.errors import InputError
from ..._model.plan import OtherCudnnEntry, Plan, ToolkitEntry, empty_plan
from ..._model.spelling import mapping_of, plain, structured, text_of
from ..common.further import Replanning, facts_after, for_entry, joined, request_for_one
from ..common.request import Request
from ..toolkit.entry import installed_entry

CUDNN_KEYS = ("version", "source", "archive", "checksum")
# Where an entry has its own key for something, the host's variable does not reach it.
CUDNN_VARIABLES = re.compile(r"\bcudnn_(version|source|archive|checksum)\b")
WORDS = ("auto", "latest", "keep", "none", "false", "no", "off", "")


def read_by_toolkit(options: Options) -> dict[str, Options]:
    variable = "cudnn_by_toolkit"
    entries = structured(options.get(variable), variable) or {}
    if not isinstance(entries, Mapping):
        raise InputError(f'{variable} is {entries!r}, but must map toolkits to cuDNN versions: {{"11.8": "8.9"}}.')
    by_series: dict[str, Options] = {}
    for key, entry in entries.items():
        series = re.fullmatch(r"(?:cuda[\s-]*|v)?(\d+)[.-](\d+)(?:\.\d+)?", plain(key, variable))
        if not series:
            raise InputError(f'{variable} has the key {key!r}, but needs a CUDA series such as "11.8".')
        wishes = entry if isinstance(entry, Mapping) else {"version": entry}
        by_series[".".join(series.groups())] = mapping_of(wishes, variable, CUDNN_KEYS)
    return by_series


def _with_cudnn(request: Request, entry: Options) -> Request:
    typed = request.typed
    own = {"cudnn_archive": entry.get("archive"), "cudnn_checksum": entry.get("checksum")}
    typed = typed._replace(cudnn=entry.get("version"), cudnn_source=entry.get("source", typed.cudnn_source))
    return replace(request, typed=typed, options={**request.options, **own})


def _own_plan(run: Replanning, request: Request, whole: Plan | None, series: str) -> Plan | None:
    if not (entry := read_by_toolkit(request.options).get(series)):
        return None
    own = _with_cudnn(request, entry)
    return for_entry(lambda: run.plan(own, whole), CUDNN_VARIABLES, f'cudnn_by_toolkit["{series}"]')


def with_default_toolkits_wish(plan: Plan, run: Replanning) -> Plan:
    """Which toolkit is the default may differ between hosts, so cudnn_by_toolkit may name that one too."""
    return _own_plan(run, run.request, run.whole, plan["toolkits"][0]["series"] if plan["toolkits"] else "") or plan


def _further_plan(run: Replanning, main: Plan, toolkit: ToolkitEntry) -> Plan:
    """The host's own wish where it fits this toolkit, else the best fit."""
    series, typed = toolkit["series"], run.request.typed
    facts = facts_after(main, run.request.host.facts, toolkit)
    listed, root = facts["cudnn"] if isinstance(facts.get("cudnn"), list) else [], facts["toolkits"][0]["path"]
    facts["cudnn"] = [cudnn for cudnn in listed if isinstance(cudnn, Mapping) and cudnn.get("path") == root]
    base = request_for_one(run.request, facts, "cudnn", series)
    # Packages go into /usr, which has room for one.
    source = None if plain(typed.cudnn_source, "cudnn_source") == "package" else typed.cudnn_source
    base = replace(base, typed=base.typed._replace(cudnn_source=source, torch_extensions=False))
    whole: Plan | None = None
    for entry in run.whole.get("other_cudnn", ()) if run.whole else ():
        if entry["toolkit"] == series:
            whole = {**empty_plan(), "cudnn": entry}
    if own := _own_plan(run, base, whole, series):
        return own
    word = plain(typed.cudnn, "cudnn_version")
    is_settled_elsewhere = base.lock or text_of(base.options.get("cudnn_archive"), "cudnn_archive")
    if word in WORDS or not is_settled_elsewhere:
        found = run.plan(_with_cudnn(base, {"version": typed.cudnn}), whole)
        if found["feasible"] or word == "keep":
            return found
    return run.plan(_with_cudnn(base, {}), whole)


def _further_toolkits(plan: Plan, request: Request) -> list[ToolkitEntry]:
    """Those of the plan, and installed ones that the inventory names: a run for cuDNN alone plans no toolkit."""
    planned = {toolkit["series"]: toolkit for toolkit in plan["toolkits"]}
    facts = request.host.facts
    installed = facts.get("toolkits") if facts.get("managed") else None
    if planned and installed and len(installed) > 1:
        wishes = request.wishes({}).toolkits
        named = {*read_by_toolkit(request.options), *(wish.version.series.text for wish in wishes if wish.version)}
        planned |= {one["series"]: installed_entry(one) for one in installed if one["series"] in named - planned.keys()}
    return list(planned.values())[1:]


def _with_one(plan: Plan, more: Plan, series: str) -> Plan:
    plan = joined(plan, more, "cudnn", f"For CUDA {series}", lambda step: {**step, "toolkit": series})
    entries: list[OtherCudnnEntry] = [{"toolkit": series, **more["cudnn"]}] if more["cudnn"] else []
    return {**plan, "other_cudnn": [*plan.get("other_cudnn", ()), *entries]}


def with_further_cudnn(plan: Plan, main: Plan, run: Replanning) -> Plan:
    for toolkit in _further_toolkits(main, run.request):
        plan = _with_one(plan, _further_plan(run, main, toolkit), toolkit["series"])
    return plan
