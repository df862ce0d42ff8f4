#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: publish_report
short_description: Merge this run's hosts into a report that outlives it (private)
version_added: 0.2.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - Adds the play's hosts to those that O(dest) has, and rebuilds the fleet files there from all of them.
options:
  folder:
    description: The report folder on the controller.
    type: raw
  dest:
    description: The folder to publish in.
    type: path
    required: true
  remote:
    description: Whether O(dest) is on the task's host, and not on the controller.
    type: bool
  prometheus:
    description: Whether to write C(fleet.prom) too.
    type: raw
  files:
    description: Private. The action plugin sets it.
    type: str
"""

EXAMPLES = r"""
- name: Publish the report in a folder on the controller
  gpulab.cuda.publish_report:
    dest: published
  run_once: true
"""

RETURN = r"""
hosts:
  description: The number of hosts in the published report.
  returned: success
  type: int
"""

import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.accounts import find_user, run_as
from ..module_utils._host.errors import HostError, run_module
from ..module_utils._host.machine import require_trusted
from ..module_utils._host.trust import exposure
from ..module_utils._tasks.report_folder import Files, exchange_files, pack, unpack


def _publish(dest: str, files: Files) -> Files:
    """A web server's folder is often its user's, who could lead root elsewhere with a link."""
    exposed = exposure(os.path.join(dest, "hosts"))
    if not exposed:
        return exchange_files(dest, files)
    owner = os.stat(exposed.path).st_uid
    if not owner:
        require_trusted(exposed, f"Root does not publish in {dest}")
    try:
        return run_as(find_user(str(owner)), lambda: exchange_files(dest, files))
    except HostError as error:
        raise HostError(f"{exposed.reason}, so that user publishes, and needs to own {dest}: {error}") from error


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "folder": {"type": "raw"},
            "dest": {"type": "path", "required": True},
            "remote": {"type": "bool"},
            "prometheus": {"type": "raw"},
            # No secret, but megabytes that would go into the host's log.
            "files": {"type": "str", "no_log": True},
        },
    )
    files = unpack(module.params["files"])
    run_module(module, lambda: {"stored": pack(_publish(module.params["dest"], files), "back")})


if __name__ == "__main__":
    main()
