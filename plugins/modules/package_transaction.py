#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: package_transaction
short_description: Install packages with apt, dnf or zypper if a simulation shows no surprise (private)
version_added: 0.2.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - Refuses a transaction that would remove a package, change an installed driver's version or add another driver.
    If it fails, the packages and repositories that it added are removed again. Ansible's own modules can do neither.
options:
  transaction:
    description: The transaction, as the plan of M(gpulab.cuda.cuda_matrix) describes it.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Install the planned toolkit
  gpulab.cuda.package_transaction:
    transaction: "{{ gpu_plan_result['plan']['work']['cuda_toolkit']['transactions'][0] }}"
"""

RETURN = r"""
installed:
  description: The packages that were added, upgraded or installed again.
  returned: success
  type: list
  elements: str
"""


from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.machine import Machine
from ..module_utils._packages.shapes import TransactionResult
from ..module_utils._tasks.exclusive import run_exclusively
from ..module_utils._tasks.prefetch import prefetching
from ..module_utils._tasks.transaction import apply_transaction


def main() -> None:
    module = AnsibleModule(argument_spec={"transaction": {"type": "dict", "required": True}})
    options = module.params["transaction"]

    def work() -> TransactionResult:
        with prefetching(options.get("meanwhile")) as when_fetched:
            return apply_transaction(Machine(), options, when_fetched)

    run_exclusively(module, work)


if __name__ == "__main__":
    main()
