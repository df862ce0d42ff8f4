#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: slurm_gres
short_description: Merge a node's cards into gres.conf (private)
version_added: 0.5.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - Unlike M(ansible.builtin.blockinfile), it does not write as root through a link that Slurm's own account can change.
options:
  edit:
    description: What to write, as the plan of M(gpulab.cuda.cuda_matrix) describes it.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Tell Slurm the cards
  gpulab.cuda.slurm_gres:
    edit: "{{ gpu_plan_result['plan']['work']['gpu_slurm']['gres'] }}"
  when: gpu_plan_result['plan']['work']['gpu_slurm']['gres'] is defined
"""

RETURN = r"""
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._cluster.gres import edit_gres
from ..module_utils._host.errors import run_module


def main() -> None:
    module = AnsibleModule(argument_spec={"edit": {"type": "dict", "required": True}})
    run_module(module, lambda: edit_gres(module.params["edit"]))


if __name__ == "__main__":
    main()
