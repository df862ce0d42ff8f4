#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: uniform_stacks
short_description: Agree on one stack for each uniform group (private)
version_added: 0.1.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release. It runs on the controller.
  - Also warns of variables that look like misspellings of the collection's own.
"""

EXAMPLES = r"""
- name: Agree on the stacks
  gpulab.cuda.uniform_stacks:
  run_once: true
"""

RETURN = r"""
stacks:
  description: What each uniform group has agreed on.
  returned: always
  type: dict
groups:
  description: The uniform group of each host that has one.
  returned: always
  type: dict
"""
