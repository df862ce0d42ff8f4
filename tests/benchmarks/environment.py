"""Times the task that makes an environment against `uv pip install` of the same wheels, typed, with no cache."""

import json
import os
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from lab import hosts
from lab.driving import ansible, open_host
from support.measuring import tell_pairs, timed
from support.upstream import CountingProxy, running

LAB, HOST = f"bench-{os.getpid()}", "nocard"
UV = "/var/cache/gpulab/tools/bin/uv"
TORCH, JAX = ["torch==2.0.1", "torchvision"], ["jax"]
ROUNDS = int(os.environ.get("ROUNDS", "3"))
EMPTY = "rm -rf /opt/timed /var/cache/gpulab/uv; sync"
LINK_MEGABITS = 200
GOAL = 1.2


def create(inventory, folder, packages, proxy=""):
    """Returns the seconds of the task that makes the environment."""
    wishes = dict.fromkeys(("nvidia_driver_version", "cuda_toolkit_version", "cudnn_version", "torch_version"), "none")
    wishes |= {"gpu_assume_cards": ["RTX 3090"], "gpu_verify_level": "none", "gpu_report_dir": folder}
    # The host's own Python, which the typed side takes.
    wishes |= {"gpu_environments": [{"path": "/opt/timed", "packages": packages, "python": "3.11"}], "gpu_proxy": proxy}
    arguments = ("-i", inventory, "-i", hosts.WISHES, "site.yml", "-e", json.dumps(wishes))
    done = ansible("ansible-playbook", *arguments, ANSIBLE_CALLBACKS_ENABLED="junit", JUNIT_OUTPUT_DIR=folder)
    assert done.returncode == 0, done.stdout
    (report,) = Path(folder).glob("*.xml")
    cases = ElementTree.parse(report).iter("testcase")
    report.unlink()
    return sum(float(case.get("time")) for case in cases if "Install the environment" in case.get("name"))


def pair(root, inventory, folder, packages, proxy=""):
    root.check_output(EMPTY)
    task = create(inventory, folder, packages, proxy)
    pins = root.check_output(f"{UV} pip freeze --no-cache --python /opt/timed").split()
    root.check_output(EMPTY)
    uv = f"https_proxy={proxy} UV_SYSTEM_CERTS=1 UV_CACHE_DIR=/var/cache/gpulab/uv {UV}"
    script = f"{uv} venv /opt/timed && {uv} pip install --python /opt/timed {' '.join(pins)}"
    return task, timed(lambda: root.check_output("sh -c %s", script))[0]


def main():
    with hosts.running(LAB, [HOST], cold=True) as inventory, tempfile.TemporaryDirectory() as folder:
        root = open_host(hosts.port_of(LAB, HOST))
        # The typed side has its uv already.
        create(inventory, folder, ["six"])
        tell_pairs("JAX, in seconds", [pair(root, inventory, folder, JAX) for _round in range(ROUNDS)], GOAL)
        bare, with_import = [], []
        for _round in range(ROUNDS):
            task, typed = pair(root, inventory, folder, TORCH)
            first_import, _ = timed(lambda: root.check_output("/opt/timed/bin/python -c 'import torch, torchvision'"))
            bare.append((task, typed))
            with_import.append((task, typed + first_import))
        tell_pairs("torch, in seconds", bare, GOAL)
        tell_pairs("torch, where the typed side imports it too", with_import, GOAL)
        with running(CountingProxy(LINK_MEGABITS * 1e6 / 8)) as link:
            tell_pairs(f"torch at {LINK_MEGABITS} Mbit/s", [pair(root, inventory, folder, TORCH, link.url)], GOAL)


if __name__ == "__main__":
    main()
