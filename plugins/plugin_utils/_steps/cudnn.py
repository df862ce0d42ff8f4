"""Private: the difference between a toolkit's cuDNN and the planned one."""

from __future__ import annotations

import hashlib
import posixpath
from typing import Any, cast

from ...module_utils import _paths
from .._catalog.rows import CudnnRow
from .._solver.candidates import Cudnn, Situation, Toolkit
from .._solver.describe import NVIDIA
from .._solver.host import Host
from .._solver.library_options import OwnCudnn, file_name, is_url, read_own_cudnn
from .settings import Settings
from .toolkit import toolkit_root
from .work import NOTHING, Work, change, managed, python_tools, step


def own_download(own: OwnCudnn) -> dict[str, Any]:
    """Browsers give different files one name, so the place on the host depends on where a file came from."""
    folder = hashlib.sha256(own.location.encode()).hexdigest()[:12]
    path = f"{_paths.DOWNLOADS}/{folder}/{file_name(own.location) or 'cudnn'}"
    return {"url" if is_url(own.location) else "file": own.location, "path": path, "checksum": own.checksum}


def _download(cudnn: Cudnn, host: Host, settings: Settings) -> dict[str, Any]:
    row, own = cast(CudnnRow, cudnn.row), read_own_cudnn(settings.options)
    if own:
        return {"packages": [], "wheel": None, "archive": own_download(own)}
    if row.on_pypi and (cudnn.source != "archive" or not row.archive):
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


def cudnn_work(cudnn: Cudnn, toolkit: Toolkit | None, situation: Situation, settings: Settings) -> Work:
    host = situation.host
    root = toolkit_root(toolkit) if toolkit else None
    if not cudnn.installed:
        there = (part.version for part in host.cudnn if root in (None, part.details.get("path", root)))
        steps = [change("cudnn", next(there, None), cudnn.version)]
    elif cudnn.installed.details.get("damaged") and (cudnn.row or read_own_cudnn(settings.options)):
        steps, root = [step("cudnn", "repair", cudnn.version, cudnn.version)], cudnn.installed.details["path"]
    else:
        return NOTHING
    if not (managed(host) and root):
        return Work(steps)
    return Work(steps, {"dest": root, "version": cudnn.version.first(3).text, **_download(cudnn, host, settings)})
