#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: bundle_gather
short_description: Gather all that a host's plan needs into a bundle on the controller (private)
version_added: 0.3.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - The downloads are made on the host that the task runs on, in a throwaway overlay of its files.
  - The action reads the host's wishes and plan. It calls the module with these options, and takes none itself.
options:
  needs:
    description: What to download.
    type: dict
  system:
    description: The C(id), C(version) and C(arch) that the host must have.
    type: dict
  reader:
    description: The id of the user who fetches the files.
    type: int
"""

EXAMPLES = r"""
- name: Gather the bundle
  gpulab.cuda.bundle_gather:
"""

RETURN = r"""
manifest:
  description: The file on the controller that lists what was gathered.
  returned: success
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._tasks.bundle_gathering import gather
from ..module_utils._tasks.exclusive import run_exclusively


def main() -> None:
    module = AnsibleModule(
        argument_spec={"needs": {"type": "dict"}, "system": {"type": "dict"}, "reader": {"type": "int"}}
    )
    run_exclusively(module, lambda: gather(**module.params))


if __name__ == "__main__":
    main()
