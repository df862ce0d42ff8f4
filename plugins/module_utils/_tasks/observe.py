"""Private: everything that gpu_facts reads on a host, in one pass."""

from typing import Any, Dict, Mapping

from .._containers.readings import read_containers
from .._driver.cards import read_gpus
from .._driver.kernels import read_kernels
from .._environments.readings import read_torch
from .._host.busy import read_busy
from .._host.machine import Machine
from .._host.system import read_own_files, read_system
from .._packages.apt_sources import enabled_components
from .._packages.dpkg import read_dpkg_packages
from .._packages.rpm_database import read_rpm_packages
from .._toolkit.readings import read_libraries
from .faults import read_faults


def take_readings(machine: Machine, options: Mapping[str, Any]) -> Dict[str, Any]:
    system = read_system(machine)
    uses_rpm = system["package_manager"] in ("dnf", "zypper")
    readings = {
        "system": system,
        **read_gpus(machine, options["timeout"]),
        **read_kernels(machine, system["kernel"]),
        **(read_rpm_packages(machine) if uses_rpm else read_dpkg_packages(machine, system["kernel"])),
        **read_libraries(machine),
        **read_own_files(machine),
        "components": enabled_components(machine, system["os"]["archive_codename"]),
        "containers": read_containers(machine),
        "torch": read_torch(machine, options["torch_path"]),
        "busy": read_busy(machine, options["idle_command"]),
    }
    return {**readings, **read_faults(machine, readings), "stamp": machine.stamp}
