"""Private: the difference between a toolkit's cuDNN and the planned one."""

from __future__ import annotations

import posixpath
from typing import Any

from ...module_utils import _paths
from .._solver.candidates import Cudnn, Toolkit
from .._solver.describe import NVIDIA
from .._solver.host import Host
from .settings import Settings
from .toolkit import toolkit_root
from .work import NOTHING, Work, change, managed, python_tools, step


def _download(cudnn: Cudnn, host: Host, settings: Settings) -> dict[str, Any]:
    row = cudnn.row
    assert row
    wished = cudnn.source if cudnn.source in ("archive", "pypi") else "pypi"
    if wished == "pypi" and row.on_pypi:
        tools = python_tools(host)
        wheel = {"name": f"nvidia-cudnn-cu{row.cuda.major}", "version": row.version.text, "python": tools["python"]}
        return {
            "packages": tools["packages"],
            "wheel": {**wheel, "index": settings.mirrors.get("pypi")},
            "archive": None,
        }
    archive = {
        "url": f"{settings.mirrors.get('nvidia', NVIDIA)}/compute/{row.archive}",
        "path": f"{_paths.DOWNLOADS}/{posixpath.basename(row.archive)}",
        "checksum": f"sha256:{row.sha256}" if row.sha256 else "",
    }
    return {"packages": [], "wheel": None, "archive": archive}


def cudnn_work(cudnn: Cudnn, toolkit: Toolkit | None, host: Host, settings: Settings) -> Work:
    root = toolkit_root(toolkit) if toolkit else None
    if not cudnn.installed:
        there = (part.version for part in host.cudnn if root in (None, part.details.get("path", root)))
        steps = [change("cudnn", next(there, None), cudnn.version)]
    elif cudnn.installed.details.get("damaged") and cudnn.row:
        steps, root = [step("cudnn", "repair", cudnn.version, cudnn.version)], cudnn.installed.details["path"]
    else:
        return NOTHING
    return Work(steps, {"dest": root, **_download(cudnn, host, settings)} if managed(host) and root else None)
