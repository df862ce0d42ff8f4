#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: observe_host
short_description: Gather a host's wishes from its variables, and observe it (private)
version_added: 0.3.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - Sets the facts of M(gpulab.cuda.gpu_facts). A described host is not contacted.
options:
  again:
    description: Whether to keep the wishes of the last observation.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Observe the host
  gpulab.cuda.observe_host:
  register: __gpu_observed
"""

RETURN = r"""
request:
  description: The wishes, as arguments of M(gpulab.cuda.cuda_matrix).
  returned: success
  type: dict
uniform_group:
  description: The host's uniform group.
  returned: success
  type: str
"""
