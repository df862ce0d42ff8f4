#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: download_route
short_description: Prepare a host's downloads through a proxy, through the lab's cache, or from a bundle (private)
version_added: 0.3.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - A bundle is checked on the controller, copied, checked again, and rehearsed before anything changes.
  - The action reads the host's wishes and plan. It calls the module with these options, and takes none itself.
options:
  step:
    description: What to do on the host.
    type: str
    choices: [join_cache, expect, receive]
  given:
    description: What that step needs.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Prepare the downloads
  gpulab.cuda.download_route:
"""

RETURN = r"""
environment:
  description: For the tasks that download.
  returned: success
  type: dict
"""

from typing import Callable, Dict, Optional

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._download.cache_client import CacheServer, join_cache
from ..module_utils._host.errors import Result
from ..module_utils._host.machine import Machine
from ..module_utils._tasks.bundle_files import BundleFile, expect_files, receive_files
from ..module_utils._tasks.bundle_rehearsal import rehearse
from ..module_utils._tasks.exclusive import run_exclusively
from ..module_utils._tasks.shapes import Downloads


def _receive(files: Dict[str, BundleFile], incoming: str, needs: Downloads) -> Result:
    receive_files(files, incoming)
    rehearse(needs)
    return {"changed": False}


class Joined(Result):
    trouble: Optional[str]


def _join_cache(server: CacheServer) -> Joined:
    return {"changed": False, "trouble": join_cache(Machine(), server)}


STEPS: Dict[str, Callable[..., Result]] = {"join_cache": _join_cache, "expect": expect_files, "receive": _receive}


def main() -> None:
    module = AnsibleModule(
        argument_spec={"step": {"type": "str", "choices": list(STEPS)}, "given": {"type": "dict", "default": {}}}
    )
    run_exclusively(module, lambda: STEPS[module.params["step"]](**module.params["given"]))


if __name__ == "__main__":
    main()
