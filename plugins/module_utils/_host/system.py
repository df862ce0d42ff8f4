"""Private: raw readings of the system: distribution, compilers, Pythons, Secure Boot and the collection's own files."""

import hashlib
import os
import re
import stat
from typing import Any, Dict, List, Optional

from ansible.module_utils import distro

from .._packages.repository_files import exposed_logins
from . import paths as _paths
from .claim import read_claim
from .exposures import python_exposure
from .machine import Machine, require_trusted
from .state import state_readings

SECURE_BOOT = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
DKMS_KEYS = ("/var/lib/shim-signed/mok/MOK.der", "/var/lib/dkms/mok.pub")
MANAGERS = {"apt": "debian|ubuntu", "zypper": "suse|sles", "dnf": "rhel|fedora|centos|amzn"}


def read_os(machine: Machine) -> Dict[str, Optional[str]]:
    path = next((path for path in ("/etc/os-release", "/usr/lib/os-release") if machine.exists(path)), "/dev/null")
    release = distro.LinuxDistribution(include_lsb=False, os_release_file=machine.root + path).os_release_info()
    fields = {
        "id": "id",
        "version": "version_id",
        "codename": "version_codename",
        "name": "pretty_name",
        "like": "id_like",
    }
    found = {ours: release.get(theirs) or None for ours, theirs in fields.items()}
    return {**found, "archive_codename": release.get("ubuntu_codename") or found["codename"]}


def package_manager(machine: Machine) -> Optional[str]:
    system = read_os(machine)
    names = f"{system['id']} {system['like']}"
    return next((manager for manager, pattern in MANAGERS.items() if re.search(pattern, names)), None)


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


def _compilers(machine: Machine) -> List[Dict[str, str]]:
    paths = (path for path in _programs(machine, "gcc", r"-\d+") if not machine.exposure(path))
    answers = ((path, machine.run([path, "-dumpfullversion", "-dumpversion"])) for path in paths)
    return [
        {"name": "gcc", "version": answer.stdout.strip(), "path": path} for path, answer in answers if answer.rc == 0
    ]


def _pythons(machine: Machine) -> List[Dict[str, str]]:
    paths = (path for path in _programs(machine, "python3", r"\.\d+") if not python_exposure(machine, path))
    names = ((path, os.path.basename(machine.resolve(path))) for path in paths)
    found = ((path, re.search(r"3\.\d+", name)) for path, name in names)
    return [{"version": number.group(), "path": machine.resolve(path)} for path, number in found if number]


def _secure_boot(machine: Machine) -> Dict[str, bool]:
    """mokutil's exit status is reversed between its versions, so only its text counts."""
    enabled = (machine.read(SECURE_BOOT) or "").endswith("\x01")
    if not enabled:
        return {"secure_boot": False}
    if "validation is disabled" in machine.run(["mokutil", "--sb-state"]).stdout:
        return {"secure_boot": False}
    answer = machine.run(["mokutil", "--test-key", next(filter(machine.exists, DKMS_KEYS), DKMS_KEYS[-1])]).tail()
    return {"secure_boot": True, "dkms_key_enrolled": "already enrolled" in answer or "already in db" in answer}


def _managed_file(machine: Machine, path: str) -> Optional[Dict[str, Any]]:
    status, text = machine.watch(path), machine.read(path)
    if status is None or text is None:
        return None
    return {
        "sha256": hashlib.sha256(text.encode()).hexdigest(),
        "mode": f"{stat.S_IMODE(status.st_mode):04o}",
        "ours": _paths.NOTICE.strip() in text,
    }


def read_system(machine: Machine) -> Dict[str, Any]:
    for folder in ("/usr/bin", "/usr/sbin"):
        require_trusted(machine.exposure(folder), f"Root runs no program in {folder}")
    uname = os.uname()
    return {
        "os": read_os(machine),
        "arch": uname.machine,
        "kernel": uname.release,
        "glibc": _glibc(),
        "package_manager": package_manager(machine),
        "wsl": "microsoft" in uname.release.lower() or machine.exists("/dev/dxg"),
        "boot_id": machine.line("/proc/sys/kernel/random/boot_id"),
        "desktop": machine.exists("/etc/systemd/system/display-manager.service") or machine.exists("/usr/bin/Xorg"),
        "compilers": _compilers(machine),
        "pythons": _pythons(machine),
        **_secure_boot(machine),
    }


def _service(machine: Machine, name: str) -> Optional[Dict[str, Any]]:
    """is-enabled looks at the links, where `systemctl show` would give what systemd last read."""
    enabled = machine.run(["systemctl", "is-enabled", name + ".service"]).stdout.strip()
    if enabled in ("", "not-found"):
        return None
    return {"enabled": enabled, "active": machine.run(["systemctl", "is-active", "--quiet", name]).rc == 0}


def read_own_files(machine: Machine) -> Dict[str, Any]:
    folders = list(dict.fromkeys(machine.resolve(folder) for folder in _paths.MODULE_FOLDERS if machine.exists(folder)))
    folders = [folder for folder in folders if not machine.exposure(folder + "/cuda")]
    by_series = [_paths.ACTIVATE.format(series="*"), *(f"{folder}/cuda/*" for folder in folders)]
    paths = [*_paths.MANAGED_FILES, *(path for pattern in by_series for path in machine.glob(pattern))]
    startup_files = ((path, machine.read(path)) for path in _paths.SHELL_STARTUP_FILES)
    return {
        "files": {path: _managed_file(machine, path) for path in paths},
        "module_folders": folders,
        "repository_files": [path for pattern in _paths.REPOSITORY_FILES for path in machine.glob(pattern)],
        "exposed_logins": exposed_logins(machine),
        "vendor_keyrings": list(filter(machine.exists, _paths.VENDOR_KEYRINGS)),
        "installer_keyrings": machine.glob("/usr/share/keyrings/cuda-????????-keyring.gpg")
        + machine.glob("/usr/share/keyrings/nvidia-driver-local-????????-keyring.gpg"),
        "claim": read_claim(machine),
        "shell_hooks": {
            path: _paths.SHELL_HOOK in text.splitlines() for path, text in startup_files if text is not None
        },
        "absent_links": [path for path in _paths.DISTRO_TOOLKIT_LINKS if not machine.watch(path)],
        "fish": machine.exists(os.path.dirname(_paths.FISH_PROFILE)),
        "services": {name: _service(machine, name) for name in ("nvidia-persistenced", "nvidia-fabricmanager")},
        **state_readings(machine),
        "proof": machine.json(_paths.PROOF),
    }
