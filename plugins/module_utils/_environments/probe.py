"""Private: proves that an environment holds the planned torch and that its frameworks import, before it is used."""

import json
from typing import List, Optional, Sequence

from .._host.errors import HostError
from .._host.machine import Machine
from .installers import name_of
from .python_tools import must_run
from .readings import distributions
from .shapes import PlannedTorch

# Without -B, so that it also leaves the compiled files which ordinary users could not write.
PROBE = """
import importlib, json, sys, torch
for name in sys.argv[1:]:
    importlib.import_module(name)
if "numpy" in sys.argv and hasattr(torch, "zeros"):
    torch.zeros(1).numpy()
listed = torch.version.cuda and getattr(getattr(torch, "_C", None), "_cuda_getArchFlags", None)
print(json.dumps({
    "version": str(torch.__version__),
    "cuda": torch.version.cuda,
    "flags": (listed() or "").split() if listed else None,
    "cudnn": torch.backends.cudnn.version() if listed else "unknown",
}))
"""
# The catalog's others may need a toolkit on the loader's path even to be imported.
SELF_CONTAINED = ("jax", "tensorflow", "vllm", "flash-attn", "xformers", "bitsandbytes")


def _agrees(found: str, planned: str) -> bool:
    return all(one == other for one, other in zip(found.split("+")[0].split("."), planned.split(".")))


def probe(path: str, goal: PlannedTorch, also_import: Sequence[str], advice: str) -> Optional[List[str]]:
    """Returns torch's list of architectures, which releases before 1.6 do not tell."""
    output = must_run("import torch", path + "/bin/python", "-I", "-c", PROBE, *also_import)
    found = json.loads(output.strip().splitlines()[-1])
    name, flags = f"torch {found['version']}", found["flags"]
    if not _agrees(found["cuda"] or "none", goal["cuda"]):
        raise HostError(f"That {name} is built for CUDA {found['cuda']}, and {goal['cuda']} was planned. {advice}")
    if goal["describes"]["source"] != "build" and not _agrees(found["version"], goal["describes"]["version"]):
        raise HostError(f"That is {name}, and {goal['describes']['version']} was planned. {advice}")
    if not found["cudnn"]:
        raise HostError(f"That {name} has no cuDNN. {advice}")
    for card, usable in goal["cards"].items() if flags is not None else ():
        if not set(flags) & set(usable):
            raise HostError(f"That {name} has code for {' '.join(flags)}, and none of it runs on the {card}. {advice}")
    return flags and list(flags)


def import_frameworks(path: str, requirements: Sequence[str]) -> None:
    """Each in a process of its own, since two frameworks may bring libraries that clash."""
    for name in sorted({*SELF_CONTAINED} & {*map(name_of, requirements)} & {*distributions(Machine(), path)}):
        what = f"import {name} after the change, so the environment stays as it was"
        must_run(what, path + "/bin/python", "-I", "-c", "import " + name.replace("-", "_"))
