#!/usr/bin/python
# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: archive_download
short_description: Download a file, resuming if it breaks off, or take it from the bundle (private)
version_added: 0.3.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles; it may change in any release.
  - The file gets its name only when it is whole and has its checksum.
options:
  url:
    description: Where the file is.
    type: str
    required: true
  path:
    description: Where it is to be on the host.
    type: path
    required: true
  checksum:
    description: Such as C(sha256:...).
    type: str
"""

EXAMPLES = r"""
- name: Download cuDNN
  gpulab.cuda.archive_download:
    url: file:///srv/cudnn-linux-x86_64-9.10.2.21_cuda12-archive.tar.xz
    path: /var/cache/gpulab/downloads/cudnn.tar.xz
"""

RETURN = r"""
path:
  description: The file.
  returned: success
  type: str
"""

import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._download.files import download
from ..module_utils._download.shapes import Downloaded
from ..module_utils._tasks.exclusive import run_exclusively


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "url": {"type": "str", "required": True},
            "path": {"type": "path", "required": True},
            "checksum": {"type": "str"},
        }
    )
    url, path, checksum = (module.params[name] for name in ("url", "path", "checksum"))

    def work() -> Downloaded:
        changed = not os.path.exists(path)
        os.replace(download([url], checksum, os.path.dirname(path)), path)
        return {"changed": changed, "path": path}

    run_exclusively(module, work)


if __name__ == "__main__":
    main()
