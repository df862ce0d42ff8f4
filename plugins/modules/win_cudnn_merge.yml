---
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  module: win_cudnn_merge
  short_description: Put a cuDNN archive into a Windows toolkit, or take it out (private)
  version_added: 0.2.0
  author: gpulab.cuda developers (!UNKNOWN)
  description:
    - Private. M(gpulab.cuda.cudnn_merge) runs it on Windows hosts, with the same options.
  options:
    src:
      description: A C(.zip) or wheel on the host. Required for O(state=present).
      type: path
    dest:
      description: The toolkit's root.
      type: path
      required: true
    checksum:
      description: What O(src) must hash to.
      type: str
    version:
      description: The version that O(src) must hold, or its leading part.
      type: str
    zlib:
      description: A C(.zip) on the host with C(zlibwapi.dll), which cuDNN 8.3 to 9.1 need unless the toolkit has it.
      type: path
    state:
      description: V(absent) removes only what this module placed.
      type: str
      choices: [present, absent]
      default: present
EXAMPLES: |
  - name: Add cuDNN to a toolkit
    gpulab.cuda.cudnn_merge:
      src: D:\cudnn-11.0-windows-x64-v8.0.5.39.zip
      dest: C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v11.0
RETURN:
  version:
    description: The version in the archive's headers; null for O(state=absent).
    returned: success
    type: str
