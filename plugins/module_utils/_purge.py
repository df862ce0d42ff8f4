"""Private: removes what the controller has listed, and nothing else."""

import contextlib
import os
from typing import Any, Dict, Mapping

from . import _paths
from ._apt import Apt
from ._containers import unconfigure_docker
from ._cudnn_merge import merge_cudnn
from ._errors import HostError
from ._machine import Machine
from ._manager import Manager
from ._runfile import uninstall_driver, uninstall_toolkit
from ._transaction import open_manager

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


def _remove_path(machine: Machine, path: str) -> None:
    """A folder that holds anything of someone else's stays."""
    if os.path.isdir(path) and not os.path.islink(path):
        for folder, _folders, _files in os.walk(path, topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
    else:
        machine.remove(path)


def _remove_lines(machine: Machine, lines: Mapping[str, str]) -> None:
    for path, line in lines.items():
        text = machine.read(path)
        if text is not None:
            with open(path, "w", encoding="utf-8") as file:
                file.write("".join(one for one in text.splitlines(True) if one.rstrip("\n") != line))


def purge(machine: Machine, options: Options) -> Dict[str, Any]:
    manager = open_manager(machine, options)
    _remove_packages(manager, options)
    if options["docker"]:
        unconfigure_docker(machine)
    for root in options["runfile_toolkits"]:
        uninstall_toolkit(machine, root)
    if options["runfile_driver"]:
        uninstall_driver(machine)
    _remove_lines(machine, options["lines"])
    for command in options["commands"]:
        manager.must(f"run {' '.join(command)}", *command)
    for tree in options["trees"]:
        manager.must(f"remove {tree}", "rm", "-rf", "--one-file-system", "--", tree)
    for path in options["paths"]:
        _remove_path(machine, path)
    if machine.link(_paths.DEFAULT_TOOLKIT) and not machine.glob(_paths.DEFAULT_TOOLKIT + "/*"):
        machine.remove(_paths.DEFAULT_TOOLKIT)
    for command in options["last_commands"]:
        manager.must(f"run {' '.join(command)}", *command)
    return {"changed": True}
