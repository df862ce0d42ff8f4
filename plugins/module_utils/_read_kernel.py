"""Private: raw readings of the NVIDIA kernel modules on disk, for the running kernel and the one that boots next."""

import os
import re
from typing import Any, Dict, List, Optional

from . import _paths
from ._machine import Machine

# Debian renames the module after its branch.
CORE_MODULE = re.compile(r"(nvidia(?:-current|-tesla(?:-\d+)?|-legacy-\d+xx)?(?:-open)?)\.ko(?:\.\w+)?")


def _natural(release: str) -> List[int]:
    return [int(number) for number in re.findall(r"\d+", release)]


def _module_files(machine: Machine, release: str) -> List[str]:
    listed = re.findall(
        r"^([^:\n]*/nvidia[^/:\n]*\.ko[^:\n]*):", machine.read(f"/lib/modules/{release}/modules.dep") or "", re.M
    )
    return [f"/lib/modules/{release}/{path}" for path in listed]


def _modules(machine: Machine, release: str) -> Dict[str, Dict[str, Any]]:
    files = _module_files(machine, release)
    modules = {}
    for path in files:
        core = CORE_MODULE.fullmatch(os.path.basename(path))
        if core and machine.watch(path):
            fields = dict(re.findall(r"^(version|license):\s*(.*)$", machine.run(["modinfo", path]).stdout, re.M))
            family = [other for other in files if os.path.basename(other).startswith(core.group(1) + "-")]
            complete = any("-uvm.ko" in other for other in family) and all(map(machine.watch, family))
            modules[core.group(1)] = {**fields, "complete": complete}
    return modules


def _kernel(machine: Machine, release: str) -> Dict[str, Any]:
    initramfs, rules = machine.modified(f"/boot/initrd.img-{release}"), machine.modified(_paths.MODPROBE)
    return {
        "release": release,
        "installed": machine.exists(f"/lib/modules/{release}/modules.dep"),
        "headers": machine.exists(f"/lib/modules/{release}/build/Makefile"),
        "initramfs": None if initramfs is None else "stale" if rules and rules > initramfs else "current",
        "modules": _modules(machine, release),
    }


def _alternative(machine: Machine, name: str) -> Optional[Dict[str, Any]]:
    """Debian's switch between driver branches, and whether every link of the chosen one is in place."""
    answer = machine.run(["update-alternatives", "--query", name])
    if answer.rc != 0:
        return None
    head, *choices = answer.stdout.split("\n\n")
    fields = dict(re.findall(r"^(\w+): (.*)$", head, re.M))
    links = dict(re.findall(r"^ (\S+) (\S+)$", head, re.M))
    chosen = next((text for text in choices if text.startswith(f"Alternative: {fields.get('Value')}\n")), "")
    served = [links[slave] for slave, target in re.findall(r"^ (\S+) (\S+)$", chosen, re.M) if machine.exists(target)]
    return {
        "value": fields.get("Value"),
        "best": fields.get("Best"),
        "manual": fields.get("Status") == "manual",
        "whole": bool(chosen) and all(map(machine.exists, [fields["Link"], *served])),
    }


def read_kernels(machine: Machine, running: str) -> Dict[str, Any]:
    """The boot loader's default is taken to be the newest kernel."""
    images = [os.path.basename(path)[len("vmlinuz-") :] for path in machine.glob("/boot/vmlinuz-[0-9]*")]
    newest = max((release for release in images if "rescue" not in release), key=_natural, default=running)
    releases = (
        [running] if _natural(newest) <= _natural(running) and running in [*images, newest] else [running, newest]
    )
    return {
        "kernels": [_kernel(machine, release) for release in releases],
        "alternatives": {name: _alternative(machine, name) for name in ("nvidia", "glx")},
        "dkms": ["/".join(path.split("/")[-3:-1]) for path in machine.glob("/var/lib/dkms/nvidia*/*/source")],
        "runfile_driver": machine.exists("/usr/bin/nvidia-uninstall"),
    }
