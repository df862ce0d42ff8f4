"""Private: fills one folder with the planned torch and its packages, proves it, and records what it holds."""

import json
import os
import re
import shutil
from typing import List, Optional, Set

from .._host.errors import HostError
from .._host.machine import Machine, write_atomically
from .conda import Conda
from .cudnn_guard import add_guards, remove_guards
from .installers import Installer
from .probe import probe
from .readings import (
    COMPANIONS,
    RECORD,
    TORCHS_OWN,
    conda_packages,
    damage,
    distributions,
    normalised,
    read_record,
    version_of,
)
from .shapes import Goal

CONDA_TORCH = ("pytorch", "pytorch-gpu", "pytorch-cpu", "libtorch", "pytorch-cuda", "pytorch-mutex", "cpuonly")
ADVICE = "Check gpu_mirrors and the host's own settings for pip, uv and conda, or choose another torch_source."


def _name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0].lower()


class Contents:
    """`place` is where the folder will be used."""

    def __init__(self, goal: Goal, installer: Installer, place: str) -> None:
        self._goal, self._installer, self._place = goal, installer, place
        self._machine = Machine()

    def take_out_torch(self, path: str, conda: Optional[Conda]) -> None:
        """Builds for different CUDA versions would unpack over each other."""
        from_conda = conda_packages(self._machine, path)
        if conda and "pytorch" in from_conda:
            conda.remove(path, [name for name in (*CONDA_TORCH, *COMPANIONS) if name in from_conda])
        found = distributions(self._machine, path)
        names = sorted(set(filter(TORCHS_OWN.fullmatch, found)) - set(conda_packages(self._machine, path)))
        if names:
            remove_guards(os.path.dirname(found[names[0]]))
            self._installer.uninstall(path, names)

    def add_from_conda(self, path: str, conda: Conda) -> None:
        failures = []
        # micromamba creates no environment in a folder that exists, but installs into one that looks like this.
        if not os.path.isdir(path + "/conda-meta"):
            write_atomically(path + "/conda-meta/history", "")
        for attempt in self._goal["conda"] or ():
            try:
                conda.install(path, self._place, attempt["channels"], attempt["specs"], self._goal["cuda"])
                return
            except HostError as error:
                failures.append(str(error))
        raise HostError("\n".join(failures))

    def _forget_damaged(self, path: str) -> List[str]:
        """Without its dist-info a package counts as absent, whichever of its files are gone. Returns their pins."""
        found = distributions(self._machine, path)
        damaged = damage(self._machine, path, self._goal["adopted"])["packages"]
        for name in damaged:
            shutil.rmtree(found[name])
        planned = set(map(_name, self._goal["torch_requirements"]))
        pins = (f"{name}=={version_of(found[name])}" for name in damaged if name not in planned)
        return [pin for pin in pins if "+" not in pin]

    def _add_wheels(self, path: str) -> None:
        goal, pins = self._goal, self._forget_damaged(path)
        found, from_conda = distributions(self._machine, path), conda_packages(self._machine, path)
        own = [one for one in goal["torch_requirements"] if "pytorch" not in from_conda and _name(one) != "torch"]
        # An installed torch is held where it is, whatever another package would prefer.
        if "torch" in found:
            own.append(f"torch=={version_of(found['torch'])}")
        elif "pytorch" not in from_conda:
            own.append(goal["torch_requirements"][0])
        if goal["torch_index"]:
            self._installer.install(path, goal["torch_index"], own, *goal["torch_index_flags"])
        pip = [] if goal["adopted"] else ["pip"]
        self._installer.install(path, goal["tools"]["pypi_index"], [*own, *goal["requirements"], *pins, *pip])

    def _added_by_others(self, path: str) -> Set[str]:
        record = read_record(self._machine, path)
        wished = {normalised(_name(one)) for one in [*self._goal["torch_requirements"], *self._goal["requirements"]]}
        return set(distributions(self._machine, path)) - set(record["packages"]) - wished if record else set()

    def complete(self, path: str) -> None:
        others = set() if self._goal["adopted"] else self._added_by_others(path)
        self._add_wheels(path)
        guards = add_guards(path)
        wanted = [_name(one) for one in self._goal["torch_requirements"][1:]]
        flags = probe(path, self._goal, ["numpy", *wanted], ADVICE)
        self._record(path, flags, guards, others)

    def _record(self, path: str, flags: Optional[List[str]], guards: List[str], others: Set[str]) -> None:
        goal, packages = self._goal, sorted(set(distributions(self._machine, path)) - others)
        names = sorted(os.listdir(path + "/bin"))
        files = ["pyvenv.cfg", *(f"bin/{name}" for name in names if name.startswith(("python", "activate")))]
        record = {
            "format": 1,
            "torch": goal["describes"],
            "architectures": flags,
            "adopted": goal["adopted"],
            "instead_of_conda": goal["instead_of_conda"],
            "packages": list(filter(TORCHS_OWN.fullmatch, packages)) if goal["adopted"] else packages,
            "files": [file for file in files if not goal["adopted"] and os.path.exists(f"{path}/{file}")] + guards,
        }
        write_atomically(f"{path}/{RECORD}", json.dumps(record, indent=1) + "\n")
