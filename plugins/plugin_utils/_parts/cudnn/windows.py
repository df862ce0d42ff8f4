"""Private: the difference between a Windows toolkit's cuDNN and the planned one."""

from __future__ import annotations

import hashlib

from ..._catalog.tables import NVIDIA
from ..._model.plan import RoleWork
from ..._model.spelling import file_name, is_url
from ..common.host import Host
from ..common.library_options import read_own_cudnn
from ..common.lifecycle import Planning
from ..common.settings import Settings
from ..common.windows_installers import Download, download, from_mirror
from ..common.work import NOTHING, Work, change, step
from ..toolkit.candidates import Toolkit
from ..toolkit.windows import toolkit_root
from .candidates import Cudnn
from .facts import needs_zlib
from .steps import tell_no_toolkit

# The copy that NVIDIA's guide names. Its site has no TLS, so the checksum is what protects it.
ZLIB = "http://www.winimage.com/zLibDll/zlib123dllx64.zip"
ZLIB_CHECKSUM = "sha256:fd324c6923aa4f45a60413665e0b68bb34a7779d0861849e02d2711ff8efb9a4"


class CudnnWork(RoleWork):
    dest: str
    version: str
    archive: Download
    zlib: Download | None


def _archive(cudnn: Cudnn, host: Host, settings: Settings) -> Download | None:
    if own := read_own_cudnn(settings.options):
        # Browsers give different files one name, so the name on the host depends on where a file came from.
        name = f"{hashlib.sha256(own.location.encode()).hexdigest()[:12]}-{file_name(own.location)}"
        found = download(own.location, host, settings, own.checksum, name)
        return {**found, "on_controller": not is_url(own.location)}
    row = cudnn.row
    if not (row and row.archive):
        return None
    url = from_mirror(f"{NVIDIA}/compute/{row.archive}", settings)
    return download(url, host, settings, row.sha256 and f"sha256:{row.sha256}")


def cudnn_work(planning: Planning) -> Work[CudnnWork]:
    host, settings = planning.host, planning.settings
    cudnn, toolkit = planning.chosen("cudnn", Cudnn), planning.chosen("toolkit", Toolkit)
    if not (cudnn and planning.manages("cudnn")):
        return NOTHING
    root, archive = toolkit_root(toolkit, host) if toolkit else None, _archive(cudnn, host, settings)
    if not cudnn.installed:
        there = (part.version for part in host.cudnn if root in (None, part.details.get("path", root)))
        todo = change("cudnn", next(there, None), cudnn.version)
    elif cudnn.installed.details.get("damaged") and archive:
        todo, root = step("cudnn", "repair", cudnn.version, cudnn.version), cudnn.installed.details["path"]
    else:
        return NOTHING
    if not (root and archive):
        return Work([todo], lacks=tell_no_toolkit(settings))
    zlib = download(ZLIB, host, settings, ZLIB_CHECKSUM) if needs_zlib(cudnn.version) else None
    tasks: CudnnWork = {"dest": root, "version": cudnn.version.first(3).text, "archive": archive, "zlib": zlib}
    return Work([{**todo, "installer": archive["name"]}], tasks)
