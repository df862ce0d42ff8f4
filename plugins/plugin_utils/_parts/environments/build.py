"""Private: the recipe of a source build, and the key by which hosts know that they need the same wheels."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from typing import cast

from ....module_utils._environments.readings import COMPANIONS
from ....module_utils._environments.shapes import Goal, Project, Recipe
from ....module_utils._host import paths as _paths
from ..._model.errors import InputError
from ..._model.spelling import is_url, mapping_of, structured, text_of
from ..._model.version import Version
from ..common.rules import target_for
from ..common.situation import Situation
from .candidates import Torch

GITHUB = "https://github.com/pytorch"
DEFAULT_STORE = "~/.cache/gpulab/wheels"
# These releases have an archive that holds the submodules.
WITH_ARCHIVE = ("1.10.2", "2.0.1")
SETTINGS = {
    "USE_CUDA": "1",
    "USE_CUDNN": "1",
    "FORCE_CUDA": "1",
    "USE_ROCM": "0",
    "BUILD_TEST": "0",
    # NCCL does not build for 3.0, and the profiler needs a newer CUPTI.
    "USE_NCCL": "0",
    "USE_KINETO": "0",
    "TORCH_NVCC_FLAGS": "-Xfatbin -compress-all",
}
REQUIREMENTS = ("cmake<3.27", "ninja<1.12", "wheel<0.46", "numpy<2", "pyyaml", "typing_extensions", "requests", "six")
# The extension builder takes CUDA 10.2 only with a gcc below 8.
BEST_GCC_FOR_CUDA_10 = 7


def _official_source(name: str, version: str) -> str:
    if name == "torch" and version in WITH_ARCHIVE:
        return f"{GITHUB}/pytorch/releases/download/v{version}/pytorch-v{version}.tar.gz"
    if name == "torchvision":
        return f"{GITHUB}/vision/archive/refs/tags/v{version}.tar.gz"
    return f"{GITHUB}/{'pytorch' if name == 'torch' else 'audio'}.git"


def _project(requirement: str, sources: Mapping[str, object]) -> Project:
    exact = re.fullmatch(r"(\w+)==([\d.]+)", requirement)
    if not exact:
        raise InputError(f"torch_packages has {requirement}, and a source build needs its exact version, with ==.")
    name, version = exact.group(1).lower(), exact.group(2)
    source = text_of(sources.get(name), "torch_build_sources") or _official_source(name, version)
    if is_url(source):
        return {"name": name, "version": version, "url": source, "file": None}
    url = f"file://{_paths.DOWNLOADS}/{name}-{version}-source"
    return {"name": name, "version": version, "url": url, "file": source}


def _gcc_majors(cuda: Version, situation: Situation) -> list[str]:
    """The best first."""
    if wished := situation.wishes.gcc.version:
        return [wished.text]
    majors = range(situation.catalog.series[cuda].gcc_max.major, 4 if cuda < (11,) else 6, -1)
    return [str(major) for major in sorted(majors, key=lambda one: cuda < (11,) and one != BEST_GCC_FOR_CUDA_10)]


def _settings(typed: object) -> dict[str, str]:
    variable = "torch_build_environment"
    own = structured(typed, variable) or {}
    if not isinstance(own, Mapping):
        raise InputError(f"{variable} is {own!r}, but must be a mapping such as {{MAX_JOBS: 4}}.")
    return {str(name): str(int(value) if isinstance(value, bool) else value) for name, value in own.items()}


def build_recipe(torch: Torch, environment: Goal, situation: Situation) -> Recipe:
    host, options, cuda = situation.host, situation.wishes.options, cast(Version, torch.cuda)
    targets = situation.catalog.series[cuda].targets
    architectures = [
        str(one) for one in sorted({target_for(card, targets, cuda) or card.capability for card in host.cards})
    ]
    sources = mapping_of(options.get("torch_build_sources"), "torch_build_sources", ("torch", *COMPANIONS))
    projects = [_project(requirement, sources) for requirement in environment["torch_requirements"]]
    settings = {
        **SETTINGS,
        "TORCH_CUDA_ARCH_LIST": ";".join(architectures),
        **_settings(options.get("torch_build_environment")),
    }
    gcc = _gcc_majors(cuda, situation)
    what_matters = [{**settings, "MAX_JOBS": ""}, sources, gcc, host.os_name, host.platform]
    digest = hashlib.sha256(json.dumps(what_matters, sort_keys=True).encode()).hexdigest()[:8]
    codes = "".join(f"-sm{one.replace('.', '')}" for one in architectures)
    is_old = torch.version < (1, 12)
    return {
        "cuda": environment["cuda"],
        "cards": environment["cards"],
        "describes": environment["describes"],
        "tools": environment["tools"],
        "python_version": environment["python_version"],
        "key": f"torch-{torch.version}-{torch.variant}{codes}-py{environment['python_version']}-{digest}",
        "store": text_of(options.get("torch_build_wheels"), "torch_build_wheels") or DEFAULT_STORE,
        "projects": projects,
        "architectures": architectures,
        "environment": settings,
        "toolkits": [toolkit.details["path"] for toolkit in host.toolkits if toolkit.details.get("path")],
        "gcc": gcc,
        "requirements": [*REQUIREMENTS, "setuptools==59.5.0" if is_old else "setuptools<70"],
        "packages": ["git"] if any(project["url"].endswith(".git") for project in projects) else [],
    }
