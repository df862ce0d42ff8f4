"""Writes the pages that come from the catalog and from the roles' argument specs. A unit test keeps them current."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

import yaml

from ansible_collections.gpulab.cuda.plugins.plugin_utils._catalog.tables import SHIPPED
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.table import ROLES
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan

OTHER_ROLES = ("cuda_purge", "gpu_plan", "gpu_verify", "gpu_report", "gpu_cache", "gpu_bundle")
CHECKOUT = Path(__file__).parent.parent
NOTICE = "<!-- Written by `make docs`. Edit its source, not this page. -->"


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def generations() -> str:
    chips = [chip for chip in SHIPPED.chips.values() if not chip.embedded and chip.compute_capability >= (2,)]
    rows = []
    for capability, architecture in sorted({(chip.compute_capability, chip.architecture) for chip in chips}):
        plan = make_plan({"host": {"gpus": [{"compute_capability": capability.text}]}})
        driver, cudnn, torch = plan["driver"], plan["cudnn"], plan["torch"]
        newest = make_plan({"host": {"gpus": [capability.text]}, "toolkit": "latest"})["toolkits"][0]["series"]
        names = ", ".join(chip.chip for chip in chips if chip.compute_capability == capability)
        stack = [f"{driver['branch']} {driver['module']}", plan["toolkits"][0]["series"], newest]
        stack += [cudnn["version"] if cudnn else "none", f"{torch['version']}+{torch['variant']}" if torch else "none"]
        rows.append([architecture, capability.text, names, *stack])
    head = ("Generation", "Capability", "Chips", "Driver", "CUDA", "Newest CUDA", "cuDNN", "torch")
    return (
        f"{NOTICE}\n# The newest stack for each generation\n\n"
        "What `auto` gives on x86_64 Linux, where the system sets no limit. The CUDA follows torch's; `latest` gives\n"
        "the one under Newest CUDA. Releases whose data is unverified are passed over. For a given system, ask a\n"
        f"[what-if](choosing-versions.md#what-ifs).\n\n{table(head, rows)}\n"
    )


def variables() -> str:
    sections, seen = [], {"gpu_mirrors"}
    for role in (*ROLES, *OTHER_ROLES):
        spec = yaml.safe_load((CHECKOUT / f"roles/{role}/meta/argument_specs.yml").read_text())["argument_specs"][
            "main"
        ]
        shared = {"gpu_mirrors"} if role == "gpu_plan" else set()
        options = {name: option for name, option in spec["options"].items() if name not in seen - shared}
        seen |= options.keys()
        rows = [[f"`{name}`", f"`{json.dumps(one['default'])}`", one["description"]] for name, one in options.items()]
        sections += [
            f"## `{role}`",
            spec["description"],
            *[table(("Variable", "Default", "Values"), rows)] * bool(rows),
        ]
    introduction = (
        "Each role also works alone, with `become: true`: it then observes the host and decides for its own part.\n"
        "Null or empty means the default. In the playbooks, the extra variable `gpu_hosts` (`all`) chooses the hosts,\n"
        "and `gpu_serial` and `gpu_max_failures` pace [a driver change](upgrading.md#across-a-lab)."
    )
    return "\n\n".join([f"{NOTICE}\n# Roles and variables", introduction, *sections]) + "\n"


PAGES = {"generations.md": generations, "variables.md": variables}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (CHECKOUT / "docs" / name).write_text(page())
