---
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  module: win_signed_file
  short_description: Refuse an installer that its vendor did not sign (private)
  version_added: 0.2.0
  author: gpulab.cuda developers (!UNKNOWN)
  description:
    - Private to the roles. Unlike C(win_package), it also checks who signed. A file that fails is deleted.
  options:
    path:
      description: The downloaded file.
      type: path
      required: true
    signers:
      description: The names of which the certificate must bear one.
      type: list
      elements: str
      required: true
EXAMPLES: |
  - name: Check the installer
    gpulab.cuda.win_signed_file:
      path: D:\cuda_11.0.3_451.82_win10.exe
      signers: [NVIDIA Corporation]
RETURN:
  signer:
    description: The certificate's name.
    returned: success
    type: str
