#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: torch_build
short_description: Get torch's wheels from a source build, once for a lab (private)
version_added: 0.2.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - The controller keeps the wheels. Of the hosts that need the same ones, one builds and the others wait for it.
  - The build outlives the connection, and one that stopped is resumed.
options:
  recipe:
    description: The build as the plan of M(gpulab.cuda.cuda_matrix) describes it.
    type: dict
    required: true
  state:
    description: Set by the controller's half.
    type: str
    choices: [looked_at, started, waited_for]
    default: started
  wait:
    description: Seconds that one call waits for the build.
    type: float
    default: 60
"""

EXAMPLES = r"""
- name: Get the wheels
  gpulab.cuda.torch_build:
    recipe: "{{ gpu_plan_result['plan']['work']['torch']['build'] }}"
  when: gpu_plan_result['plan']['work']['torch']['build'] is mapping
"""

RETURN = r"""
wheels:
  description: By project, each wheel's C(path) on the host and its C(sha256).
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._environments.build_job import follow_build
from ..module_utils._tasks.exclusive import run_exclusively


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "recipe": {"type": "dict", "required": True},
            "state": {"type": "str", "choices": ["looked_at", "started", "waited_for"], "default": "started"},
            "wait": {"type": "float", "default": 60},
        }
    )
    run_exclusively(
        module, lambda: follow_build(module.params["recipe"], module.params["state"], module.params["wait"])
    )


if __name__ == "__main__":
    main()
