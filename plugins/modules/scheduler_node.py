#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: scheduler_node
short_description: Drain or resume a node of Slurm or Kubernetes (private)
version_added: 0.4.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - It runs wherever scontrol or kubectl does. A node that someone else has taken out is never resumed.
options:
  scheduler:
    description: The scheduler that has the node.
    type: str
    required: true
    choices: [slurm, kubernetes]
  node:
    description: The scheduler's name for the node.
    type: str
    required: true
  state:
    description: Whether the node is to take no more jobs, or to take them again.
    type: str
    required: true
    choices: [drained, resumed]
  wait:
    description: Seconds to wait for Slurm's jobs to end, or for Kubernetes' pods to be evicted.
    type: int
    default: 0
"""

EXAMPLES = r"""
- name: Drain a node, and wait an hour for its jobs
  gpulab.cuda.scheduler_node:
    scheduler: slurm
    node: node1
    state: drained
    wait: 3600
"""

RETURN = r"""
jobs:
  description: What the scheduler still has on the node, a sentence for each.
  returned: for O(state=drained)
  type: list
  elements: str
"""

from typing import List

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._driver import kubernetes as _kubernetes
from ..module_utils._driver import slurm as _slurm
from ..module_utils._host.errors import Result, run_module
from ..module_utils._host.machine import Machine

SCHEDULERS = {"slurm": (_slurm.drain, _slurm.resume), "kubernetes": (_kubernetes.drain, _kubernetes.resume)}


class NodeResult(Result, total=False):
    jobs: List[str]


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "scheduler": {"type": "str", "required": True, "choices": list(SCHEDULERS)},
            "node": {"type": "str", "required": True},
            "state": {"type": "str", "required": True, "choices": ["drained", "resumed"]},
            "wait": {"type": "int", "default": 0},
        }
    )
    drain, resume = SCHEDULERS[module.params["scheduler"]]

    def work() -> NodeResult:
        if module.params["state"] == "drained":
            return {"changed": True, "jobs": drain(Machine(), module.params["node"], module.params["wait"])}
        stays_out = resume(Machine(), module.params["node"])
        if stays_out:
            module.warn(stays_out)
        return {"changed": True}

    run_module(module, work)


if __name__ == "__main__":
    main()
