#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: cache_server
short_description: Install Squid for the lab's download cache, and tell the other hosts of it (private)
version_added: 0.3.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - The role gpu_cache writes Squid's settings and starts its service between the two steps.
options:
  step:
    description:
      - V(prepare) installs Squid, makes its authority and its folder, and settles its size.
      - V(announce) waits until the cache serves, and writes the file that the other hosts read.
    type: str
    choices: [prepare, announce]
    default: prepare
    version_added: 0.4.0
  megabytes:
    description: The size that was settled, for V(announce).
    type: int
    version_added: 0.4.0
  settings:
    description: The checked variables of the role gpu_cache. The action gives them, and a task cannot.
    type: dict
"""

EXAMPLES = r"""
- name: Install Squid
  gpulab.cuda.cache_server:
"""

RETURN = r"""
url:
  description: Where the other hosts reach the cache.
  returned: success
  type: str
settings:
  description: The checked variables, without the proxy's login.
  returned: success
  type: dict
check_mode:
  description: Whether the task ran in check mode, which a play or a block may also ask for.
  returned: success
  type: bool
squid:
  description: Squid's program, its maker of certificates and its user.
  returned: by V(prepare), unless check mode finds no Squid
  type: dict
megabytes:
  description: The size that the disk has room for.
  returned: with RV(squid)
  type: int
needs_start:
  description: Whether the service must start anew even if its settings stay.
  returned: with RV(squid)
  type: bool
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.machine import Machine
from ..module_utils._tasks.cache_server import announce_cache, prepare_cache
from ..module_utils._tasks.exclusive import run_exclusively


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["prepare", "announce"], "default": "prepare"},
            "megabytes": {"type": "int"},
            "settings": {"type": "dict"},
        },
        required_if=[("step", "announce", ["megabytes"])],
        supports_check_mode=True,
    )
    settings, megabytes, check_mode = module.params["settings"], module.params["megabytes"], module.check_mode
    if module.params["step"] == "prepare":
        run_exclusively(module, lambda: {**prepare_cache(Machine(), settings, check_mode)})
    else:
        run_exclusively(module, lambda: {"changed": announce_cache(Machine(), settings, megabytes, check_mode)})


if __name__ == "__main__":
    main()
