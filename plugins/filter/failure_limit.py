# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
name: failure_limit
short_description: Read gpu_max_failures as people type it (private)
version_added: 0.2.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's playbooks; it may change in any release.
options:
  _input:
    description: The variable's value. Empty means its default.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Read it
  ansible.builtin.debug:
    msg: "{{ '2' | gpulab.cuda.failure_limit }}"
"""

RETURN = r"""
_value:
  description: The clean value.
  type: raw
"""

from collections.abc import Callable

from ..plugin_utils._parts.common.stack_options import read_failure_limit


class FilterModule:
    def filters(self) -> dict[str, Callable[[object], int]]:
        return {"failure_limit": read_failure_limit}
