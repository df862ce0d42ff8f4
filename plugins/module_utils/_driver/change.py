"""Private: puts one driver in another's place. The journal in the state file has the phase, so any run can go on.

    (no change) --replace--> applying --replace--> installed --finish--> (no change)
                                 |                     |
                                 +------roll_back------+--> undoing --roll_back--> undone --finish--> (no change)

`stage` comes before, while jobs still run. It downloads and builds, and leaves the packages and settings as they are.
The controller asks for `finish` once a driver is seen to work, and for `roll_back` if the new one does not, or if it
finds a change that was cut short.
"""

import contextlib
import os
from typing import Callable

from .._download.runfiles import fetch_runfile
from .._host.errors import HostError, Result
from .._host.machine import Machine
from .._host.state import read_state, update_state
from .._host.state_shapes import Journal, LastChange
from .._packages.kernel_update import leave_to_autoremove
from .._packages.managers import open_manager
from .._packages.settings_files import restore_settings
from .._packages.transaction import Transaction
from . import kernel_trial, rollback
from .boot_space import require_boot_space
from .dkms import remove_stale_trees
from .grub import Grub
from .initramfs import renew_old_modules
from .install import note_driver, require_modules
from .prebuild import NotTried, Prebuild
from .runfile import install_driver, uninstall_driver
from .shapes import ChangeOptions, ReplaceOptions

REBOOT_TIMEOUT = 1200


class ChangeResult(Result, total=False):
    rolled_back: str


def stage(machine: Machine, options: ReplaceOptions, warn: Callable[[str], None]) -> Result:
    transaction, runfile = Transaction(machine, options["transaction"]), options["runfile"]
    manager, is_built_here = transaction.manager, not options["transaction"].get("prebuilt")
    with contextlib.closing(manager), transaction.undone_on_failure():
        require_boot_space(machine)
        path = fetch_runfile(machine, runfile) if runfile else None
        _request, changes = transaction.fetch(transaction.prepare())
        prebuild = Prebuild(
            manager, changes, runfile["version"] if runfile else str(transaction.driver), options["module"]
        )
        files = prebuild.collect() if is_built_here else []
        # The build takes minutes, in which an unattended upgrade must find the holds and the pins.
        restore_settings(machine, transaction.settings)
        manager.set_holds(sorted(set(transaction.holds) - manager.holds()), True)
        try:
            if is_built_here:
                prebuild.build(files, options["kernels"], path)
        except NotTried as why:
            warn(f"The module could not be built beforehand, so the outage includes its build. {why}")
        rollback.fetch(manager, changes, options["old"])
    return {"changed": True}


def replace(machine: Machine, options: ReplaceOptions, reboot_timeout: int = REBOOT_TIMEOUT) -> ChangeResult:
    transaction, runfile, old = Transaction(machine, options["transaction"]), options["runfile"], options["old"]
    kernel = options.get("kernel")
    trial = kernel if kernel and not Grub(machine).obstacle(kernel["from"]) else None
    with contextlib.closing(transaction.manager):
        with transaction.undone_on_failure():
            require_boot_space(machine)
            path = fetch_runfile(machine, runfile) if runfile else ""
            request, changes = transaction.fetch(transaction.prepare())
            version = runfile["version"] if runfile else transaction.driver
            try:
                snapshot = rollback.save(transaction, changes, old, bool(kernel))
            except (HostError, OSError):
                rollback.discard()
                raise
        journal: Journal = {
            "phase": "applying",
            "run": options["run"],
            "from": {
                "version": old["version"],
                "module": old["module"],
                "source": old["source"],
                "works": old["works"],
            },
            "to": {"version": version, "module": options["module"], "source": options["source"]},
            "runfile": bool(runfile),
            "boot_id": machine.line("/proc/sys/kernel/random/boot_id"),
            "record": read_state(machine).get("driver"),
            "way_back": snapshot,
        }
        if kernel:
            journal["kernel"], journal["boots_once"] = kernel, bool(trial)
        update_state(machine, {"change": journal, "reboot": None, "reload": None})
        # A distribution builds its signed module of a new release for its newest kernel alone.
        left_behind = kernel["from"] if kernel and options["transaction"].get("prebuilt") else None
        try:
            if trial:
                kernel_trial.keep_default(machine, trial["from"])
            if old["runfile"]:
                uninstall_driver(machine)
            with Prebuild(transaction.manager, changes, str(version), options["module"]).offered_to_dkms():
                transaction.apply(request, changes)
                remove_stale_trees(machine)
                if runfile:
                    install_driver(machine, path, runfile)
                    os.unlink(path)
                require_modules(machine, version, left_behind)
            renew_old_modules(transaction.manager)
            transaction.settle_holds()
            if kernel:
                leave_to_autoremove(transaction.manager, changes, kernel["to"])
            if trial:
                # The other half is for the way back.
                kernel_trial.boot_once(machine, trial, reboot_timeout // 2)
        except (HostError, OSError) as error:
            # Here and now, since the controller may be gone.
            return roll_back(machine, options, str(error))
    note_driver(machine, version, options["source"])
    update_state(machine, {"change": {**journal, "phase": "installed"}})
    return {"changed": True}


def roll_back(machine: Machine, options: ChangeOptions, cause: str) -> ChangeResult:
    """One that is resumed keeps its first cause."""
    journal = read_state(machine).get("change")
    if not journal or journal["phase"] == "undone":
        return {"changed": False}
    cause = journal.get("cause") or cause
    journal = {**journal, "phase": "undoing", "cause": cause, "run": options["run"]}
    update_state(machine, {"change": journal})
    try:
        if journal.get("boots_once"):
            kernel_trial.call_off(machine)
        rollback.restore(open_manager(machine, options["transaction"]), journal["way_back"], journal["runfile"])
    except HostError as error:
        raise HostError(
            f"{cause}\nPutting driver {journal['from']['version']} back failed too; the next run tries again. {error}"
        ) from error
    update_state(machine, {"driver": journal["record"], "reboot": None, "reload": None})
    update_state(machine, {"change": {**journal, "phase": "undone"}})
    return {"changed": True, "rolled_back": cause}


def finish(machine: Machine, options: ChangeOptions) -> Result:
    """The snapshot goes, and with it the settings that removed packages left."""
    journal = read_state(machine).get("change")
    if not journal:
        return {"changed": False}
    manager = open_manager(machine, options["transaction"])
    manager.remove(sorted(manager.leftover_settings() & set(journal["way_back"]["packages"])))
    if journal.get("boots_once"):
        is_proven = "cause" not in journal and os.uname().release == journal["kernel"]["to"]
        kernel_trial.settle(machine, journal["kernel"], is_proven)
    outcome: LastChange = {
        "run": options["run"],
        "from": journal["from"],
        "to": journal["to"],
        "rolled_back": journal.get("cause"),
    }
    if "kernel" in journal:
        outcome["kernel"] = journal["kernel"]
    update_state(machine, {"change": None, "last_change": outcome})
    rollback.discard()
    return {"changed": True}
