"""Private: apt's sources, lists and archives in places other than its own: in a bundle, or aside of a running apt."""

import contextlib
import glob
import os
import re
import tempfile
from typing import Callable, Sequence

from .._host.machine import Machine, write_atomically
from .._host.process import Outcome

ARCHIVES = "/var/cache/apt/archives"


def keep_sources(machine: Machine, store: str) -> None:
    """Without passwords, which the lists' names do not depend on. The list of a file: source is a link."""
    for number, path in enumerate(["/etc/apt/sources.list", *machine.glob("/etc/apt/sources.list.d/*")]):
        if path.endswith((".list", ".sources")) and machine.exists(path):
            text = re.sub(r"://[^/\s]*@", "://", machine.read(path) or "")
            write_atomically(f"{store}/sources/{number:03}{os.path.splitext(path)[1]}", text)
    for path in filter(os.path.islink, glob.glob(store + "/lists/*")):
        write_atomically(path, machine.content(path) or b"")


def adopt_vendor_lists(machine: Machine, store: str) -> None:
    """gpu_facts tells NVIDIA's packages from Ubuntu's by these, and a host with no network cannot fetch them."""
    for pattern in ("*_cuda_repos_*", "_var_*-repo-*"):
        for path in glob.glob(f"{store}/lists/{pattern}"):
            write_atomically("/var/lib/apt/lists/" + os.path.basename(path), machine.content(path) or b"")


def _link_debs(source: str, target: str) -> None:
    for path in glob.glob(source + "/*.deb"):
        with contextlib.suppress(OSError):
            os.link(path, f"{target}/{os.path.basename(path)}")


def download_aside(run: Callable[..., Outcome], status: str, words: Sequence[str]) -> None:
    """apt works from a copy of dpkg's status and into a folder of its own, so it needs none of the locks."""
    with tempfile.TemporaryDirectory(prefix="gpulab-", dir=ARCHIVES) as folder:
        os.chmod(folder, 0o755)
        os.makedirs(folder + "/archives/partial")
        write_atomically(folder + "/status", status)
        _link_debs(ARCHIVES, folder + "/archives")
        places = (f"Dir::State::status={folder}/status", f"Dir::Cache={folder}", "Dir::Cache::archives=archives")
        run("apt-get", "--download-only", "-oDebug::NoLocking=1", *(f"-o{place}" for place in places), *words)
        _link_debs(folder + "/archives", ARCHIVES)
