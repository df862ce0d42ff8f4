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

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import run_module
from ..module_utils._report_folder import exchange_files, pack, unpack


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
    run_module(module, lambda: {"stored": pack(exchange_files(module.params["dest"], files), "back")})


if __name__ == "__main__":
    main()
