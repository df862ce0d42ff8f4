# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
name: require_readable
short_description: Stop at an inventory file that Ansible would misread (private)
version_added: 0.2.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's playbooks; it may change in any release.
  - It is a filter so that it also runs when the misread inventory has no hosts, and so no task would.
positional: sources
options:
  _input:
    description: A host pattern.
    type: raw
    required: true
  sources:
    description: The inventory's files and folders.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Check the inventory's files
  ansible.builtin.debug:
    msg: "{{ 'all' | gpulab.cuda.require_readable(ansible_inventory_sources) }}"
"""

RETURN = r"""
_value:
  description: The input.
  type: raw
"""

from collections.abc import Callable, Sequence

from ansible import constants
from ansible.errors import AnsibleFilterError

from ..plugin_utils._ansible.inventory_files import misread_files


def require_readable(pattern: object, sources: Sequence[str]) -> object:
    if complaints := misread_files(tuple(map(str, sources)), tuple(constants.INVENTORY_IGNORE_EXTS)):
        raise AnsibleFilterError(" ".join(complaints))
    return pattern


class FilterModule:
    def filters(self) -> dict[str, Callable[[object, Sequence[str]], object]]:
        return {"require_readable": require_readable}
