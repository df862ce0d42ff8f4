#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: prove_host
short_description: Prove a host against its plan (private)
version_added: 0.3.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - It is M(gpulab.cuda.cuda_verify) on the result of M(gpulab.cuda.plan_host).
"""

EXAMPLES = r"""
- name: Prove the host
  gpulab.cuda.prove_host:
  vars:
    gpu_verify_level: none
"""

RETURN = r"""
checks:
  description: The checks, where the host has a stack to prove.
  returned: success
  type: list
"""
