"""Private: raw readings of the system: distribution, compilers, Pythons and Secure Boot."""

import os
import re
from typing import Dict, List, Optional

from ansible.module_utils import distro

from .exposures import python_exposure
from .machine import Machine, require_trusted
from .observed import Compiler, OperatingSystem, Python, SecureBoot, System

SECURE_BOOT = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
DKMS_KEYS = ("/var/lib/shim-signed/mok/MOK.der", "/var/lib/dkms/mok.pub")


def read_os(machine: Machine) -> OperatingSystem:
    path = next((path for path in ("/etc/os-release", "/usr/lib/os-release") if machine.exists(path)), "/dev/null")
    release = distro.LinuxDistribution(include_lsb=False, os_release_file=machine.root + path).os_release_info()
    return {
        "id": release.get("id") or None,
        "version": release.get("version_id") or None,
        "codename": release.get("version_codename") or None,
        "name": release.get("pretty_name") or None,
        "like": release.get("id_like") or None,
        "archive_codename": release.get("ubuntu_codename") or release.get("version_codename") or None,
    }


def _glibc() -> Optional[str]:
    try:
        return (os.confstr("CS_GNU_LIBC_VERSION") or "").partition(" ")[2] or None
    except (OSError, ValueError):
        return None


def _programs(machine: Machine, default: str, suffix: str) -> List[str]:
    """The default first, then the versioned ones, each file once."""
    found = [path for folder in ("/usr/bin/", "/usr/local/bin/") for path in machine.glob(folder + default + "*")]
    by_file: Dict[str, str] = {}
    for path in found:
        if re.fullmatch(f"{default}({suffix})?", os.path.basename(path)) and machine.exists(path):
            by_file.setdefault(machine.resolve(path), path)
    return list(by_file.values())


def _compilers(machine: Machine) -> List[Compiler]:
    paths = (path for path in _programs(machine, "gcc", r"-\d+") if not machine.exposure(path))
    answers = ((path, machine.run([path, "-dumpfullversion", "-dumpversion"])) for path in paths)
    return [
        {"name": "gcc", "version": answer.stdout.strip(), "path": path} for path, answer in answers if answer.rc == 0
    ]


def _pythons(machine: Machine) -> List[Python]:
    paths = (path for path in _programs(machine, "python3", r"\.\d+") if not python_exposure(machine, path))
    names = ((path, os.path.basename(machine.resolve(path))) for path in paths)
    found = ((path, re.search(r"3\.\d+", name)) for path, name in names)
    return [{"version": number.group(), "path": machine.resolve(path)} for path, number in found if number]


def _secure_boot(machine: Machine) -> SecureBoot:
    """mokutil's exit status is reversed between its versions, so only its text counts."""
    enabled = (machine.read(SECURE_BOOT) or "").endswith("\x01")
    if not enabled:
        return {"secure_boot": False}
    if "validation is disabled" in machine.run(["mokutil", "--sb-state"]).stdout:
        return {"secure_boot": False}
    answer = machine.run(["mokutil", "--test-key", next(filter(machine.exists, DKMS_KEYS), DKMS_KEYS[-1])]).tail()
    return {"secure_boot": True, "dkms_key_enrolled": "already enrolled" in answer or "already in db" in answer}


def read_system(machine: Machine, package_manager: Optional[str]) -> System:
    for folder in ("/usr/bin", "/usr/sbin"):
        require_trusted(machine.exposure(folder), f"Root runs no program in {folder}")
    uname = os.uname()
    return {
        "os": read_os(machine),
        "arch": uname.machine,
        "kernel": uname.release,
        "glibc": _glibc(),
        "package_manager": package_manager,
        "wsl": "microsoft" in uname.release.lower() or machine.exists("/dev/dxg"),
        "boot_id": machine.line("/proc/sys/kernel/random/boot_id"),
        "desktop": machine.exists("/etc/systemd/system/display-manager.service") or machine.exists("/usr/bin/Xorg"),
        "compilers": _compilers(machine),
        "pythons": _pythons(machine),
        **_secure_boot(machine),
    }
