"""Runs every Molecule scenario: two lanes at a time. The roles that share a host make one lane."""

import itertools
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import hosts
from .molecule_hosts import ROLE_HOST, SHARED_LAB, own_wishes
from .roots import CACHE

CHECKOUT = Path(__file__).parent.parent.parent
FIRST = ("gpu_plan", "nvidia_driver", "cuda_toolkit", "cudnn", "cuda_env", "torch")


def run_scenario(name, environment):
    log = CACHE / "logs" / f"{name}.log"
    log.parent.mkdir(exist_ok=True)
    print(f"{name}: running; the log is {log}", flush=True)
    started = time.monotonic()
    with open(log, "w") as output:
        command = [Path(sys.executable).with_name("molecule"), "test", "--scenario-name", name]
        done = subprocess.run(
            command, cwd=CHECKOUT, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    lines = log.read_text().splitlines()
    # Molecule only warns when it finds no test.
    results = [line.strip("= ") for line in lines if " passed" in line and " in " in line]
    passed = done.returncode == 0 and bool(results)
    told = results[-1] if passed else "FAILED\n" + "\n".join(lines[-150:])
    print(f"{name} ({time.monotonic() - started:.0f} s): {told}", flush=True)
    return passed


def main(wanted):
    found = sorted(path.parent.name for path in CHECKOUT.glob("molecule/*/molecule.yml"))
    names = [name for name in dict.fromkeys([*FIRST, *found]) if name in (wanted or found)]
    apart = [name for name in names if name == "default" or own_wishes(name)]
    lanes = [[name for name in names if name not in apart], *([name] for name in sorted(apart))]
    with hosts.running(f"roles-{os.getpid()}", [ROLE_HOST]) as inventory, ThreadPoolExecutor(2) as pool:
        environment = {
            **os.environ,
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "MOLECULE_GLOB": "molecule/*/molecule.yml",
            "NO_COLOR": "1",
            SHARED_LAB: str(inventory),
        }

        def run_lane(lane):
            """Each scenario builds on the one before, so a lane ends at its first failure."""
            return len(list(itertools.takewhile(lambda name: run_scenario(name, environment), lane)))

        counts = list(pool.map(run_lane, lanes))
    passed, failed = sum(counts), sum(count < len(lane) for count, lane in zip(counts, lanes, strict=True))
    print(f"scenarios: {passed} passed, {failed} failed, {len(names) - passed - failed} skipped")
    return 0 if names and passed == len(names) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
