"""Private: fetches and runs NVIDIA's self-extracting installers."""

import os
import re
import tempfile
from typing import Mapping, Sequence

from .._host import paths as _paths
from .._host.errors import HostError
from .._host.machine import Machine, require_trusted
from .._host.progress import disk_growth, doing
from .files import download
from .shapes import Source


def fetch_runfile(machine: Machine, source: Source, folder: str = _paths.DOWNLOADS) -> str:
    """With no published checksum, the one inside the file at least shows that it is whole."""
    path = download(source["urls"], source["checksum"], folder)
    require_trusted(machine.exposure(path), f"Root does not run {path}")
    if not source["checksum"]:
        with open(path, "rb") as file:
            is_script = file.read(2) == b"#!"
        if not is_script or machine.run(["sh", path, "--check"], None).rc != 0:
            os.unlink(path)
            raise HostError(
                f"{os.path.basename(path)} fails its own check, so it was not used. Check the mirror, and run again."
            )
    return path


def run_installer(
    machine: Machine, path: str, options: Sequence[str], log: str, environment: Mapping[str, str]
) -> None:
    running = doing(f"running {os.path.basename(path)}", disk_growth(_paths.DOWNLOADS))
    with running, tempfile.TemporaryDirectory(dir=_paths.DOWNLOADS) as folder:
        outcome = machine.run(["sh", path, *options, f"--tmpdir={folder}"], None, {**environment, "TMPDIR": folder})
    if outcome.rc != 0:
        errors = [line for line in (machine.read(log) or "").splitlines() if re.search(r"error\b", line, re.I)]
        raise HostError(
            "\n".join([f"{os.path.basename(path)} failed; its log is {log}.", *errors[:6], outcome.tail(6)])
        )
