"""Plays the kernel's part at boot: lists the cards, and binds what a real boot would bind.

It judges by Debian's own files (modprobe rules, the initramfs, the driver's list of ids), never by the collection's.
"""

import os
import re
import subprocess
from pathlib import Path

DEVICES = Path("/sys/bus/pci/devices")
MODULES = Path("/sys/module")
PROC = Path("/proc/driver")


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def nouveau_is_blacklisted():
    initramfs = Path(f"/boot/initrd.img-{os.uname().release}")
    in_initramfs = not initramfs.exists() or "nouveau.conf" in output("lsinitramfs", initramfs)
    return in_initramfs and "blacklist nouveau" in output("modprobe", "--showconfig").splitlines()


def supported_ids(module):
    """From the manual that comes with the module's source, up to its list of cards left to older drivers."""
    package = module.replace("-current", "") + "-kernel-dkms"
    manual = output("zcat", "-f", *Path("/usr/share/doc", package).glob("README.[tm]*"))
    return re.findall(r"\s([0-9A-F]{4})\s", manual.split("Below are the legacy GPUs")[0])


def nvidia_module():
    """The version, licence and supported ids of the module that `modprobe nvidia` would load."""
    rule = output("modprobe", "--show-depends", "nvidia")
    for name in re.findall(r"modprobe -i (nvidia[\w-]*)", rule):
        if output("modinfo", "-F", "vermagic", name).startswith(os.uname().release + " "):
            return (
                output("modinfo", "-F", "version", name),
                output("modinfo", "-F", "license", name),
                supported_ids(name),
            )
    return None


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n")


def add_device(address, device_id, device_class):
    write(DEVICES / address / "vendor", "0x10de")
    write(DEVICES / address / "device", f"0x{device_id}")
    write(DEVICES / address / "class", device_class)


def bind(address, driver):
    (DEVICES / address / "driver").symlink_to(f"../../drivers/{driver}")
    (MODULES / driver).mkdir(exist_ok=True)


def load_nvidia(address, version, licence):
    bind(address, "nvidia")
    write(MODULES / "nvidia/version", version)
    kind = "x86_64 Kernel Module" if licence == "NVIDIA" else "Open Kernel Module for x86_64"
    write(PROC / "nvidia/version", f"NVRM version: NVIDIA UNIX {kind}  {version}  Thu Jan  1 00:00:00 UTC 2026")
    write(PROC / "nvidia/gpus" / address / "information", f"Model: \t\t Unknown\nBus Location: \t {address}")


def main():
    for folder in (DEVICES, MODULES, PROC):
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "lab", folder], check=True)
    module = nvidia_module()
    for slot, device_id in enumerate(Path("/etc/lab-cards").read_text().split(), start=1):
        address = f"0000:{slot:02x}:00.0"
        add_device(address, device_id, "0x030000")
        add_device(address[:-1] + "1", "1aef", "0x040300")
        if not nouveau_is_blacklisted():
            bind(address, "nouveau")
        elif module and device_id.upper() in module[2]:
            load_nvidia(address, module[0], module[1])


if __name__ == "__main__":
    main()
