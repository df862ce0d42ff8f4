"""Plays the kernel's part: lists the cards, binds what a real boot would bind, and loads and unloads.

It judges by Debian's own files (modprobe rules, the initramfs, the driver's list of ids), never by the collection's.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

DEVICES = Path("/sys/bus/pci/devices")
MODULES = Path("/sys/module")
PROC = Path("/proc/driver")
CARDS = Path("/etc/lab-cards").read_text().split()
TRAITS = Path("/etc/lab-traits").read_text().split() if Path("/etc/lab-traits").exists() else []
SECURE_BOOT = Path("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c")


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def nouveau_is_blacklisted():
    if TRAITS:
        return any(
            "blacklist nouveau" in path.read_text() for path in Path("/boot").glob(f"init*{os.uname().release}*")
        )
    initramfs = Path(f"/boot/initrd.img-{os.uname().release}")
    in_initramfs = not initramfs.exists() or "nouveau.conf" in output("lsinitramfs", initramfs)
    return in_initramfs and "blacklist nouveau" in output("modprobe", "--showconfig").splitlines()


def supported_ids(module):
    """From the manual that comes with the module's source, up to its list of cards left to older drivers."""
    if TRAITS:
        is_rejected = "secureboot" in TRAITS and not output("modinfo", "-F", "signer", module)
        is_broken = subprocess.run(["lab-fault", "load", module, output("modinfo", "-F", "version", module)]).returncode
        return [] if is_rejected or is_broken else output("modinfo", "-F", "lab_cards", module).split(",")
    package = module.replace("-current", "") + "-kernel-dkms"
    manual = output("zcat", "-f", *Path("/usr/share/doc", package).glob("README.[tm]*"))
    return re.findall(r"\s([0-9A-F]{4})\s", manual.split("Below are the legacy GPUs")[0])


def nvidia_module():
    """The version, licence and supported ids of the module that `modprobe nvidia` would load."""
    rule = output("modprobe", "--show-depends", "nvidia")
    for name in re.findall(r"modprobe -i (nvidia[\w-]*)", rule) or ["nvidia"]:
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


def addresses():
    return {f"0000:{slot:02x}:00.0": device_id for slot, device_id in enumerate(CARDS, start=1)}


def load():
    if (MODULES / "nvidia").exists():
        return True
    module = nvidia_module()
    for address, device_id in addresses().items():
        if module and device_id.upper() in module[2] and not (DEVICES / address / "driver").is_symlink():
            load_nvidia(address, module[0], module[1])
    if TRAITS and (MODULES / "nvidia").exists():
        write(
            MODULES / "nvidia/options", "\n".join(re.findall("options nvidia .*", output("modprobe", "--showconfig")))
        )
        write(Path("/dev/nvidia0"), "")
    return (MODULES / "nvidia").exists()


def unload():
    if output("sh", "-c", "find /proc/[0-9]*/fd -lname /dev/nvidia0"):
        sys.exit("rmmod: ERROR: Module nvidia is in use")
    subprocess.run(
        ["rm", "-rf", MODULES / "nvidia", PROC / "nvidia", *(DEVICES / one / "driver" for one in addresses())],
        check=True,
    )


def boot():
    for folder in (DEVICES, MODULES, PROC, *[Path("/sys/firmware")] * ("secureboot" in TRAITS)):
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "lab", folder], check=True)
    if "secureboot" in TRAITS:
        SECURE_BOOT.parent.mkdir(parents=True)
        SECURE_BOOT.write_bytes(b"\x06\x00\x00\x00\x01")
    if "nvswitch" in TRAITS:
        add_device("0000:80:00.0", "22a3", "0x068000")
    for address, device_id in addresses().items() if "wsl" not in TRAITS else ():
        add_device(address, device_id, "0x030000")
        add_device(address[:-1] + "1", "1aef", "0x040300")
        if not nouveau_is_blacklisted():
            bind(address, "nouveau")
    if "wsl" not in TRAITS:
        load()


if __name__ == "__main__":
    if sys.argv[1:] == ["rmmod", "nvidia"]:
        unload()
    elif sys.argv[1:2] == ["modprobe"] and not load():
        sys.exit("modprobe: ERROR: could not insert 'nvidia': No such device")
    elif not sys.argv[1:]:
        boot()
