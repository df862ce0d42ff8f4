"""Private: the recipes of source builds, and the keys by which hosts know that they need the same wheels."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from typing import cast

from ....module_utils._download.route import short_key
from ....module_utils._environments.readings import COMPANIONS
from ....module_utils._environments.shapes import Compiling, Goal, Project, Recipe
from ....module_utils._host import paths as _paths
from ..._catalog.tables import Catalog
from ..._model.errors import InputError
from ..._model.plan import Plan
from ..._model.spelling import is_url, mapping_of, structured, text_of
from ..._model.version import Version, version
from ..common.host import Host
from ..common.request import Request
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


def _official_source(name: str, release: str) -> str:
    if name == "torch" and release in WITH_ARCHIVE:
        return f"{GITHUB}/pytorch/releases/download/v{release}/pytorch-v{release}.tar.gz"
    if name == "torchvision":
        return f"{GITHUB}/vision/archive/refs/tags/v{release}.tar.gz"
    return f"{GITHUB}/{'pytorch' if name == 'torch' else 'audio'}.git"


def _project(requirement: str, sources: Mapping[str, object]) -> Project:
    exact = re.fullmatch(r"(\w+)==([\d.]+)", requirement)
    if not exact:
        raise InputError(f"torch_packages has {requirement}, and a source build needs its exact version, with ==.")
    name, release = exact.group(1).lower(), exact.group(2)
    source = text_of(sources.get(name), "torch_build_sources") or _official_source(name, release)
    if is_url(source):
        return {"name": name, "version": release, "url": source, "file": None}
    url = f"file://{_paths.DOWNLOADS}/{name}-{release}-source"
    return {"name": name, "version": release, "url": url, "file": source}


def _gcc_majors(cuda: Version, catalog: Catalog) -> list[str]:
    """The best first."""
    majors = range(catalog.series[cuda].gcc_max.major, 4 if cuda < (11,) else 6, -1)
    return [str(major) for major in sorted(majors, key=lambda one: cuda < (11,) and one != BEST_GCC_FOR_CUDA_10)]


def _architectures(cuda: Version, host: Host, catalog: Catalog) -> list[str]:
    targets = catalog.series[cuda].targets if cuda in catalog.series else ()
    return [str(one) for one in sorted({target_for(card, targets, cuda) or card.capability for card in host.cards})]


def _store(options: Mapping[str, object]) -> str:
    return text_of(options.get("torch_build_wheels"), "torch_build_wheels") or DEFAULT_STORE


def _settings(typed: object) -> dict[str, str]:
    variable = "torch_build_environment"
    own = structured(typed, variable) or {}
    if not isinstance(own, Mapping):
        raise InputError(f"{variable} is {own!r}, but must be a mapping such as {{MAX_JOBS: 4}}.")
    return {str(name): str(int(value) if isinstance(value, bool) else value) for name, value in own.items()}


def build_recipe(torch: Torch, environment: Goal, situation: Situation) -> Recipe:
    host, options, cuda = situation.host, situation.wishes.options, cast(Version, torch.cuda)
    architectures = _architectures(cuda, host, situation.catalog)
    sources = mapping_of(options.get("torch_build_sources"), "torch_build_sources", ("torch", *COMPANIONS))
    projects = [_project(requirement, sources) for requirement in environment["torch_requirements"]]
    settings = {
        **SETTINGS,
        "TORCH_CUDA_ARCH_LIST": ";".join(architectures),
        **_settings(options.get("torch_build_environment")),
    }
    wished = situation.wishes.gcc.version
    gcc = [wished.text] if wished else _gcc_majors(cuda, situation.catalog)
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
        "store": _store(options),
        "projects": projects,
        "architectures": architectures,
        "environment": settings,
        "toolkits": [toolkit.details["path"] for toolkit in host.toolkits if toolkit.details.get("path")],
        "gcc": gcc,
        "requirements": [*REQUIREMENTS, "setuptools==59.5.0" if is_old else "setuptools<70"],
        "packages": ["git"] if any(project["url"].endswith(".git") for project in projects) else [],
    }


def compiling_of(goal: Goal, main: Plan, request: Request) -> Compiling | None:
    """torch's builder takes any nvcc of its own CUDA major. Its own series is best, and then the default toolkit."""
    if not goal["cuda"]:
        return None
    host, catalog, own = request.host, request.catalog, version(goal["cuda"])
    gccs = {version(one["series"]): one["gcc"] for one in main["toolkits"]}
    fitting = [one for one in (*gccs, *(toolkit.version.series for toolkit in host.toolkits)) if one.major == own.major]
    cuda = own if own in fitting or not fitting else fitting[0]
    accepted = _gcc_majors(cuda, catalog) if cuda in catalog.series else [str(one.major) for one in host.gcc]
    gcc = [str(gccs[cuda]).partition(".")[0]] if gccs.get(cuda) else []
    architectures = _architectures(cuda, host, catalog)
    digits = ";".join(one.replace(".", "") for one in architectures)
    settings = {
        # Without it, some leave their CUDA code out where no card answers.
        "FORCE_CUDA": "1",
        "TORCH_CUDA_ARCH_LIST": ";".join(architectures),
        "CUDAARCHS": digits,
        # flash-attn reads neither of these, and would first look for a wheel on GitHub, which no lock or mirror holds.
        "FLASH_ATTN_CUDA_ARCHS": ";".join(dict.fromkeys(f"{one.partition('.')[0]}0" for one in architectures)),
        "FLASH_ATTENTION_FORCE_BUILD": "TRUE",
        **_settings(request.options.get("torch_build_environment")),
    }
    shared = {name: value for name, value in settings.items() if name != "MAX_JOBS"}
    return {
        "key": short_key([shared, goal["describes"], goal["python_version"], cuda.text, host.os_name, host.platform]),
        "store": _store(request.options),
        "cuda": cuda.text,
        "toolkits": [toolkit.details["path"] for toolkit in host.toolkits if toolkit.details.get("path")],
        "gcc": list(dict.fromkeys([*gcc, *accepted])),
        "environment": settings,
    }
