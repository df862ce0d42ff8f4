"""Private: a vendor's installer: how it is downloaded, who signs it, and what its exit codes mean."""

from __future__ import annotations

import posixpath
import re
import subprocess
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypedDict

from .host import Host
from .settings import Settings
from .sources import checksum_for
from .windows_host import RegistryNote, note, own_folder
from .windows_options import proxy_for, read_downloads

MICROSOFT = "https://aka.ms/vs"
COMMON_FAILURES = {
    0x80070005: "Access was denied. Connect as an administrator.",
    0x80070070: "The disk is full. Free some space on the system drive.",
    1602: "It was cancelled. Run again.",
    1603: "It met a fatal error. Reboot the host, and run again.",
    1618: "Another installation is running, perhaps Windows Update. Run again when it has ended.",
}


class Download(TypedDict):
    name: str
    url: str
    proxy: str
    folder: str
    path: str
    checksum: str
    algorithm: str
    signers: list[str]
    on_controller: bool


class Installer(Download):
    arguments: str
    reboot_codes: list[int]
    failures: dict[str, str]
    otherwise: str
    reboot_note: RegistryNote


class Vendor(NamedTuple):
    signers: tuple[str, ...]
    reboot_codes: tuple[int, ...]
    failures: Mapping[int, str]
    logs: str


BY_NVIDIA = Vendor(
    ("NVIDIA Corporation",),
    (1, 3010),
    {
        0xE0E00019: "That is NVIDIA's general failure: the installer found no card that it supports, or Windows "
        "Update was at work. Reboot the host and run again, or choose another version."
    },
    r"Look in C:\Windows\INF\setupapi.dev.log, or run the installer by hand",
)
BY_MICROSOFT = Vendor(
    ("Microsoft Corporation",),
    (1641, 3010),
    {
        740: "It needs an administrator.",
        1001: "The Visual Studio Installer is running. Close it, and run again.",
        1003: "Visual Studio is in use. Close it, and run again.",
        5003: "It could not download its packages. Give the host a way to Microsoft's servers.",
        5007: "The host does not meet its requirements.",
    },
    "Read the dd_*.log files in the account's temporary folder",
)


def download(url: str, host: Host, settings: Settings, checksum: str | None = None, name: str = "") -> Download:
    name = name or posixpath.basename(url)
    checksum = settings.stack.checksums.get(name) or checksum_for(url, checksum, settings)
    url = read_downloads(settings.options).get(name.lower(), url)
    algorithm, _colon, digits = checksum.partition(":")
    return {
        "name": name,
        "url": url,
        "proxy": proxy_for(url, settings.options),
        "folder": rf"{own_folder(host)}\downloads",
        "path": rf"{own_folder(host)}\downloads\{name}",
        "checksum": digits,
        "algorithm": algorithm or "sha256",
        "signers": [],
        "on_controller": False,
    }


def silent_installer(file: Download, vendor: Vendor, arguments: Sequence[str], host: Host) -> Installer:
    failures = {**COMMON_FAILURES, **vendor.failures}
    return {
        **file,
        "signers": list(vendor.signers),
        "arguments": subprocess.list2cmdline(arguments),
        "reboot_codes": list(vendor.reboot_codes),
        # Exit codes arrive with or without a sign.
        "failures": {str(code - wrap): text for code, text in failures.items() for wrap in (0, code >> 31 << 32)},
        "otherwise": f"{vendor.logs}.",
        "reboot_note": note("reboot", host.facts.get("boot_id", "")),
    }


def from_mirror(url: str, settings: Settings) -> str:
    mirror = settings.mirrors.get("nvidia")
    return re.sub(r"^https://[a-z.]+\.nvidia\.com(?=/)", lambda _found: mirror, url) if mirror else url
