#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: driver_setup
short_description: Install, replace, reload or put back the NVIDIA driver (private)
version_added: 0.2.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - Before it touches a working driver, that driver's packages and modules are saved on the host.
options:
  phase:
    description:
      - V(finish) ends a replacement, or its undoing, once a driver is seen to work.
      - V(note) only writes entries into the host's state file.
    type: str
    required: true
    choices: [install, replace, reload, roll_back, finish, note]
  driver:
    description: The driver, as the plan of M(gpulab.cuda.cuda_matrix) describes it.
    type: dict
    default: {}
  cause:
    description: What went wrong, for O(phase=roll_back).
    type: str
"""

EXAMPLES = r"""
- name: Load the modules that are on disk
  gpulab.cuda.driver_setup:
    phase: reload
"""

RETURN = r"""
trouble:
  description: Why the modules could not be reloaded, or null.
  returned: for O(phase=reload)
  type: str
rolled_back:
  description: Why the old driver was put back.
  returned: if it was
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._driver.change import finish, install, note, reload, replace, roll_back
from ..module_utils._host.machine import Machine
from ..module_utils._tasks.exclusive import run_exclusively

PHASES = {phase.__name__: phase for phase in (install, replace, reload, roll_back, finish, note)}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "phase": {"type": "str", "required": True, "choices": list(PHASES)},
            "driver": {"type": "dict", "default": {}},
            "cause": {"type": "str"},
        }
    )
    options = {**module.params["driver"], "cause": module.params["cause"]}
    run_exclusively(module, lambda: PHASES[module.params["phase"]](Machine(), options))


if __name__ == "__main__":
    main()
