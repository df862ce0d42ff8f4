"""plan.yml, report included, for 1,000 described hosts against 100."""

import contextlib
import itertools
import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import yaml

from lab.driving import CHECKOUT, ansible
from support.measuring import tell_pairs, timed

FEW, MANY = 100, 1000
ROUNDS = int(os.environ.get("ROUNDS", "3"))
SAMPLE_SECONDS = 1


def descendants(pid):
    with contextlib.suppress(OSError):
        for child in " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split():
            yield child
            yield from descendants(child)


def megabytes_in_use():
    """Of Ansible and its workers, with the pages that they share counted once."""
    total = 0
    for pid in list(descendants(os.getpid())):
        with contextlib.suppress(OSError, IndexError):
            total += int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return total / 1024


def plan(count):
    sample = yaml.safe_load((CHECKOUT / "inventory/sample-fleet.yml").read_text())["all"]
    described = zip(range(count), itertools.cycle(sample["hosts"].items()))
    fleet = {f"{name}-{number}": variables for number, (name, variables) in described}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        inventory = Path(folder, "fleet.json")
        inventory.write_text(
            json.dumps({"all": {"vars": {**sample["vars"], "gpu_report_dir": folder}, "hosts": fleet}})
        )
        run, peak = pool.submit(timed, lambda: ansible("ansible-playbook", "-i", inventory, "plan.yml")), 0
        while not wait([run], SAMPLE_SECONDS).done:
            peak = max(peak, megabytes_in_use())
        seconds, done = run.result()
        assert (done.returncode, len(list(Path(folder).glob("hosts/*.json")))) == (0, count), done.stdout[-3000:]
    return seconds, peak


if __name__ == "__main__":
    runs = [(plan(MANY), plan(FEW)) for _round in range(ROUNDS)]
    pairs, peak = [(many[0], few[0]) for many, few in runs], max(many[1] for many, _few in runs)
    tell_pairs(f"planning and reporting {MANY:,} hosts over {FEW}, in seconds", pairs, 10)
    print(f"  the controller's peak memory: {peak:.0f} MB (goal 500)")
