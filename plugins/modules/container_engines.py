#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: container_engines
short_description: Give Docker, containerd and Podman NVIDIA's runtime (private)
version_added: 0.2.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - Merges into C(daemon.json), and restarts an engine only if it runs no container or the plan consents.
options:
  setup:
    description: What to set up, as the plan of M(gpulab.cuda.cuda_matrix) describes it.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Set the engines up
  gpulab.cuda.container_engines:
    setup: "{{ gpu_plan_result['plan']['work']['container_toolkit']['setup'] }}"
"""

RETURN = r"""
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._containers.engines import configure
from ..module_utils._host.machine import Machine
from ..module_utils._tasks.exclusive import run_exclusively


def main() -> None:
    module = AnsibleModule(argument_spec={"setup": {"type": "dict", "required": True}})
    run_exclusively(module, lambda: configure(Machine(), module.params["setup"]))


if __name__ == "__main__":
    main()
