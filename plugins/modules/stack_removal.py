#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: stack_removal
short_description: Remove the listed parts of the stack (private)
version_added: 0.2.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - Refuses if the package manager would remove a package that is not listed.
options:
  removal:
    description: What to remove, as the plan of M(gpulab.cuda.cuda_matrix) describes it.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Remove what was listed
  gpulab.cuda.stack_removal:
    removal: "{{ gpu_plan_result['plan']['work']['cuda_purge']['removal'] }}"
"""

RETURN = r"""
kept:
  description: The folders that hold what the collection did not install.
  returned: success
  type: list
  elements: str
"""


from ansible.module_utils.basic import AnsibleModule

from ..module_utils._environments.folders import tell_kept
from ..module_utils._host.machine import Machine
from ..module_utils._tasks.exclusive import run_exclusively
from ..module_utils._tasks.purge import PurgeResult, purge


def main() -> None:
    module = AnsibleModule(argument_spec={"removal": {"type": "dict", "required": True}})

    def work() -> PurgeResult:
        result = purge(Machine(), module.params["removal"])
        for folder in result["kept"]:
            module.warn(tell_kept(folder))
        return result

    run_exclusively(module, work)


if __name__ == "__main__":
    main()
