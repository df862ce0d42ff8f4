"""Private: whether the boot partitions have room for a new initramfs."""

import os
from typing import List

from .._host.errors import HostError
from .._host.machine import Machine, free_bytes
from .observed import BootSpace

# With NVIDIA's modules and firmware in it, an initramfs has been seen to grow by 132 MiB.
INITRAMFS_GROWTH = 150 << 20


def boot_space(machine: Machine) -> List[BootSpace]:
    """A new initramfs is written beside the old one. Some boot loaders keep a copy on the EFI partition."""
    found: List[BootSpace] = []
    for folder, pattern in (("/boot", "/init*"), ("/boot/efi", "/EFI/*/initrd*")):
        sizes = [
            os.path.getsize(machine.root + path) for path in machine.glob(folder + pattern) if machine.exists(path)
        ]
        if sizes:
            found.append(
                {
                    "path": folder,
                    "free": free_bytes(machine.root + folder),
                    "needed": max(sizes) + min(max(sizes), INITRAMFS_GROWTH),
                }
            )
    return found


def require_boot_space(machine: Machine) -> None:
    for space in boot_space(machine):
        if space["free"] < space["needed"]:
            raise HostError(
                f"{space['path']} has {space['free'] >> 20} MB free, and a new "
                f"initramfs needs {space['needed'] >> 20} MB. "
                "Nothing was changed. Remove old kernels with the package manager, and run again."
            )
