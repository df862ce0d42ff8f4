"""Private: what a purge removes of cuDNN."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..common.purge import Purge, Removal
from ..common.work import managed
from ..toolkit.windows_purge import merged_cudnn

CUDNN_PACKAGE = re.compile(r"(lib)?cudnn.*")


def removals(purge: Purge, _earlier: Sequence[Removal]) -> list[Removal]:
    host, has_all = purge.host, purge.series is None
    roots = {one["path"] for one in host.facts["toolkits"] if purge.names(one["series"])}
    merged = [one["path"] for one in host.facts["cudnn"] if one["managed"] and (has_all or one["path"] in roots)]
    packages = [name for name in managed(host)["packages"] if has_all and CUDNN_PACKAGE.fullmatch(name)]
    return [Removal("cudnn", packages=sorted(packages), cudnn=merged)]


def windows_removals(purge: Purge, _earlier: Sequence[Removal]) -> list[Removal]:
    return [Removal("cudnn", cudnn=merged_cudnn(purge.host, purge.names))]
