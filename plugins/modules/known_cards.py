#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: known_cards
short_description: Note on a host which cards it has had (private)
version_added: 0.2.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - The note is no part of the stack, so writing it is not reported as a change.
options:
  known:
    description: The cards, and the names of those whose removal was accepted.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Note one card
  gpulab.cuda.known_cards:
    known: {format: 1, cards: [{address: "0000:01:00.0", pci_id: "10de:2204"}], removed: []}
"""

RETURN = r""" # """


from ansible.module_utils.basic import AnsibleModule

from ..module_utils._driver.known_cards import write_known_cards
from ..module_utils._host.errors import Result, run_module
from ..module_utils._host.machine import Machine


def main() -> None:
    module = AnsibleModule(argument_spec={"known": {"type": "dict", "required": True}})

    def note() -> Result:
        write_known_cards(Machine(), module.params["known"])
        return {"changed": False}

    run_module(module, note)


if __name__ == "__main__":
    main()
