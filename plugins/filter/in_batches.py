# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
name: in_batches
short_description: Split hosts as the play keyword serial would (private)
version_added: 0.4.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
positional: serial
options:
  _input:
    description: The hosts' names.
    type: list
    elements: str
    required: true
  serial:
    description: The value of gpu_serial. Empty means its default.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Show the batches
  ansible.builtin.debug:
    msg: "{{ ansible_play_batch | gpulab.cuda.in_batches('1, 50%') }}"
"""

RETURN = r"""
_value:
  description: The names of each batch.
  type: list
  elements: list
"""

from collections.abc import Callable, Sequence

from ansible.utils.helpers import pct_to_int

from ..plugin_utils._parts.common.stack_options import read_batches


def in_batches(hosts: Sequence[str], serial: object) -> list[list[str]]:
    sizes = [pct_to_int(size, len(hosts)) for size in read_batches(serial)]
    left = list(hosts)
    batches: list[list[str]] = []
    while left:
        size = sizes[min(len(batches), len(sizes) - 1)]
        batches.append(left[:size])
        left = left[size:]
    return batches


class FilterModule:
    def filters(self) -> dict[str, Callable[[Sequence[str], object], list[list[str]]]]:
        return {"in_batches": in_batches}
