"""Creates and destroys the hosts of the Molecule scenario that calls it."""

import json
import os
import shutil
import sys
from pathlib import Path

import yaml

from support.role_wishes import stand_in_wishes

from . import hosts

# The role scenarios of one run pass their two hosts along, each building on the one before.
SHARED_LAB = "GPULAB_SHARED_LAB"
# With this set they take Debian's real packages, which need a quarter of an hour.
REAL = "GPULAB_REAL_PACKAGES"


def role_hosts():
    """The one that converges, and one that only check mode visits."""
    name = "rtx3090" if os.environ.get(REAL) else "rtx3090-ubuntu2404"
    return [name, f"{name}-fresh"]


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
    converging, *untouched = ["k80", "nocard", "rtx5090"] if scenario == "default" else role_hosts()
    shared = os.environ.get(SHARED_LAB) if scenario != "default" else None
    created = Path(shared or hosts.up(lab_name(scenario), [converging, *untouched], nearest_ancestor("molecule")))
    inventory = json.loads(created.read_text())
    inventory["all"]["children"] = {"untouched": {"hosts": dict.fromkeys(untouched)}}
    inventory["all"]["vars"] = {"gpu_report_dir": str(created.parent / "report")}
    (folder / "lab.json").write_text(json.dumps(inventory))
    if scenario == "default" or os.environ.get(REAL):
        shutil.copy(hosts.WISHES, folder)
    else:
        (folder / "wishes.yml").write_text(json.dumps({"all": {"vars": stand_in_wishes(created.parent / "files")}}))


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
