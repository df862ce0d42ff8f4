"""Private: where NVIDIA keeps a driver's installers."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ....module_utils._download.shapes import Source
from ..._model.version import Version
from ..common.host import Host
from ..common.settings import Settings
from ..common.sources import debian_machine, installer, machine_of, site_of, uses_apt
from ..common.windows_host import details
from ..common.windows_installers import BY_NVIDIA, Installer, download, silent_installer

NVIDIA_DRIVERS = "https://us.download.nvidia.com"
FIRST_FOR_WINDOWS_11 = (471, 68)
# The Server releases in a data-centre installer's name, from the first driver that has them.
SERVER_NAMES = {580: "2022-2025-dch", 560: "2022-dch", 495: "2016-2019-2022-dch", 0: "2019-2016"}


def driver_runfile(version: Version, host: Host, settings: Settings) -> Source:
    """Data-centre releases are in the first folder, and desktop ones in the second."""
    base, machine = site_of(settings, "nvidia_drivers", NVIDIA_DRIVERS), machine_of(host)
    folders = ("tesla", "XFree86/Linux-x86_64" if machine == "x86_64" else "XFree86/aarch64")
    urls = [f"{base}/{folder}/{version}/NVIDIA-Linux-{machine}-{version}.run" for folder in folders]
    return installer(urls, None, settings)


def driver_local_repository(version: Version, host: Host, settings: Settings) -> Source:
    ending = f"_1.0-1_{debian_machine(host)}.deb" if uses_apt(host) else f"-1.0-1.{machine_of(host)}.rpm"
    name = f"nvidia-driver-local-repo-{host.distribution.nvidia_tag}-{version}{ending}"
    return installer([f"{site_of(settings, 'nvidia_drivers', NVIDIA_DRIVERS)}/tesla/{version}/{name}"], None, settings)


def _windows_path(number: Version, host: Host) -> str:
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


def windows_installer(number: Version, host: Host, settings: Settings) -> Installer:
    site = site_of(settings, "nvidia_drivers", NVIDIA_DRIVERS)
    file = download(f"{site}/{_windows_path(number, host)}", host, settings)
    return silent_installer(file, BY_NVIDIA, ["/s", "/noeula", "/noreboot"], host)
