"""Private: the drop-ins that give every shell the default toolkit."""

from __future__ import annotations

import shlex

from ...module_utils import _paths
from .._solver.candidates import Toolkit
from .._solver.host import Host
from .toolkit import toolkit_root
from .work import NOTHING, Work, managed, outdated_files, step

PROFILE = """\
# Managed by gpulab.cuda. A shell that inherits another CUDA_HOME keeps it.
default_cuda_home={root}
export CUDA_HOME="${{CUDA_HOME:-$default_cuda_home}}"
unset default_cuda_home
case ":$PATH:" in
    *":$CUDA_HOME/bin:"*) ;;
    *) export PATH="$CUDA_HOME/bin:$PATH" ;;
esac
"""

FISH_PROFILE = """\
# Managed by gpulab.cuda.
set -q CUDA_HOME; or set -gx CUDA_HOME {root}
contains $CUDA_HOME/bin $PATH; or set -gx PATH $CUDA_HOME/bin $PATH
"""

NVCC_WRAPPER = """\
#!/bin/sh
# Managed by gpulab.cuda. The distribution's nvcc, told where this toolkit's cuDNN is.
# cuDNN stays off the loader's path, where torch would mix it into its own copy, so programs get an RPATH.
case "$*" in
    *cudnn*) set -- "$@" -L{root}/lib64 -Xlinker --disable-new-dtags -Xlinker -rpath={root}/lib64 ;;
esac
exec {nvcc} "$@" -I{root}/include
"""


def shell_work(toolkit: Toolkit, host: Host) -> Work:
    root = toolkit_root(toolkit)
    if not managed(host):
        is_default = toolkit.installed and toolkit.installed.details.get("default", True)
        return NOTHING if is_default else Work([step("toolkit", "configure", None, root)])
    profiles = {_paths.PROFILE: PROFILE, **({_paths.FISH_PROFILE: FISH_PROFILE} if managed(host)["fish"] else {})}
    files = outdated_files(host, {path: text.format(root=shlex.quote(root)) for path, text in profiles.items()})
    links = {}
    if root == _paths.DISTRO_TOOLKIT:
        links = {path: _paths.DISTRO_TOOLKIT_LINKS[path] for path in managed(host)["absent_links"]}
        wrapper = NVCC_WRAPPER.format(root=root, nvcc=_paths.DISTRO_NVCC)
        files += outdated_files(host, {_paths.NVCC_WRAPPER: wrapper}, "0755")
    startup_files = [path for path, hooked in managed(host)["shell_hooks"].items() if not hooked]
    if not (files or links or startup_files):
        return NOTHING
    return Work(
        [step("toolkit", "configure", None, root)],
        {"files": files, "links": links, "startup_files": startup_files, "hook": _paths.SHELL_HOOK},
    )
