#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: host_report
short_description: Judge one host's run and write its record (private)
version_added: 0.1.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release. It runs on the controller.
  - It reads what the roles' tasks have registered.
options:
  folder:
    description: The report folder.
    type: raw
  fail_on:
    description: The statuses that fail the run.
    type: raw
  interrupted:
    description: Whether to write the record that stands if the run ends now.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Record the host
  gpulab.cuda.host_report:
    fail_on: [failed]
"""

RETURN = r"""
status:
  description: The host's status.
  returned: success
  type: str
fails:
  description: Whether that status is one of O(fail_on).
  returned: success
  type: bool
"""
