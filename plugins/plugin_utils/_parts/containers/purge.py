"""Private: what a purge removes of the container toolkit."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ....module_utils._host import paths as _paths
from ..common.purge import Purge, Removal, our_files
from ..common.work import managed
from .steps import PACKAGES


def removals(purge: Purge, _earlier: Sequence[Removal]) -> list[Removal]:
    host = purge.host
    found = managed(host)["containers"]
    packages = [
        name for name in (*PACKAGES, "nvidia-docker2", "nvidia-container-runtime") if name in managed(host)["packages"]
    ]
    has_runtime = (docker := found["engines"].get("docker")) and docker["configured"]
    paths = (
        our_files(host, _paths.DEVICE_LINKS_RULE)
        + [path for path in found["files"] if re.search(r"nvidia\.(yaml|json|toml)$", path)]
        + [path for path in managed(host)["repository_files"] if "nvidia-container" in path]
    )
    if any(path.endswith(".sources") for path in paths):
        paths.append(_paths.CONTAINER_KEYRING)
    others = [f"the nvidia runtime in {_paths.DOCKER_SETTINGS}"] if has_runtime else []
    return [Removal("container_toolkit", packages=packages, paths=paths, others=others, docker=True)]
