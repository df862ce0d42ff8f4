#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: cache_server
short_description: Install Squid and run the lab's download cache with it (private)
version_added: 0.3.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - The action reads the variables of the role gpu_cache. It calls the module with these options, and takes none itself.
options:
  settings:
    description: The checked variables.
    type: dict
  proxy_login:
    description: The user and password for the site's own proxy.
    type: str
"""

EXAMPLES = r"""
- name: Set the cache up
  gpulab.cuda.cache_server:
"""

RETURN = r"""
url:
  description: Where the other hosts reach the cache.
  returned: success
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.machine import Machine
from ..module_utils._tasks.cache_server import set_up_cache
from ..module_utils._tasks.exclusive import run_exclusively


def main() -> None:
    secret = {"type": "str", "no_log": True}
    module = AnsibleModule(
        argument_spec={"settings": {"type": "dict"}, "proxy_login": secret}, supports_check_mode=True
    )
    settings = {**module.params["settings"], "proxy_login": module.params["proxy_login"]}
    run_exclusively(module, lambda: set_up_cache(Machine(), settings, module.check_mode))


if __name__ == "__main__":
    main()
