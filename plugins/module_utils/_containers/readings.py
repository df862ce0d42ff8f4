"""Private: raw readings of the container engines, and of how they are set up for the cards."""

import grp
import json
import re
from typing import List, Optional

from .._host import paths as _paths
from .._host.machine import Machine
from .observed import ContainerReadings, Engine

PROGRAMS = {"docker": "dockerd", "containerd": "containerd", "podman": "podman"}
RESTART_MARK = "/run/gpulab/restart-{engine}"


def main_pid(machine: Machine, engine: str) -> Optional[str]:
    found = re.search(r"MainPID=([1-9]\d*)", machine.run(["systemctl", "show", "--property=MainPID", engine]).stdout)
    return found.group(1) if found else None


def running_containers(machine: Machine, engine: str) -> Optional[int]:
    """None where the engine does not say."""
    if engine == "docker":
        listed = machine.run(["docker", "ps", "--quiet"])
        return len(listed.stdout.split()) if listed.rc == 0 else None
    return len(machine.glob("/run/containerd/io.containerd.runtime.v*/*/*"))


def docker_settings(machine: Machine) -> object:
    """None for a file that Docker could not read either."""
    try:
        return json.loads((machine.read(_paths.DOCKER_SETTINGS) or "").lstrip("\ufeff").strip() or "{}")
    except ValueError:
        return None


def _is_configured(machine: Machine, engine: str) -> bool:
    if engine == "docker":
        settings = docker_settings(machine)
        return isinstance(settings, dict) and "nvidia" in (settings.get("runtimes") or {})
    files = ["/etc/containerd/config.toml", *machine.glob("/etc/containerd/conf.d/*.toml")]
    return engine == "podman" or any("runtimes.nvidia" in (machine.read(path) or "") for path in files)


def _engine(machine: Machine, engine: str) -> Engine:
    mark = machine.line(RESTART_MARK.format(engine=engine))
    is_due = bool(mark) and mark == main_pid(machine, engine)
    return {
        "configured": _is_configured(machine, engine),
        "restart_due": is_due,
        "running": running_containers(machine, engine) if is_due else None,
    }


def _members(group: str) -> List[str]:
    try:
        return grp.getgrnam(group).gr_mem
    except KeyError:
        return []


def read_containers(machine: Machine) -> ContainerReadings:
    files = machine.glob("/etc/cdi/nvidia.*") + machine.glob("/var/run/cdi/nvidia.*")
    specs = [machine.read(path) or "" for path in files]
    settings = docker_settings(machine)
    return {
        "engines": {engine: _engine(machine, engine) for engine, program in PROGRAMS.items() if machine.which(program)},
        "kubelet": bool(machine.which("kubelet")),
        "cdi_versions": sorted(
            {version for spec in specs for version in re.findall(r"libcuda\.so\.(\d{3}[.\d]+)", spec) or ["any"]}
        ),
        "cdi_in_etc": any(path.startswith("/etc/") for path in files),
        "files": files + machine.glob("/etc/containerd/conf.d/99-nvidia.toml"),
        "docker_group": _members("docker"),
        # Docker's default on the unified hierarchy.
        "systemd_cgroups": "cgroupdriver=systemd" in str(settings)
        or (machine.exists("/sys/fs/cgroup/cgroup.controllers") and "cgroupfs" not in str(settings)),
        "device_links": bool(machine.glob("/dev/char/195:*")),
    }
