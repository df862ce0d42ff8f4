#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: host_claim
short_description: Keep two runs from changing a host at once (private)
version_added: 0.2.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - The claim outlasts a reboot. It is not granted if another run has claimed the host since this one observed it.
options:
  claim:
    description: This run and the last to claim the host, from the plan of M(gpulab.cuda.cuda_matrix).
    type: dict
    required: true
  held:
    description: Whether to take the claim or to give it up.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Claim the host
  gpulab.cuda.host_claim:
    claim: "{{ gpu_plan_result['plan']['claim'] }}"
"""

RETURN = r"""
granted:
  description: Whether the claim is this run's.
  returned: success
  type: bool
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.claim import set_claim
from ..module_utils._host.errors import run_module
from ..module_utils._host.machine import Machine


def main() -> None:
    module = AnsibleModule(
        argument_spec={"claim": {"type": "dict", "required": True}, "held": {"type": "bool", "default": True}}
    )
    claim = module.params["claim"]
    run_module(module, lambda: set_claim(Machine(), claim["run"], module.params["held"], claim["seen"]))


if __name__ == "__main__":
    main()
