"""Private: each vendor's installer: where it is, who signs it, how it runs silently, and what its exit codes mean."""

from __future__ import annotations

import posixpath
import re
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..._catalog.windows import BuildTools
from ..._model.version import Version
from ..._solver.describe import NVIDIA
from ..._solver.host import Host
from .settings import Settings
from .sources import checksum_for
from .windows_host import details, note, own_folder
from .windows_options import proxy_for, read_downloads

Download = dict[str, Any]

DRIVERS = "https://us.download.nvidia.com"
MICROSOFT = "https://aka.ms/vs"
PYTHON = "https://www.python.org/ftp/python"
# The copy that NVIDIA's guide names. Its site has no TLS, so the checksum is what protects it.
ZLIB = "http://www.winimage.com/zLibDll/zlib123dllx64.zip"
ZLIB_CHECKSUM = "sha256:fd324c6923aa4f45a60413665e0b68bb34a7779d0861849e02d2711ff8efb9a4"
BUILD_TOOLS_PRODUCT = "Microsoft.VisualStudio.Product.BuildTools"
FIRST_FOR_WINDOWS_11 = (471, 68)
# The Server releases in a data-centre installer's name, from the first driver that has them.
SERVER_NAMES = {580: "2022-2025-dch", 560: "2022-dch", 495: "2016-2019-2022-dch", 0: "2019-2016"}
COMMON_FAILURES = {
    0x80070005: "Access was denied. Connect as an administrator.",
    0x80070070: "The disk is full. Free some space on the system drive.",
    1602: "It was cancelled. Run again.",
    1603: "It met a fatal error. Reboot the host, and run again.",
    1618: "Another installation is running, perhaps Windows Update. Run again when it has ended.",
}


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
BY_PYTHON = Vendor(
    ("Python Software Foundation",),
    (3010,),
    {1638: "Another release of this Python is installed, for one user only. Install it for all users."},
    "Read the Python*.log files in the account's temporary folder",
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


def _installer(file: Download, vendor: Vendor, arguments: Sequence[str], host: Host) -> Download:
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


def _driver_path(number: Version, host: Host) -> str:
    names = " ".join(card.name for card in host.cards).lower()
    systems = "win10-win11" if number >= FIRST_FOR_WINDOWS_11 else "win10"
    gpus = [gpu for gpu in host.facts.get("gpus") or () if isinstance(gpu, Mapping)]
    is_unknown_desktop_card = any(gpu.get("assumed") and gpu.get("has_display") for gpu in gpus)
    if re.search(r"geforce|titan", names) or is_unknown_desktop_card:
        kind = "notebook" if details(host).get("portable") else "desktop"
        return f"Windows/{number}/{number}-{kind}-{systems}-64bit-international-dch-whql.exe"
    if re.search(r"quadro|rtx|nvs|\bt\d{3,4}\b", names) and "server edition" not in names:
        kind = "quadro-rtx" if number.major >= 460 else "quadro"
        return (
            f"Windows/Quadro_Certified/{number}/"
            f"{number}-{kind}-desktop-notebook-{systems}-64bit-international-dch-whql.exe"
        )
    if re.search(r"20\d\d", host.os_name or ""):
        servers = next(name for first, name in SERVER_NAMES.items() if number.major >= first)
        return f"tesla/{number}/{number}-data-center-tesla-desktop-winserver-{servers}-international.exe"
    return f"tesla/{number}/{number}-data-center-tesla-desktop-{systems}-64bit-dch-international.exe"


def driver_installer(number: Version, host: Host, settings: Settings) -> Download:
    site = settings.mirrors.get("nvidia_drivers") or settings.mirrors.get("nvidia", DRIVERS)
    file = download(f"{site}/{_driver_path(number, host)}", host, settings)
    return _installer(file, BY_NVIDIA, ["/s", "/noeula", "/noreboot"], host)


def toolkit_installer(url: str, checksum: str, packages: Sequence[str], host: Host, settings: Settings) -> Download:
    # The oldest have no extension, and Windows runs only what has one.
    name = re.sub(r"([.-]exe)?$", ".exe", posixpath.basename(url), count=1)
    file = download(from_mirror(url, settings), host, settings, checksum, name)
    return _installer(file, BY_NVIDIA, ["-s", "-n", *packages], host)


def build_tools_installer(tools: BuildTools, host: Host, settings: Settings) -> Download:
    major = tools.channel.split("/")[0]
    file = download(f"{MICROSOFT}/{tools.channel}/vs_buildtools.exe", host, settings, name=f"vs_buildtools_{major}.exe")
    there = [
        studio["path"]
        for studio in details(host).get("visual_studios", ())
        if studio["product"] == BUILD_TOOLS_PRODUCT and studio["version"].startswith(f"{major}.")
    ]
    parts = ["Microsoft.VisualStudio.Workload.VCTools", *filter(None, [tools.component])]
    arguments = ["modify", "--installPath", there[0]] if there else []
    arguments += [word for part in parts for word in ("--add", part)]
    return _installer(
        file, BY_MICROSOFT, [*arguments, "--includeRecommended", "--quiet", "--wait", "--norestart"], host
    )


def cpp_runtime_installer(host: Host, settings: Settings) -> Download:
    file = download(f"{MICROSOFT}/17/release/vc_redist.x64.exe", host, settings)
    return _installer(file, BY_MICROSOFT, ["/install", "/quiet", "/norestart"], host)


def python_installer(release: Version, target: str, host: Host, settings: Settings) -> Download:
    file = download(f"{PYTHON}/{release}/python-{release}-amd64.exe", host, settings)
    left_out = ("PrependPath", "AssociateFiles", "Shortcuts", "Include_launcher", "Include_test")
    arguments = ["/quiet", "InstallAllUsers=1", *(f"{name}=0" for name in left_out)]
    found = _installer(file, BY_PYTHON, arguments, host)
    return {**found, "arguments": f'{found["arguments"]} TargetDir="{target}"'}


def cudnn_archive(path: str, sha256: str, host: Host, settings: Settings) -> Download:
    return download(from_mirror(f"{NVIDIA}/compute/{path}", settings), host, settings, sha256 and f"sha256:{sha256}")
