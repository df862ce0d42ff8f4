---
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  module: win_torch_removal
  short_description: Remove a torch environment on Windows (private)
  version_added: 0.4.0
  author: gpulab.cuda developers (!UNKNOWN)
  description:
    - Private to the role cuda_purge. Files that the collection did not install are kept in a folder beside the path.
  options:
    path:
      description: The environment.
      type: str
      required: true
EXAMPLES: |
  - name: Purge the stack
    ansible.builtin.include_role:
      name: gpulab.cuda.cuda_purge
RETURN: {}
