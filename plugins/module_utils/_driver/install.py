"""Private: installs a driver where there is none, or mends the one that there is."""

import contextlib
import os
from typing import ContextManager, Optional

from .._download.runfiles import fetch_runfile
from .._host.errors import HostError
from .._host.machine import Machine
from .._host.progress import doing
from .._host.state import update_state
from .._packages.build_logs import tell_build_logs
from .._packages.headway import compiled_files
from .._packages.shapes import TransactionResult
from .._packages.transaction import Transaction, WhenFetched
from .boot_space import require_boot_space
from .dkms import remove_stale_trees
from .kernels import unbuilt_kernels
from .runfile import install_driver, uninstall_driver
from .shapes import InstallOptions


def require_modules(machine: Machine, version: Optional[str], but_for: Optional[str] = None) -> None:
    """rpm's scripts, and some of dpkg's, call a failed build a success."""
    for release in [one for one in unbuilt_kernels(machine, version) if one != but_for] if version else ():
        trees = ["/".join(path.split("/")[-3:-1]) for path in machine.glob(f"/var/lib/dkms/nvidia*/{version}/source")]
        with doing(f"building for Linux {release}", lambda: compiled_files(machine)):
            said = [machine.run(["dkms", "install", "--force", tree, "-k", release], None).tail(4) for tree in trees]
        machine.run(["depmod", release], None)
        if release in unbuilt_kernels(machine, str(version)):
            log = tell_build_logs(machine, machine.glob(f"/var/lib/dkms/nvidia*/{version}/build/make.log"))
            raise HostError(
                f"Driver {version} has no module for Linux {release}." + (log or "".join(f"\n{one}" for one in said))
            )


def note_driver(machine: Machine, version: Optional[str], source: Optional[str]) -> bool:
    return update_state(machine, {"driver": {"version": version, "source": source}})


def install(machine: Machine, options: InstallOptions, prefetch: ContextManager[WhenFetched]) -> TransactionResult:
    transaction, runfile = Transaction(machine, options["transaction"]), options["runfile"]
    # The prefetch uses the manager's pins, so it ends before the manager is closed.
    with contextlib.closing(transaction.manager), prefetch as when_fetched, transaction.undone_on_failure():
        if options["is_new"]:
            require_boot_space(machine)
        path = fetch_runfile(machine, runfile) if runfile else ""
        request = transaction.prepare()
        request, changes = transaction.fetch(request) if request.install or request.remove else (request, [])
        when_fetched(transaction, request)
        transaction.apply(request, changes)
        if changes or runfile:
            remove_stale_trees(machine)
        version = runfile["version"] if runfile else transaction.driver
        try:
            if runfile:
                install_driver(machine, path, runfile)
                os.unlink(path)
            require_modules(machine, version if options["is_new"] else None)
        except HostError:
            if runfile:
                uninstall_driver(machine)
            raise
        transaction.settle_holds()
    result = transaction.result()
    is_newly_noted = options["noted"] and note_driver(machine, version, options["source"])
    return {**result, "changed": is_newly_noted or result["changed"] or bool(runfile)}
