"""Private: installs and uninstalls the driver with NVIDIA's runfile."""

import os
from typing import List, Optional

from .._download.runfiles import run_installer
from .._host import paths as _paths
from .._host.errors import HostError
from .._host.machine import Machine
from .shapes import DriverRunfile

DRIVER_UNINSTALLER = "/usr/bin/nvidia-uninstall"


def driver_flags(known: str, module: Optional[str], desktop: bool) -> List[str]:
    """`known` is the installer's own help: each branch has other options."""
    wanted = ["--no-nouveau-check", "--no-x-check", "--skip-module-load", "--allow-installation-with-running-driver"]
    wanted += [] if desktop else ["--no-opengl-files"]
    flags = ["--silent", "--dkms", *(flag for flag in wanted if flag in known)]
    if "--kernel-module-type" in known:
        return [*flags, f"--kernel-module-type={module}"]
    return [*flags, "-m=kernel-open"] if module == "open" else flags


def install_driver(machine: Machine, path: str, options: DriverRunfile) -> None:
    flags = driver_flags(
        machine.run(["sh", path, "--advanced-options"], None).stdout, options["module"], options["desktop"]
    )
    os.makedirs(_paths.DOWNLOADS, exist_ok=True)
    run_installer(machine, path, flags, "/var/log/nvidia-installer.log", options.get("environment") or {})


def uninstall_driver(machine: Machine) -> None:
    outcome = machine.run([DRIVER_UNINSTALLER, "--silent"], None) if machine.exists(DRIVER_UNINSTALLER) else None
    if outcome and outcome.rc != 0:
        raise HostError(f"{DRIVER_UNINSTALLER} failed:\n{outcome.tail()}")
