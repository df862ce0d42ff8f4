"""Private: the difference between a Windows toolkit's cuDNN and the planned one."""

from __future__ import annotations

import hashlib

from ..._solver.candidates import Cudnn, Situation, Toolkit
from ..._solver.host import Host
from ..._solver.library_options import file_name, is_url, read_own_cudnn
from ..common.settings import Settings
from ..common.windows_host import toolkit_root
from ..common.windows_installers import ZLIB, ZLIB_CHECKSUM, Download, cudnn_archive, download
from ..common.windows_libraries import needs_zlib
from ..common.work import NOTHING, Work, change, step


def _archive(cudnn: Cudnn, host: Host, settings: Settings) -> Download | None:
    if own := read_own_cudnn(settings.options):
        # Browsers give different files one name, so the name on the host depends on where a file came from.
        name = f"{hashlib.sha256(own.location.encode()).hexdigest()[:12]}-{file_name(own.location)}"
        found = download(own.location, host, settings, own.checksum, name)
        return {**found, "on_controller": not is_url(own.location)}
    row = cudnn.row
    return cudnn_archive(row.archive, row.sha256, host, settings) if row and row.archive else None


def cudnn_work(cudnn: Cudnn, toolkit: Toolkit | None, situation: Situation, settings: Settings) -> Work:
    host = situation.host
    root, archive = toolkit_root(toolkit, host) if toolkit else None, _archive(cudnn, host, settings)
    if not cudnn.installed:
        there = (part.version for part in host.cudnn if root in (None, part.details.get("path", root)))
        todo = change("cudnn", next(there, None), cudnn.version)
    elif cudnn.installed.details.get("damaged") and archive:
        todo, root = step("cudnn", "repair", cudnn.version, cudnn.version), cudnn.installed.details["path"]
    else:
        return NOTHING
    if not (root and archive):
        return Work([todo])
    zlib = download(ZLIB, host, settings, ZLIB_CHECKSUM) if needs_zlib(cudnn.version) else None
    tasks = {"dest": root, "version": cudnn.version.first(3).text, "archive": archive, "zlib": zlib}
    return Work([{**todo, "installer": archive["name"]}], tasks)
