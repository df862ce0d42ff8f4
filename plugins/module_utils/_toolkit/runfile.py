"""Private: installs and uninstalls a toolkit with NVIDIA's runfile."""

import os
import shutil

from .._download.runfiles import fetch_runfile, run_installer
from .._host import paths as _paths
from .._host.errors import HostError, Result
from .._host.exposures import toolkit_exposure
from .._host.machine import Machine, require_space, require_trusted
from .shapes import ToolkitRunfile

# A toolkit unpacks to about twice its runfile, once into a temporary folder and once into its place.
TOOLKIT_GROWTH = 2


def uninstall_toolkit(machine: Machine, root: str) -> None:
    """The uninstaller takes only what the runfile placed."""
    require_trusted(toolkit_exposure(machine, root), f"Root removes no toolkit from {root}")
    for uninstaller in machine.glob(root + "/bin/cuda-uninstaller") or machine.glob(root + "/bin/uninstall_cuda_*.pl"):
        outcome = machine.run([uninstaller, "--silent"], None)
        if outcome.rc != 0:
            raise HostError(f"{uninstaller} failed:\n{outcome.tail()}")


def install_toolkit(machine: Machine, options: ToolkitRunfile) -> Result:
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
        run_installer(machine, path, flags, "/var/log/cuda-installer.log", {})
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
