#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: judge_role
short_description: End a role that runs alone (private)
version_added: 0.4.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - It fails a host whose change failed, was undone or is not finished, and warns of one that is deferred.
"""

EXAMPLES = r"""
- name: End the role
  gpulab.cuda.judge_role:
"""

RETURN = r""""""
