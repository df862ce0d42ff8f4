"""Private: installs a driver, or puts one in another's place, with each phase noted in the state file.

A change is `applying`, then `installed` until the new driver is seen to work. One that fails is `undoing`, then
`undone` until the old driver is seen to work.
"""

import contextlib
import os
from typing import Any, Dict, Mapping, Optional

from .._host.errors import HostError
from .._host.machine import Machine
from .._host.state import read_state, update_state
from .._packages.manager import Request
from .._packages.transaction import Transaction, open_manager
from .._tasks.faults import boot_space
from .._tasks.prefetch import Meanwhile
from . import rollback as _way_back
from .kernels import tell_build_logs, unbuilt_kernels
from .reload import reload_modules
from .runfile import fetch_runfile, install_driver, uninstall_driver

Options = Mapping[str, Any]
Result = Dict[str, Any]


def _require_boot_space(machine: Machine) -> None:
    for space in boot_space(machine):
        if space["free"] < space["needed"]:
            raise HostError(
                f"{space['path']} has {space['free'] >> 20} MB free, and a new "
                f"initramfs needs {space['needed'] >> 20} MB. "
                "Nothing was changed. Remove old kernels with the package manager, and run again."
            )


def _require_modules(machine: Machine, version: Optional[str]) -> None:
    """rpm's scripts, and some of dpkg's, call a failed build a success."""
    for release in unbuilt_kernels(machine, version) if version else ():
        trees = ["/".join(path.split("/")[-3:-1]) for path in machine.glob(f"/var/lib/dkms/nvidia*/{version}/source")]
        said = [machine.run(["dkms", "install", "--force", tree, "-k", release], None).tail(4) for tree in trees]
        machine.run(["depmod", release], None)
        if release in unbuilt_kernels(machine, str(version)):
            log = tell_build_logs(machine, machine.glob(f"/var/lib/dkms/nvidia*/{version}/build/make.log"))
            raise HostError(
                f"Driver {version} has no module for Linux {release}." + (log or "".join(f"\n{one}" for one in said))
            )


def _is_empty(request: Request) -> bool:
    return not (request.install or request.remove)


def _note_driver(machine: Machine, options: Options, version: Optional[str]) -> bool:
    return update_state(machine, driver={"version": version, "source": options["source"]})


def install(machine: Machine, options: Options) -> Result:
    """Where there is no driver yet, or to mend the one that there is."""
    transaction, runfile = Transaction(machine, options["transaction"]), options.get("runfile")
    meanwhile = Meanwhile(options["transaction"].get("meanwhile"))
    with contextlib.closing(transaction.manager), contextlib.closing(meanwhile), transaction.undone_on_failure():
        if options["is_new"]:
            _require_boot_space(machine)
        path = fetch_runfile(machine, runfile) if runfile else ""
        request = transaction.prepare()
        request, changes = (request, []) if _is_empty(request) else transaction.fetch(request)
        meanwhile.begin(transaction, request)
        transaction.apply(request, changes)
        version = runfile["version"] if runfile else transaction.driver
        try:
            if runfile:
                install_driver(machine, path, runfile)
                os.unlink(path)
            _require_modules(machine, version if options["is_new"] else None)
        except HostError:
            if runfile:
                uninstall_driver(machine)
            raise
        transaction.settle_holds()
    result = transaction.result()
    return {
        **result,
        "changed": (options["noted"] and _note_driver(machine, options, version)) or result["changed"] or bool(runfile),
    }


def _advance(machine: Machine, **entries: Any) -> None:
    update_state(machine, change={**read_state(machine)["change"], **entries})


def replace(machine: Machine, options: Options) -> Result:
    transaction, runfile, old = Transaction(machine, options["transaction"]), options.get("runfile"), options["old"]
    with contextlib.closing(transaction.manager):
        with transaction.undone_on_failure():
            _require_boot_space(machine)
            path = fetch_runfile(machine, runfile) if runfile else ""
            request, changes = transaction.fetch(transaction.prepare())
            version = runfile["version"] if runfile else transaction.driver
            try:
                way_back = _way_back.save(transaction.manager, changes, old)
            except (HostError, OSError):
                _way_back.discard()
                raise
        way_back.update(settings=transaction.settings, holds=transaction.holds)
        change = {
            "phase": "applying",
            "run": options["run"],
            "from": {key: old[key] for key in ("version", "module", "source", "works")},
            "to": {"version": version, "module": options["module"], "source": options["source"]},
            "runfile": bool(runfile),
            "boot_id": machine.line("/proc/sys/kernel/random/boot_id"),
            "record": read_state(machine).get("driver"),
            "way_back": way_back,
        }
        update_state(machine, change=change, reboot=None, reload=None)
        try:
            if old["runfile"]:
                uninstall_driver(machine)
            transaction.apply(request, changes)
            if runfile:
                install_driver(machine, path, runfile)
                os.unlink(path)
            _require_modules(machine, version)
            transaction.settle_holds()
        except (HostError, OSError) as error:
            # Here and now, since the controller may be gone.
            return roll_back(machine, {**options, "cause": str(error)})
    _note_driver(machine, options, version)
    _advance(machine, phase="installed")
    return {"changed": True}


def reload(machine: Machine, options: Options) -> Result:
    """The note keeps a reload that did not help from being tried over and over."""
    result = reload_modules(machine)
    tried = options.get("reload_note")
    if tried:
        update_state(
            machine,
            reload={**tried, "trouble": result["trouble"]},
            **({} if result["trouble"] else {"new_options": None}),
        )
    return result


def note(machine: Machine, options: Options) -> Result:
    return {"changed": update_state(machine, **options["entries"])}


def roll_back(machine: Machine, options: Options) -> Result:
    change = read_state(machine).get("change")
    if not change or change["phase"] == "undone":
        return {"changed": False}
    cause = change.get("cause") or options["cause"]
    _advance(machine, phase="undoing", cause=cause, run=options["run"])
    try:
        _way_back.restore(open_manager(machine, options["transaction"]), change["way_back"], change["runfile"])
    except HostError as error:
        raise HostError(
            f"{cause}\nPutting driver {change['from']['version']} back failed too; the next run tries again. {error}"
        ) from error
    update_state(machine, driver=change["record"], reboot=None, reload=None)
    _advance(machine, phase="undone")
    return {"changed": True, "rolled_back": cause}


def finish(machine: Machine, options: Options) -> Result:
    """Once a driver is seen to work, the way back goes, and with it the settings that removed packages left."""
    change = read_state(machine).get("change")
    if not change:
        return {"changed": False}
    manager = open_manager(machine, options["transaction"])
    manager.remove(sorted(manager.leftover_settings() & set(change["way_back"]["packages"])))
    outcome = {"run": options["run"], "from": change["from"], "to": change["to"], "rolled_back": change.get("cause")}
    update_state(machine, change=None, last_change=outcome)
    _way_back.discard()
    return {"changed": True}
