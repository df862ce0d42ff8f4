---
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  module: win_gpu_facts
  short_description: Take the raw readings of a Windows host (private)
  version_added: 0.2.0
  author: gpulab.cuda developers (!UNKNOWN)
  description:
    - Private. M(gpulab.cuda.gpu_facts) runs it on Windows hosts, and turns its readings into facts.
  options:
    torch_path:
      description: The Python environment in which to look for torch. By default C(gpulab\torch) under Program Files.
      type: str
    timeout:
      description: Seconds to wait for each program.
      type: float
      default: 30
    idle_command:
      description: A PowerShell command. Unless it ends with status 0, the host counts as busy.
      type: str
EXAMPLES: |
  - name: Observe the host
    gpulab.cuda.gpu_facts:
RETURN:
  readings:
    description: What the host holds, before the controller has read it.
    returned: success
    type: dict
