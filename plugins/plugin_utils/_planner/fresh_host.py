"""Private: a host's plan as it would be if nothing of its stack were there yet, which is what a bundle has to hold."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._packages.names import is_kernel
from .._model.errors import InputError
from .downloads import each_task
from .lock import lock_entry
from .plan import Plan, make_plan

Data = Mapping[str, Any]

PINS = {
    "driver": ("driver", "kernel_module", "driver_source"),
    "toolkit": ("toolkit", "toolkit_source", "gcc"),
    "cudnn": ("cudnn", "cudnn_source", "other_cudnn"),
    "torch": ("torch", "torch_source", "python", "other_torch"),
}
NEW = ("install", "upgrade", "downgrade", "replace")
ABSENT = ("driver", "torch", "torch_environment", "container_toolkit")
EMPTY = ("toolkits", "cudnn", "findings", "busy")


def new_parts(plan: Data) -> set[str]:
    return {step["part"] for step in plan["steps"] if step["action"] in NEW}


def _without_stack(facts: Data) -> dict[str, Any]:
    managed = facts["managed"]
    kernels = {
        name: one for name, one in managed["packages"].items() if name.startswith("linux-image-") or is_kernel(name)
    }
    return {
        **facts,
        **dict.fromkeys(ABSENT),
        **{key: [] for key in EMPTY},
        "environments": {},
        "managed": {
            **managed,
            **{key: [] for key in ("damaged_packages", "components", "dkms", "exposures")},
            "packages": kernels,
            "kernels": [{**kernel, "headers": False, "modules": {}} for kernel in managed["kernels"]],
            "state": None,
        },
    }


def refuse_what_no_bundle_holds(work: Data) -> None:
    for task in each_task(work, "torch"):
        goal = task["environment"]
        by_url = [one for one in (*goal["torch_requirements"], *goal["requirements"]) if "://" in one]
        if task["build"] or (by_url and not goal["wheelhouse"]):
            what = "a build of torch from source" if task["build"] else by_url[0]
            raise InputError(
                f"A bundle cannot hold {what}. Put the wheels into a folder, name it in torch_wheelhouse, "
                "and set torch_source to wheelhouse."
            )


def bare_plan(arguments: Data, plan: Data) -> Plan:
    """What the host keeps is pinned. The rest is chosen again, just as a new host like it will choose."""
    entry, kept = lock_entry(plan), PINS.keys() - new_parts(plan)
    pins = {key: entry[key] for part in kept for key in PINS[part] if key in entry}
    stack = dict(arguments["stack_options"])
    containers = plan.get("container_toolkit") or {}
    if containers.get("version"):
        stack["container_toolkit_version"] = containers["version"]
    facts = _without_stack(arguments["host"])
    if stack.get("container_toolkit_docker"):
        facts["managed"]["containers"] = {**facts["managed"]["containers"], "engines": {}}
    bare = make_plan(
        {**arguments, "host": facts, "lock": {**pins, **arguments.get("lock", {})}, "stack_options": stack}
    )
    if not bare["feasible"] or bare.get("deferred"):
        why = bare.get("deferred") or " ".join(conflict["message"] for conflict in bare["conflicts"])
        raise InputError(f"The stack that this host has cannot be installed anew, so it cannot be bundled. {why}")
    refuse_what_no_bundle_holds(bare["work"])
    return bare
