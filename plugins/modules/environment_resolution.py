#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: environment_resolution
short_description: List every package of each environment with its hashes, for the lock file (private)
version_added: 0.5.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - uv resolves them with the host's own Python and settings, in a throwaway overlay of its files.
options:
  environments:
    description: The environments as the plan of M(gpulab.cuda.cuda_matrix) describes them.
    type: list
    elements: dict
    required: true
  tools:
    description: The system's packages that this takes.
    type: list
    elements: str
    default: []
  installed:
    description: By path, the installed version of each package. It stays where it can.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Resolve the planned environment
  gpulab.cuda.environment_resolution:
    environments: ["{{ gpu_plan_result['plan']['work']['torch']['environment'] }}"]
    tools: [python3-venv]
"""

RETURN = r"""
resolutions:
  description: By path, the Python and the lines of a requirements file with hashes.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._tasks.exclusive import run_exclusively
from ..module_utils._tasks.resolving import resolve_aside


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "environments": {"type": "list", "elements": "dict", "required": True},
            "tools": {"type": "list", "elements": "str", "default": []},
            "installed": {"type": "dict", "default": {}},
        },
        supports_check_mode=True,
    )
    run_exclusively(module, lambda: {"changed": False, "resolutions": resolve_aside(**module.params)})


if __name__ == "__main__":
    main()
