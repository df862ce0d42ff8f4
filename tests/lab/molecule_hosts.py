"""Creates and destroys the hosts of the Molecule scenario that calls it."""

import json
import os
import shutil
import sys
from pathlib import Path

import yaml

from . import hosts

# A driver takes five minutes to build, so the role scenarios of one `make test` pass one host along.
SHARED_LAB = "GPULAB_SHARED_LAB"
ROLE_HOST = "rtx3090"


def nearest_ancestor(program):
    pid = os.getppid()
    while pid > 1:
        words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
        if program in (Path(word).name for word in words[:2]):
            return pid
        pid = int(Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[1])
    raise SystemExit(f"lab: this command was not started by {program}")


def own_wishes(scenario):
    """A scenario with an inventory has the hosts that it names, and shares none."""
    path = Path(__file__).parents[2] / "molecule" / scenario / "inventory/wishes.yml"
    return path if path.exists() else None


def create_own(scenario, folder):
    names = list(yaml.safe_load(own_wishes(scenario).read_text())["all"]["hosts"])
    created = hosts.up(lab_name(scenario), names, nearest_ancestor("molecule"))
    inventory = json.loads(created.read_text())
    inventory["all"]["vars"] = {"gpu_report_dir": str(folder.parent / "report")}
    (folder / "lab.json").write_text(json.dumps(inventory))
    shutil.copy(own_wishes(scenario), folder)


def create(scenario, folder):
    shared = os.environ.get(SHARED_LAB) if scenario != "default" else None
    untouched = ["nocard", "rtx5090"] if scenario == "default" else [f"{ROLE_HOST}-fresh"]
    converging = ["k80"] if scenario == "default" else [] if shared else [ROLE_HOST]
    created = hosts.up(lab_name(scenario), converging + untouched, nearest_ancestor("molecule"))
    inventory = json.loads(created.read_text())
    if shared:
        inventory["all"]["hosts"] |= json.loads(Path(shared).read_text())["all"]["hosts"]
    inventory["all"]["children"] = {"untouched": {"hosts": dict.fromkeys(untouched)}}
    inventory["all"]["vars"] = {"gpu_report_dir": str(created.parent / "report")}
    (folder / "lab.json").write_text(json.dumps(inventory))
    shutil.copy(hosts.WISHES, folder)


def lab_name(scenario):
    return f"{scenario.replace('_', '-')}-{nearest_ancestor('molecule')}"


if __name__ == "__main__":
    name = os.environ["MOLECULE_SCENARIO_NAME"]
    if sys.argv[1] == "create":
        (create_own if own_wishes(name) else create)(
            name, Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], "inventory")
        )
    else:
        hosts.down(lab_name(name))
