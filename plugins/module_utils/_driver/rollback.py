"""Private: all that it takes to put a driver back with no network: its packages or runfile, and its built modules."""

import contextlib
import os
import shutil
from typing import Dict, Iterator, List, Optional, Sequence, Tuple

from .._download.runfiles import fetch_runfile
from .._host import paths as _paths
from .._host.errors import HostError
from .._host.machine import Machine, link_or_copy
from .._host.state_shapes import SavedPackage, SavedRunfile, Snapshot
from .._packages.kernel_update import is_replaced, kernel_changes, removable
from .._packages.manager import Change, Manager
from .._packages.names import driver_release
from .._packages.settings_files import restore_settings
from .._packages.transaction import Transaction
from .dkms import remove_stale_trees
from .initramfs import rebuild_initramfs
from .kernels import module_files
from .prebuild import staged, withdraw
from .runfile import DRIVER_UNINSTALLER, install_driver, uninstall_driver
from .shapes import OldDriver

MODULES = _paths.ROLLBACK + "/modules.tar"
NO_BUILDS = "/etc/dkms/no-autoinstall"


def discard() -> None:
    for folder in (_paths.ROLLBACK, staged()):
        shutil.rmtree(folder, ignore_errors=True)


def _fetch_package(manager: Manager, name: str, version: str) -> List[str]:
    folder = f"{staged()}/old/{name}_{version}"
    if not os.path.isdir(folder):
        shutil.rmtree(folder + ".partial", ignore_errors=True)
        os.makedirs(folder + ".partial")
        manager.save_package(name, version, folder + ".partial")
        if not os.listdir(folder + ".partial"):
            return []
        os.rename(folder + ".partial", folder)
    files = [file for file in sorted(os.listdir(folder)) if file.endswith((".deb", ".rpm")) and ".src." not in file]
    return [f"{folder}/{file}" for file in files]


def fetch(
    manager: Manager, changes: Sequence[Change], old: OldDriver
) -> Tuple[Dict[str, SavedPackage], Optional[SavedRunfile]]:
    """What is there already is not fetched again. A driver that does not work is fetched as far as it can be."""
    os.makedirs(staged(), exist_ok=True)
    packages: Dict[str, SavedPackage] = {}
    twinned = manager.twinned()
    of_the_kernel = [one for one in kernel_changes(changes) if is_replaced(manager, one)]
    for change in changes:
        name, version, _new = change
        if version and (driver_release(name, version) or change in of_the_kernel):
            files = _fetch_package(manager, name, version)
            if files:
                packages[name] = {"version": version, "file": files[-1]}
                for twin in (file for file in files if name in twinned and file.endswith(".i686.rpm")):
                    packages[f"{name}.i686"] = {"version": version, "file": twin}
            elif old["works"] and change not in of_the_kernel:
                raise HostError(
                    f"No source has {name} {version} of the working driver, so there would be no way back, and nothing "
                    "was changed. Enable the repository that it came from, or remove the driver with purge.yml."
                )
    try:
        if old["runfile"]:
            return packages, {**old["runfile"], "path": fetch_runfile(manager.machine, old["runfile"], staged())}
    except HostError as error:
        if old["works"]:
            raise HostError(f"The working driver's runfile is the way back, so nothing was changed. {error}") from error
    return packages, None


def _kept(path: str) -> str:
    """Out of the cache, which anyone may empty."""
    target = f"{_paths.ROLLBACK}/{os.path.basename(path)}"
    link_or_copy(path, target)
    return target


def save(transaction: Transaction, changes: Sequence[Change], old: OldDriver, boots_another: bool) -> Snapshot:
    manager, machine = transaction.manager, transaction.manager.machine
    shutil.rmtree(_paths.ROLLBACK, ignore_errors=True)
    os.makedirs(_paths.ROLLBACK)
    packages, runfile = fetch(manager, changes, old)
    releases = [os.path.basename(path) for path in machine.glob("/lib/modules/*")]
    built = [file for release in releases for file in module_files(machine, release) if machine.exists(file)]
    built += machine.glob("/var/lib/dkms/nvidia*")
    if built:
        manager.must("save the built modules", "tar", "--create", "--file", MODULES, *map(machine.resolve, built))
    os.sync()
    return {
        "packages": {name: {**one, "file": _kept(one["file"])} for name, one in packages.items()},
        "runfile": {**runfile, "path": _kept(runfile["path"])} if runfile else None,
        "kernel": {
            one.package: one.new
            for one in kernel_changes(changes)
            if boots_another and one.new and (manager.NAME != "apt" or not one.old)
        },
        "added": [change.package for change in changes if not change.old],
        "settings": transaction.settings,
        "holds": transaction.holds,
    }


@contextlib.contextmanager
def _without_builds(machine: Machine) -> Iterator[None]:
    """The saved modules take seconds to put back, and need no compiler, which may be what failed."""
    is_ours = machine.exists(MODULES) and machine.read(NO_BUILDS) in (None, _paths.NOTICE)
    if is_ours:
        machine.write(NO_BUILDS, _paths.NOTICE)
    try:
        yield
    finally:
        if is_ours:
            machine.remove(NO_BUILDS)


def _restore_modules(manager: Manager) -> None:
    machine = manager.machine
    if machine.exists(MODULES):
        manager.must(
            "put the built modules back", "tar", "--extract", "--keep-directory-symlink", "--file", MODULES, "-C", "/"
        )
    for path in machine.glob("/lib/modules/*/modules.dep"):
        release = path.split("/")[-2]
        manager.must(f"index the modules of Linux {release}", "depmod", release)
        rebuild_initramfs(manager, release)


def restore(manager: Manager, snapshot: Snapshot, new_runfile: bool) -> None:
    """It may be run again, from wherever it was cut short."""
    machine = manager.machine
    withdraw(machine)
    if new_runfile:
        uninstall_driver(machine)
    installed, unfinished = manager.installed(), manager.unfinished()
    added = [
        name
        for name in snapshot["added"]
        if name in unfinished or (name in installed and driver_release(name, installed[name]))
    ]
    files = [
        one["file"]
        for name, one in snapshot["packages"].items()
        if name in unfinished or installed.get(name) != one["version"]
    ]
    manager.set_holds(sorted(manager.holds() & {*added, *snapshot["packages"]}), False)
    with _without_builds(machine):
        outcome = manager.restore(files, [*added, *removable(manager, snapshot.get("kernel", {}))])
    if outcome.rc != 0:
        raise HostError(f"{manager.NAME} could not put the old packages back:\n{outcome.tail()}")
    if snapshot["runfile"] and not machine.exists(DRIVER_UNINSTALLER):
        install_driver(machine, snapshot["runfile"]["path"], snapshot["runfile"])
    restore_settings(machine, snapshot["settings"])
    _restore_modules(manager)
    remove_stale_trees(machine)
    manager.set_holds(sorted(set(snapshot["holds"]) - manager.holds()), True)
