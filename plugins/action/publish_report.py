"""The controller's half of publish_report: makes the fleet files from the hosts that the destination has."""

import functools
from typing import TypedDict

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..module_utils._tasks.report_folder import Files, pack, read_host_files, unpack
from ..plugin_utils._ansible.action import Action, controller_path
from ..plugin_utils._ansible.variables import Result
from ..plugin_utils._model.errors import InputError
from ..plugin_utils._model.spelling import read_flag
from ..plugin_utils._report.artifact import Stats, artifact
from ..plugin_utils._report.files import DEFAULT_FOLDER, Exchange, in_folder, read_fleet, rebuild


class Options(TypedDict, total=False):
    folder: object
    dest: object
    remote: object
    prometheus: object


class Published(Result):
    hosts: int
    ansible_stats: Stats


class ActionModule(Action):
    OPTIONS = tuple(Options.__annotations__)
    _requires_connection = True
    _supports_check_mode = False

    def act(self, options: Options) -> Published:
        dest = str(options.get("dest") or "").strip()
        if not dest:
            raise InputError("gpu_report_publish_dir is empty. Set it to the folder that the report is published in.")
        if read_flag(options.get("remote"), "remote"):
            exchange: Exchange = functools.partial(self._exchange, dest)
        else:
            exchange = in_folder(controller_path(dest))
        local = read_fleet(read_host_files(str(controller_path(options.get("folder") or DEFAULT_FOLDER))))
        records = local.of(self.variables.names("ansible_play_hosts_all"))
        fleet = rebuild(exchange, records, read_flag(options.get("prometheus"), "gpu_report_prometheus"))
        for warning in fleet.warnings(dest):
            Display().warning(warning)
        Display().display(f"The report is published in {dest}, which now has {len(fleet.records)} hosts.")
        # Of a sliced job's artifacts AWX hands on only the last, so each takes in the slices that were before it.
        job = self.variables.workflow_job
        of_this_job = [record for record in fleet.records if job and record.get("awx_workflow_job") == job]
        return {"hosts": len(fleet.records), "ansible_stats": artifact(of_this_job)}

    def _exchange(self, dest: str, files: Files) -> Files:
        try:
            result = self.execute("gpulab.cuda.publish_report", {"dest": dest, "files": pack(files, "there")})
        except AnsibleConnectionFailure as error:
            # The play ignores unreachable hosts, and would pass over this one.
            result = {"msg": str(error)}
        if "stored" not in result:
            why = " ".join(str(result[key]).strip() for key in ("msg", "module_stderr") if result.get(key))
            raise InputError(
                f"The report was not published in {dest} on {self._task.delegate_to}: {why} "
                "Check gpu_report_publish_host and gpu_report_publish_dir."
            )
        return unpack(result["stored"])
