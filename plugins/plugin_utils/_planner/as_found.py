"""Private: narrows a plan to what verify judges: the parts that the host has, and those that were demanded."""

from __future__ import annotations

from .._model.facts import Facts
from .._parts.common.host import Host
from .._parts.common.windows_options import without_windows_path
from .._parts.common.wishes import Wishes
from .._parts.cudnn.by_toolkit import read_by_toolkit
from .._parts.cudnn.facts import cudnn_for
from .request import read_problem


def _toolkits(plan: Facts, host: Host, wishes: Wishes) -> list[Facts]:
    if wishes.toolkits[0].word == "none" or wishes.toolkits[0].demanded:
        return list(plan["toolkits"])
    installed = [toolkit.details for toolkit in host.toolkits]
    planned = [one for one in plan["toolkits"] if one["series"] in [toolkit["series"] for toolkit in installed]]
    return planned or installed[:1]


def _has_cudnn(series: str | None, plan: Facts, host: Host, wishes: Wishes) -> bool:
    """Whether that toolkit has one, or must."""
    is_demanded = wishes.cudnn.demanded or series in read_by_toolkit(wishes.options)
    return bool((is_demanded and plan["cudnn"]) or (wishes.cudnn.word != "none" and cudnn_for(series, host.facts)))


def as_found(plan: Facts, arguments: Facts) -> Facts:
    """Takes the arguments that the plan was made from. What a uniform group has agreed on is no demand."""
    host, wishes, _catalog, _is_real = read_problem(without_windows_path({**arguments, "uniform": None})).situation
    # A host that lacks its driver was not set up at all, and is told all that it lacks.
    if "managed" not in host.facts or (plan["driver"] and not host.driver):
        return plan
    toolkits = _toolkits(plan, host, wishes)
    has_torch = wishes.torch.word != "none" and host.torch
    lacks_settings = any(step["part"] == "toolkit" and step["action"] == "configure" for step in plan["steps"])
    return {
        **plan,
        "deferred": None,
        "toolkits": toolkits,
        "every_nvcc": wishes.toolkits[0].word != "none",
        "cudnn": _has_cudnn(toolkits[0]["series"] if toolkits else None, plan, host, wishes),
        "other_cudnn": [one for one in plan.get("other_cudnn", ()) if _has_cudnn(one["toolkit"], plan, host, wishes)],
        "torch": bool(has_torch or (wishes.torch.demanded and plan["torch"])),
        "selected": [part for part in plan.get("selected", ()) if part != "env" or not lacks_settings],
    }
