"""Private: the difference between a toolkit's cuDNN and the planned one."""

from __future__ import annotations

import hashlib
import posixpath
from typing import TypedDict, cast

from ....module_utils._download.shapes import FileDownload
from ....module_utils._environments.shapes import Wheel
from ....module_utils._host import paths as _paths
from ....module_utils._packages.shapes import TransactionOptions
from ..._catalog.rows import CudnnRow
from ..._catalog.tables import NVIDIA
from ..._model.plan import RoleWork
from ..._model.spelling import file_name, is_url
from ..common.downloads import PartDownloads
from ..common.library_options import OwnCudnn
from ..common.lifecycle import Planning
from ..common.packages import ensure_packages
from ..common.settings import Settings
from ..common.situation import Situation
from ..common.sources import checksum_for
from ..common.work import NOTHING, Work, change, managed, python_tools, step
from ..toolkit.candidates import Toolkit
from ..toolkit.steps import toolkit_root
from .candidates import Cudnn
from .packages import cudnn_transaction
from .rules import SYSTEM_WIDE


class _Archive(TypedDict):
    path: str
    checksum: str


class Archive(_Archive, total=False):
    """It comes from `url`, or from `file` on the controller."""

    url: str
    file: str


class _CudnnWork(RoleWork):
    transaction: TransactionOptions | None
    archive: Archive | None


class CudnnWork(_CudnnWork, total=False):
    dest: str
    # For a merge into a toolkit.
    version: str
    wheel: Wheel | None
    # For packages: the toolkit that loses its merged cuDNN.
    merged_into: str | None


def _own_archive(own: OwnCudnn, settings: Settings) -> Archive:
    """Browsers give different files one name, so the place on the host depends on where a file came from."""
    folder = hashlib.sha256(own.location.encode()).hexdigest()[:12]
    path = f"{_paths.DOWNLOADS}/{folder}/{file_name(own.location) or 'cudnn'}"
    checksum = checksum_for(own.location, own.checksum, settings)
    if is_url(own.location):
        return {"url": own.location, "path": path, "checksum": checksum}
    return {"file": own.location, "path": path, "checksum": checksum}


def _download(cudnn: Cudnn, situation: Situation, settings: Settings) -> CudnnWork:
    row, own = cast(CudnnRow, cudnn.row), situation.wishes.libraries.own_cudnn
    if own and own.source == "archive":
        return {"transaction": None, "wheel": None, "archive": _own_archive(own, settings)}
    if row.on_pypi and (cudnn.source != "archive" or not row.archive):
        tools = python_tools(situation.host)
        name, index = f"nvidia-cudnn-cu{row.cuda.major}", settings.mirrors.get("pypi")
        return {
            "transaction": ensure_packages(situation, settings, "python", tools.packages),
            "wheel": {"name": name, "version": row.version.text, "python": tools.python, "index": index},
            "archive": None,
        }
    archive: Archive = {
        "url": f"{settings.mirrors.get('nvidia', NVIDIA)}/compute/{row.archive}",
        "path": f"{_paths.DOWNLOADS}/{posixpath.basename(row.archive)}",
        "checksum": checksum_for(row.archive, row.sha256 and f"sha256:{row.sha256}", settings),
    }
    return {"transaction": None, "wheel": None, "archive": archive}


def _package_tasks(row: CudnnRow, root: str | None, situation: Situation, settings: Settings) -> CudnnWork:
    own = situation.wishes.libraries.own_cudnn
    own = own if own and own.source == "package" else None
    copy = _own_archive(own, settings) if own and not is_url(own.location) else None
    is_merged = any(one.details.get("path") == root and one.details.get("managed") for one in situation.host.cudnn)
    return {
        "tasks": "packages",
        "dest": SYSTEM_WIDE,
        "archive": copy,
        "transaction": cudnn_transaction(row, own, copy["path"] if copy else None, situation, settings),
        "merged_into": root if is_merged else None,
    }


def _work_on_packages(cudnn: Cudnn, situation: Situation, settings: Settings) -> Work[CudnnWork]:
    """Someone else's packages are mended. They are completed and held only where packages are asked for."""
    host, steps = situation.host, [step("cudnn", "repair", cudnn.version, cudnn.version)]
    if not managed(host):
        return NOTHING
    if cudnn.row and situation.wishes.sources["cudnn"] == "package":
        tasks = _package_tasks(cudnn.row, None, situation, settings)
    else:
        mending = ensure_packages(situation, settings, "cudnn", [])
        tasks = {"tasks": "packages", "archive": None, "merged_into": None, "transaction": mending}
    return Work(steps, tasks) if tasks["transaction"] else NOTHING


def tell_no_toolkit(settings: Settings) -> str:
    advice = "Name one in cuda_toolkit_version"
    if "toolkit" not in settings.selected:
        advice = "Run the role or tag cuda_toolkit first, with a cuda_toolkit_version other than none"
    return f"cuDNN goes into a toolkit, and the plan has none. {advice}."


def _work(cudnn: Cudnn, toolkit: Toolkit | None, situation: Situation, settings: Settings) -> Work[CudnnWork]:
    host, own = situation.host, situation.wishes.libraries.own_cudnn
    root = toolkit_root(toolkit) if toolkit else None
    if cudnn.installed and cudnn.source == "package":
        return _work_on_packages(cudnn, situation, settings)
    if not cudnn.installed:
        places = (root, SYSTEM_WIDE) if cudnn.source == "package" else (root,)
        there = (part.version for part in host.cudnn if not root or part.details.get("path", root) in places)
        steps = [change("cudnn", next(there, None), cudnn.version)]
    elif cudnn.installed.details.get("damaged") and (cudnn.row or (own and own.source == "archive")):
        steps, root = [step("cudnn", "repair", cudnn.version, cudnn.version)], cudnn.installed.details["path"]
    else:
        return NOTHING
    if managed(host) and cudnn.source == "package" and cudnn.row:
        return Work(steps, _package_tasks(cudnn.row, root, situation, settings))
    if not (managed(host) and root):
        return Work(steps, lacks=tell_no_toolkit(settings))
    return Work(steps, {"dest": root, "version": cudnn.version.first(3).text, **_download(cudnn, situation, settings)})


def cudnn_work(planning: Planning) -> Work[CudnnWork]:
    cudnn = planning.chosen("cudnn", Cudnn)
    if not (cudnn and planning.manages("cudnn")):
        return NOTHING
    return _work(cudnn, planning.chosen("toolkit", Toolkit), planning.situation, planning.settings)


def cudnn_downloads(tasks: RoleWork) -> PartDownloads:
    work = cast(CudnnWork, tasks)
    transaction, archive = work["transaction"], work["archive"]
    if wheel := work.get("wheel"):
        return PartDownloads([transaction], wheels=[wheel], tools=transaction["packages"] if transaction else ())
    if not (archive and "url" in archive):
        return PartDownloads([transaction])
    folder = posixpath.dirname(archive["path"])
    file: FileDownload = {"urls": [archive["url"]], "checksum": archive["checksum"] or None, "folder": folder}
    return PartDownloads([transaction], archives=[file])
