# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
name: batches
short_description: Read gpu_serial as people type it (private)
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
    msg: "{{ '1, 25%' | gpulab.cuda.batches }}"
"""

RETURN = r"""
_value:
  description: The clean value.
  type: raw
"""

from collections.abc import Callable

from ..plugin_utils._parts.common.stack_options import read_batches


class FilterModule:
    def filters(self) -> dict[str, Callable[[object], object]]:
        return {"batches": read_batches}
