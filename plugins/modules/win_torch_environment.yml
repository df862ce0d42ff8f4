---
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  module: win_torch_environment
  short_description: Build or mend a torch environment on Windows (private)
  version_added: 0.2.0
  author: gpulab.cuda developers (!UNKNOWN)
  description:
    - Private to the role torch. The old environment comes back if the new one does not import with the planned CUDA.
  options:
    environment:
      description: The plan's description of the environment, with its commands.
      type: dict
      required: true
    logins:
      description: Those of its URLs that need a login, each with it, and with spaces between them.
      type: str
      default: ""
    proxy:
      description: The site's proxy, where it needs a login.
      type: str
EXAMPLES: |
  - name: Install torch
    ansible.builtin.include_role:
      name: gpulab.cuda.torch
RETURN: {}
