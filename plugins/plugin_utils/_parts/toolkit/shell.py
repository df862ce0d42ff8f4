"""Private: the drop-ins that give every shell the default toolkit, and let a user choose another."""

from __future__ import annotations

import posixpath
import shlex

from ....module_utils._containers.shapes import ManagedFile
from ....module_utils._host import paths as _paths
from ..._model.plan import RoleWork
from ..common.exposures import why_unmanaged
from ..common.host import Host
from ..common.lifecycle import Planning
from ..common.work import NOTHING, Work, managed, outdated_files, step
from .candidates import Toolkit
from .steps import planned_toolkits, toolkit_root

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

# For a toolkit that another account can write.
NOT_FOR_ROOT = {
    _paths.PROFILE: 'if [ "$(/usr/bin/id -u)" != 0 ]; then\n{}fi\n',
    _paths.FISH_PROFILE: "if test (/usr/bin/id -u) != 0\n{}end\n",
}

ACTIVATE = """\
# Managed by gpulab.cuda. Source it to use CUDA {series} in this shell.
export CUDA_HOME={root}
export PATH="$CUDA_HOME/bin:$(printf %s "$PATH" | tr : '\\n' | grep -vx "$CUDA_HOME/bin" | paste -sd :)"
"""

# In Tcl, which both Environment Modules and Lmod read.
MODULEFILE = """\
#%Module1.0
# Managed by gpulab.cuda.
module-whatis {{CUDA toolkit {series}}}
conflict cuda
setenv CUDA_HOME {{{root}}}
remove-path PATH {{{root}/bin}}
prepend-path PATH {{{root}/bin}}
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


class ShellWork(RoleWork):
    folders: list[str]
    files: list[ManagedFile]
    links: dict[str, str]
    startup_files: list[str]
    hook: str


def _choosers(toolkit: Toolkit, host: Host) -> dict[str, str]:
    """A module of that name that someone else wrote stays."""
    root, series = toolkit_root(toolkit), toolkit.cuda.text
    modules = (f"{folder}/cuda/{series}" for folder in managed(host)["module_folders"])
    return {
        _paths.ACTIVATE.format(series=series): ACTIVATE.format(root=shlex.quote(root), series=series),
        **{
            path: MODULEFILE.format(root=root, series=series)
            for path in modules
            if (managed(host)["files"].get(path) or {"ours": True})["ours"]
        },
    }


def _profiles(root: str, host: Host) -> dict[str, str]:
    """Nobody is newly given a toolkit that another account can write. Users who have a drop-in keep it."""
    templates = {_paths.PROFILE: PROFILE, **({_paths.FISH_PROFILE: FISH_PROFILE} if managed(host)["fish"] else {})}
    profiles = {path: text.format(root=shlex.quote(root)) for path, text in templates.items()}
    if not why_unmanaged(host.facts, root):
        return profiles
    return {path: NOT_FOR_ROOT[path].format(text) for path, text in profiles.items() if managed(host)["files"][path]}


def shell_work(planning: Planning) -> Work[ShellWork]:
    host, toolkits = planning.host, planned_toolkits(planning)
    if not toolkits or "env" not in planning.settings.selected:
        return NOTHING
    toolkit, root = toolkits[0], toolkit_root(toolkits[0])
    if not managed(host):
        is_default = toolkit.installed and toolkit.installed.details.get("default", True)
        return NOTHING if is_default else Work([step("toolkit", "configure", None, root)])
    profiles = _profiles(root, host)
    files = outdated_files(host, profiles)
    others = [Toolkit(None, one.version, None, installed=one) for one in host.toolkits]
    by_series = {one.cuda: one for one in [*others, *toolkits] if not why_unmanaged(host.facts, toolkit_root(one))}
    files += outdated_files(
        host, {path: text for one in by_series.values() for path, text in _choosers(one, host).items()}
    )
    links = {}
    if _paths.DISTRO_TOOLKIT in map(toolkit_root, by_series.values()):
        links = {path: _paths.DISTRO_TOOLKIT_LINKS[path] for path in managed(host)["absent_links"]}
        wrapper = NVCC_WRAPPER.format(root=_paths.DISTRO_TOOLKIT, nvcc=_paths.DISTRO_NVCC)
        files += outdated_files(host, {_paths.NVCC_WRAPPER: wrapper}, "0755")
    startup_files = [path for path, hooked in managed(host)["shell_hooks"].items() if profiles and not hooked]
    if not (files or links or startup_files):
        return NOTHING
    return Work(
        [step("toolkit", "configure", None, root)],
        {
            "folders": sorted(
                {posixpath.dirname(file["path"]) for file in files if file["path"] not in _paths.MANAGED_FILES}
            ),
            "files": files,
            "links": links,
            "startup_files": startup_files,
            "hook": _paths.SHELL_HOOK,
        },
    )
