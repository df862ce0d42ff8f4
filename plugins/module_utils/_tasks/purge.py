"""Private: removes what the controller has listed, and nothing else."""

import contextlib
import functools
import os
import shutil
import stat
from typing import Any, Dict, List, Mapping, Sequence

from .._containers.engines import unconfigure_docker
from .._cudnn.merge import merge_cudnn
from .._driver.runfile import uninstall_driver, uninstall_toolkit
from .._environments.folders import PREVIOUS, STAGING, Folders, tell_kept
from .._host import paths as _paths
from .._host.accounts import acting_as, user_of
from .._host.edits import edit_file
from .._host.errors import HostError
from .._host.machine import Machine
from .._host.places import locate
from .._host.trees import opened, sweep
from .._packages.apt import Apt
from .._packages.manager import Manager
from .._packages.transaction import open_manager

Options = Mapping[str, Any]


def _check_removal(manager: Manager, options: Options) -> None:
    if isinstance(manager, Apt) and options["placeholder"]:
        manager.install_placeholder(**options["placeholder"])
    # Another architecture's build of a listed package goes with it.
    others = [name for name in manager.removal(options["packages"]) if name.split(":")[0] not in options["packages"]]
    if others:
        raise HostError(
            f"{manager.NAME} would also remove {', '.join(others[:12])}, so nothing was removed. "
            "Remove those first if they may go, or leave this part out of cuda_purge_parts."
        )


def _remove_packages(manager: Manager, options: Options) -> None:
    held = sorted(manager.holds() & set(options["packages"]))
    manager.set_holds(held, False)
    try:
        if options["packages"]:
            _check_removal(manager, options)
    except HostError:
        manager.set_holds(held, True)
        raise
    for root in options["cudnn"]:
        merge_cudnn({"state": "absent", "dest": root}, False)
    outcome = manager.remove(options["packages"])
    if outcome.rc != 0:
        raise HostError(f"{manager.NAME} could not remove the packages:\n{outcome.tail()}")


def _remove_path(path: str) -> None:
    """A folder that holds anything of someone else's stays."""
    parent, name = locate(os.path.dirname(path)), os.path.basename(path)
    with acting_as(parent.sole_worker), contextlib.suppress(FileNotFoundError), opened(parent.path) as folder:
        if not stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
            os.unlink(name, dir_fd=folder)
            return
        with opened(name, folder) as inside:
            sweep(inside, ())
        with contextlib.suppress(OSError):
            os.rmdir(name, dir_fd=folder)


def _without_line(line: str, content: bytes) -> bytes:
    return b"".join(one for one in content.splitlines(True) if one.rstrip(b"\r\n") != line.encode())


def _remove_environments(paths: Sequence[str]) -> List[str]:
    """Returns the folders of kept files. What one owner has done to a path does not spare the others."""
    kept, failures = [], []
    for path in paths:
        place = locate(path)
        folders = Folders(place, place.holder or user_of(os.geteuid()))
        try:
            for ending in (STAGING, PREVIOUS, ""):
                folders.clear(ending)
        except HostError as error:
            failures.append(str(error))
        kept += folders.kept
    if failures:
        raise HostError("\n".join([*failures, *map(tell_kept, kept)]))
    return kept


def purge(machine: Machine, options: Options) -> Dict[str, Any]:
    manager = open_manager(machine, options)
    _remove_packages(manager, options)
    if options["docker"]:
        unconfigure_docker(machine)
    for root in options["runfile_toolkits"]:
        uninstall_toolkit(machine, root)
    if options["runfile_driver"]:
        uninstall_driver(machine)
    for path, line in options["lines"].items():
        edit_file(path, functools.partial(_without_line, line))
    for command in options["commands"]:
        manager.must(f"run {' '.join(command)}", *command)
    for tree in options["trees"]:
        manager.must(f"remove {tree}", "rm", "-rf", "--one-file-system", "--", tree)
    for path in options["paths"]:
        _remove_path(path)
    if machine.link(_paths.DEFAULT_TOOLKIT) and not machine.glob(_paths.DEFAULT_TOOLKIT + "/*"):
        machine.remove(_paths.DEFAULT_TOOLKIT)
    for command in options["last_commands"]:
        manager.must(f"run {' '.join(command)}", *command)
    shutil.rmtree(machine.root + _paths.PRIVATE, ignore_errors=True)
    kept = _remove_environments(options["environments"])
    kept += [path for path in options["toolkit_roots"] if machine.exists(path)]
    return {"changed": True, "kept": kept}
