#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: toolkit_runfile
short_description: Install a CUDA toolkit from its runfile (private)
version_added: 0.2.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - Installs no driver, and leaves C(/usr/local/cuda) pointing where it did.
options:
  runfile:
    description: The runfile, as the plan of M(gpulab.cuda.cuda_matrix) describes it.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Install the planned runfile
  gpulab.cuda.toolkit_runfile:
    runfile: "{{ gpu_plan_result['plan']['work']['cuda_toolkit']['runfiles'][0] }}"
"""

RETURN = r"""
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.machine import Machine
from ..module_utils._tasks.exclusive import run_exclusively
from ..module_utils._toolkit.runfile import install_toolkit


def main() -> None:
    module = AnsibleModule(argument_spec={"runfile": {"type": "dict", "required": True}})
    run_exclusively(module, lambda: install_toolkit(Machine(), module.params["runfile"]))


if __name__ == "__main__":
    main()
