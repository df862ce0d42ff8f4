#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: apt_transaction
short_description: Install packages if a simulation shows no surprise (private)
version_added: 0.1.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - Refuses a transaction that would remove a package, change an installed driver's version or add another driver.
    If apt fails, the packages that it added are removed again. M(ansible.builtin.apt) can do neither.
options:
  packages:
    description: Packages to install, without recommendations.
    type: list
    elements: str
    default: []
  reinstall:
    description: Packages that have lost files.
    type: list
    elements: str
    default: []
  mend:
    description: Whether to finish half-installed packages and fetch lost dependencies first.
    type: bool
    default: false
  components:
    description: Components to enable on the host's own Debian mirrors, through a drop-in.
    type: list
    elements: str
    default: []
  driver:
    description: The driver branch or version whose packages may be added. By default none may.
    type: str
  placeholder:
    description: The C(name) of an empty package to build and install first, and what it C(provides).
    type: dict
"""

EXAMPLES = r"""
- name: Install the toolkit and no driver
  gpulab.cuda.apt_transaction:
    packages: [nvidia-cuda-toolkit]
    components: [contrib, non-free]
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
from ..module_utils._tasks.exclusive import run_exclusively
from ..module_utils._tasks.transaction import apply_transaction


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **{
                name: {"type": "list", "elements": "str", "default": []}
                for name in ("packages", "reinstall", "components")
            },
            "mend": {"type": "bool", "default": False},
            "driver": {"type": "str"},
            "placeholder": {"type": "dict"},
        }
    )
    run_exclusively(module, lambda: apply_transaction(Machine(), module.params))


if __name__ == "__main__":
    main()
