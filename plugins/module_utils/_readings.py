"""Private: everything that gpu_facts reads on a host, in one pass."""

from typing import Any, Dict, Mapping

from ._apt_sources import enabled_components
from ._dpkg import read_dpkg_packages
from ._machine import Machine
from ._read_busy import read_busy
from ._read_containers import read_containers
from ._read_faults import read_faults
from ._read_gpus import read_gpus
from ._read_kernel import read_kernels
from ._read_libraries import read_libraries
from ._read_rpm import read_rpm_packages
from ._read_system import read_own_files, read_system
from ._read_torch import read_torch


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
