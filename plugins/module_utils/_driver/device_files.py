"""Private: what the cards' device files tell about a check: which groups may open them, and which jobs hold them."""

import grp
import os
import pwd
import re
import stat
from typing import Dict, List, Optional

from .._host.busy import read_busy
from .._host.machine import Machine
from .._host.process import run_program

DEVICE_FILES = ("/dev/nvidiactl", "/dev/nvidia[0-9]*", "/dev/nvidia-uvm", "/dev/dxg")
ON_A_JETSON = ("/dev/nvmap", "/dev/nvhost-ctrl", "/dev/nvhost-ctrl-gpu", "/dev/nvgpu/*/ctrl", "/dev/dri/renderD*")
GROUP_ACCESS = stat.S_IRGRP | stat.S_IWGRP
OTHERS_ACCESS = stat.S_IROTH | stat.S_IWOTH
MOST_JOBS_NAMED = 4


def device_groups(machine: Machine) -> Dict[int, str]:
    """Each group that a user of the cards must be in, with one of its files. Root's group is never one."""
    patterns = DEVICE_FILES + ON_A_JETSON if machine.exists(ON_A_JETSON[0]) else DEVICE_FILES
    groups: Dict[int, str] = {}
    for path in filter(machine.exists, (path for pattern in patterns for path in machine.glob(pattern))):
        status = os.stat(machine.root + path)
        is_for_the_group = status.st_mode & GROUP_ACCESS == GROUP_ACCESS
        if status.st_gid and is_for_the_group and status.st_mode & OTHERS_ACCESS != OTHERS_ACCESS:
            groups.setdefault(status.st_gid, path)
    return groups


def _group_name(gid: int) -> str:
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return str(gid)


def tell_lacking_groups(machine: Machine, user: pwd.struct_passwd) -> List[str]:
    """An ACL may let a user in without the group, as it does for whoever sits at a desktop."""
    own = os.getgrouplist(user.pw_name, user.pw_gid)
    return [
        f"{user.pw_name} is not in the group {_group_name(gid)}, which {path} belongs to"
        for gid, path in device_groups(machine).items()
        if gid not in own and run_program(["test", "-w", machine.root + path], user=user).rc != 0
    ]


def tell_jobs(machine: Machine, address: Optional[str]) -> str:
    """Those that have the card open, or any card where its device file is unknown. Empty where there are none."""
    information = machine.line(f"/proc/driver/nvidia/gpus/{address}/information")
    minor = re.search(r"^Device Minor:\s*(\d+)", information, re.M)
    jobs = [use for use in read_busy(machine, None) if use["kind"] == "gpu_job"]
    if minor:
        file = f"/dev/nvidia{minor.group(1)}"
        jobs = [job for job in jobs if file in map(machine.link, machine.glob(f"/proc/{job['pid']}/fd/*"))]
    return ", ".join(f"{job['user']}'s {job['process']} (pid {job['pid']})" for job in jobs[:MOST_JOBS_NAMED])
