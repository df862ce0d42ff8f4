#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: site_logins
short_description: Keep the logins of the site's URLs where only root reads them (private)
version_added: 0.4.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - Also moves a login that everyone can read in the collection's package sources into the package manager's own store.
options:
  logins:
    description: As JSON, for the modules that download later in this run.
    type: str
"""

EXAMPLES = r"""
- name: Hide the logins in the package sources
  gpulab.cuda.site_logins:
"""

RETURN = r"""#"""


from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host import paths as _paths
from ..module_utils._host.errors import Result
from ..module_utils._host.machine import Machine
from ..module_utils._host.private_files import write_file
from ..module_utils._packages.repository_files import hide_logins
from ..module_utils._tasks.exclusive import run_exclusively


def main() -> None:
    module = AnsibleModule(argument_spec={"logins": {"type": "str", "no_log": True}})

    def work() -> Result:
        if module.params["logins"]:
            write_file(Machine(), _paths.LOGINS, module.params["logins"], private=True)
        return {"changed": hide_logins(Machine())}

    run_exclusively(module, work)


if __name__ == "__main__":
    main()
