"""Private: where the vendors keep their repositories and installers, or the site's mirrors of them."""

from __future__ import annotations

from typing import Any

from ....module_utils._host import paths as _paths
from ..._model.version import Version
from ..._solver.describe import NVIDIA
from ..._solver.host import Host
from ..._solver.library_options import file_name
from .settings import Settings

NVIDIA_DRIVERS = "https://us.download.nvidia.com"
NVIDIA_CONTAINER = "https://nvidia.github.io"
DOCKER = "https://download.docker.com"
# For a site's own row that names no key, by whether the repository is for apt.
KEYS_OF_2022 = {
    True: ("3bf863cc", "EB693B3035CD5710E231E123A4B469963BF863CC"),
    False: ("D42D0685", "610C7B14E068A878070DA4E99CD0A493D42D0685"),
}
CONTAINER_KEY = "C95B321B61E88C1809C4F759DDCAE044F796ECB0"
DOCKER_RPM_KEY = "060A61C51B558A7F742B77AAC52FEB6B621E9F35"


def uses_apt(host: Host) -> bool:
    return bool(host.system and host.system.family in ("debian", "ubuntu"))


def _machine(host: Host) -> str:
    return host.platform.removeprefix("linux-")


def _debian_machine(host: Host) -> str:
    return {"x86_64": "amd64", "aarch64": "arm64"}[_machine(host)]


def _base(settings: Settings, site: str, default: str) -> str:
    return settings.mirrors.get(site) or settings.mirrors.get("nvidia", default)


def nvidia_repository(host: Host, settings: Settings) -> dict[str, Any]:
    system = host.distribution
    key_file, *fingerprints = system.nvidia_key or KEYS_OF_2022[uses_apt(host)]
    # Ubuntu 26.04 has a key of its own, and a repository that works under WSL as well.
    is_wsl = host.wsl and system.family == "ubuntu" and system.version < (26,) and _machine(host) == "x86_64"
    folder = f"{'wsl-ubuntu' if is_wsl else system.nvidia_tag}/{_machine(host).replace('aarch64', 'sbsa')}"
    url = f"{_base(settings, 'nvidia', NVIDIA)}/compute/cuda/repos/{folder}/"
    return {
        "name": "nvidia",
        "url": url,
        "key_url": f"{url}{key_file}.pub",
        "fingerprints": settings.stack.keys.get("nvidia") or fingerprints,
        "keyring": _paths.CUDA_KEYRING,
        "signed": ["gpgcheck"],
    }


def container_repository(host: Host, settings: Settings) -> dict[str, Any]:
    base = f"{_base(settings, 'nvidia_container', NVIDIA_CONTAINER)}/libnvidia-container"
    return {
        "name": "nvidia-container",
        "url": f"{base}/stable/deb/{_debian_machine(host)}/"
        if uses_apt(host)
        else f"{base}/stable/rpm/{_machine(host)}/",
        "key_url": f"{base}/gpgkey",
        "fingerprints": settings.stack.keys.get("nvidia_container") or [CONTAINER_KEY],
        "keyring": _paths.CONTAINER_KEYRING,
        "signed": ["repo_gpgcheck"],
    }


def docker_repository(host: Host, settings: Settings) -> dict[str, Any]:
    """For Enterprise Linux, which has no Docker of its own."""
    base = f"{settings.mirrors.get('docker', DOCKER)}/linux/rhel"
    return {
        "name": "docker",
        "url": f"{base}/{host.distribution.version}/{_machine(host)}/stable/",
        "key_url": f"{base}/gpg",
        "fingerprints": settings.stack.keys.get("docker") or [DOCKER_RPM_KEY],
        "signed": ["gpgcheck"],
    }


def checksum_for(location: str, known: str | None, settings: Settings) -> str:
    """What gpu_checksums has for a file's name comes before any other checksum."""
    return settings.stack.checksums.get(file_name(location)) or known or ""


def installer(urls: list[str], checksum: str | None, settings: Settings) -> dict[str, Any]:
    urls = [
        _base(settings, "nvidia", NVIDIA) + url.removeprefix(NVIDIA) if url.startswith(NVIDIA) else url for url in urls
    ]
    return {"urls": urls, "checksum": checksum_for(urls[0], checksum, settings) or None}


def driver_runfile(version: Version, host: Host, settings: Settings) -> dict[str, Any]:
    """Data-centre releases are in the first folder, and desktop ones in the second."""
    base, machine = _base(settings, "nvidia_drivers", NVIDIA_DRIVERS), _machine(host)
    folders = ("tesla", "XFree86/Linux-x86_64" if machine == "x86_64" else "XFree86/aarch64")
    urls = [f"{base}/{folder}/{version}/NVIDIA-Linux-{machine}-{version}.run" for folder in folders]
    return {**installer(urls, None, settings), "version": version.text}


def driver_local_repository(version: Version, host: Host, settings: Settings) -> dict[str, Any]:
    ending = f"_1.0-1_{_debian_machine(host)}.deb" if uses_apt(host) else f"-1.0-1.{_machine(host)}.rpm"
    name = f"nvidia-driver-local-repo-{host.distribution.nvidia_tag}-{version}{ending}"
    return installer([f"{_base(settings, 'nvidia_drivers', NVIDIA_DRIVERS)}/tesla/{version}/{name}"], None, settings)
