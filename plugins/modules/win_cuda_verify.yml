---
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  module: win_cuda_verify
  short_description: Run the checks on a Windows host (private)
  version_added: 0.2.0
  author: gpulab.cuda developers (!UNKNOWN)
  description:
    - Private. M(gpulab.cuda.cuda_verify) draws up the checks, and runs it on Windows hosts.
  options:
    checks:
      description: The checks, in order.
      type: list
      elements: dict
      required: true
    programs:
      description: The text of each file that they need, by name.
      type: dict
      required: true
    fingerprint:
      description: What the results are kept under.
      type: str
    timeout:
      description: Seconds allowed for each program.
      type: float
      default: 600
EXAMPLES: |
  - name: Prove the stack
    gpulab.cuda.cuda_verify:
RETURN:
  checks:
    description: The result of each check.
    returned: success
    type: list
