#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: fleet_report
short_description: Print the table, rebuild the fleet files and set the artifact (private)
version_added: 0.1.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release. It runs on the controller.
options:
  folder:
    description: The report folder.
    type: raw
  prometheus:
    description: Whether to write C(fleet.prom) too.
    type: raw
  lock_file:
    description: The lock file.
    type: raw
  lock_update:
    description: Whether to write this run's plans into O(lock_file).
    type: raw
"""

EXAMPLES = r"""
- name: Report the fleet
  gpulab.cuda.fleet_report:
  run_once: true
"""

RETURN = r"""
folder:
  description: The absolute path of the report folder.
  returned: success
  type: str
"""
