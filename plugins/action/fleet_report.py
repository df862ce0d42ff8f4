"""fleet_report runs on the controller, once for the whole play."""

from ansible.utils.display import Display

from ..plugin_utils._action import Action, Arguments, Result, Variables, controller_path
from ..plugin_utils._errors import InputError, listing
from ..plugin_utils._fleet.lock import lock_entry, update_lock
from ..plugin_utils._report.files import DEFAULT_FOLDER, read_hosts, write_fleet
from ..plugin_utils._report.terminal import table
from ..plugin_utils._solver.spelling import read_flag


class ActionModule(Action):
    OPTIONS = ("folder", "lock_file", "lock_update")

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        folder = controller_path(arguments.get("folder") or DEFAULT_FOLDER)
        records, unreadable = read_hosts(folder)
        write_fleet(folder, records)
        by_name = {record["host"]: record for record in records}
        of_this_run = [by_name[name] for name in variables["ansible_play_hosts_all"] if name in by_name]
        display = Display()
        display.display(f"\n{table(of_this_run)}\n\nThe report is in {folder}")
        if unreadable:
            display.warning(f"These files are no host reports, and were left out: {listing(unreadable)}")
        if read_flag(arguments.get("lock_update"), "gpu_lock_update"):
            if not arguments.get("lock_file"):
                raise InputError("gpu_lock_update is set, and gpu_lock_file is not. Set it to the path to write.")
            plans = {record["host"]: record["plan"] for record in of_this_run if record["plan"]}
            entries = {
                name: lock_entry(plan) for name, plan in plans.items() if plan["feasible"] and not plan.get("no_gpu")
            }
            update_lock(controller_path(arguments["lock_file"]), entries)
            display.display(f"{len(entries)} hosts are locked in {controller_path(arguments['lock_file'])}")
        return {"folder": str(folder)}
