"""Private: NVIDIA's self-extracting installers, for a toolkit and for the driver."""

import os
import re
import shutil
import tempfile
from typing import Any, Dict, List, Mapping, Sequence

from .._download.files import download
from .._host import paths as _paths
from .._host.errors import HostError
from .._host.exposures import toolkit_exposure
from .._host.machine import Machine, require_space, require_trusted

DRIVER_UNINSTALLER = "/usr/bin/nvidia-uninstall"
# A toolkit unpacks to about twice its runfile, once into a temporary folder and once into its place.
TOOLKIT_GROWTH = 2


def fetch_runfile(machine: Machine, source: Mapping[str, Any], folder: str = _paths.DOWNLOADS) -> str:
    """With no published checksum, the one inside the file at least shows that it is whole."""
    path = download(source["urls"], source.get("checksum"), folder)
    require_trusted(machine.exposure(path), f"Root does not run {path}")
    if not source.get("checksum"):
        with open(path, "rb") as file:
            is_script = file.read(2) == b"#!"
        if not is_script or machine.run(["sh", path, "--check"], None).rc != 0:
            os.unlink(path)
            raise HostError(
                f"{os.path.basename(path)} fails its own check, so it was not used. Check the mirror, and run again."
            )
    return path


def _run_installer(
    machine: Machine, path: str, options: Sequence[str], log: str, environment: Mapping[str, str]
) -> None:
    with tempfile.TemporaryDirectory(dir=_paths.DOWNLOADS) as folder:
        outcome = machine.run(["sh", path, *options, f"--tmpdir={folder}"], None, {**environment, "TMPDIR": folder})
    if outcome.rc != 0:
        errors = [line for line in (machine.read(log) or "").splitlines() if re.search(r"error\b", line, re.I)]
        raise HostError(
            "\n".join([f"{os.path.basename(path)} failed; its log is {log}.", *errors[:6], outcome.tail(6)])
        )


def uninstall_toolkit(machine: Machine, root: str) -> None:
    """The uninstaller takes only what the runfile placed."""
    require_trusted(toolkit_exposure(machine, root), f"Root removes no toolkit from {root}")
    for uninstaller in machine.glob(root + "/bin/cuda-uninstaller") or machine.glob(root + "/bin/uninstall_cuda_*.pl"):
        outcome = machine.run([uninstaller, "--silent"], None)
        if outcome.rc != 0:
            raise HostError(f"{uninstaller} failed:\n{outcome.tail()}")


def install_toolkit(machine: Machine, options: Mapping[str, Any]) -> Dict[str, Any]:
    root = options["root"]
    require_trusted(toolkit_exposure(machine, root), f"Root installs no toolkit in {root}")
    path = fetch_runfile(machine, options)
    require_space(root, TOOLKIT_GROWTH * os.path.getsize(path), "the toolkit")
    require_space(path, TOOLKIT_GROWTH * os.path.getsize(path), "unpacking the toolkit")
    is_new, default = not os.path.exists(root), machine.link(_paths.DEFAULT_TOOLKIT)
    uninstall_toolkit(machine, root)
    machine.write(f"{root}/{_paths.UNFINISHED}", "")
    try:
        flags = ["--silent", "--toolkit", f"--toolkitpath={root}", "--override"]
        _run_installer(machine, path, flags, "/var/log/cuda-installer.log", {})
    except HostError:
        if is_new:
            shutil.rmtree(root)
        raise
    finally:
        # The installer points the link at its own toolkit, whichever is meant to be the default.
        if default and machine.link(_paths.DEFAULT_TOOLKIT) != default:
            machine.remove(_paths.DEFAULT_TOOLKIT)
            os.symlink(default, _paths.DEFAULT_TOOLKIT)
    machine.remove(f"{root}/{_paths.UNFINISHED}")
    os.unlink(path)
    return {"changed": True}


def driver_flags(known: str, module: str, desktop: bool) -> List[str]:
    """`known` is the installer's own help: each branch has other options."""
    wanted = ["--no-nouveau-check", "--no-x-check", "--skip-module-load", "--allow-installation-with-running-driver"]
    wanted += [] if desktop else ["--no-opengl-files"]
    flags = ["--silent", "--dkms", *(flag for flag in wanted if flag in known)]
    if "--kernel-module-type" in known:
        return [*flags, f"--kernel-module-type={module}"]
    return flags + ["-m=kernel-open"] * (module == "open")


def install_driver(machine: Machine, path: str, options: Mapping[str, Any]) -> None:
    flags = driver_flags(
        machine.run(["sh", path, "--advanced-options"], None).stdout, options["module"], options["desktop"]
    )
    os.makedirs(_paths.DOWNLOADS, exist_ok=True)
    _run_installer(machine, path, flags, "/var/log/nvidia-installer.log", options.get("environment") or {})


def uninstall_driver(machine: Machine) -> None:
    outcome = machine.run([DRIVER_UNINSTALLER, "--silent"], None) if machine.exists(DRIVER_UNINSTALLER) else None
    if outcome and outcome.rc != 0:
        raise HostError(f"{DRIVER_UNINSTALLER} failed:\n{outcome.tail()}")
