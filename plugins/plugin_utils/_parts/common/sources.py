"""Private: where NVIDIA keeps its repository and installers, or the site's mirrors of them."""

from __future__ import annotations

from ....module_utils._download.shapes import Source
from ....module_utils._host import paths as _paths
from ....module_utils._packages.shapes import Repository
from ..._catalog.tables import NVIDIA
from ..._model.spelling import file_name
from .host import Host
from .settings import Settings

# For a site's own row that names no key, by whether the repository is for apt.
KEYS_OF_2022 = {
    True: ("3bf863cc", "EB693B3035CD5710E231E123A4B469963BF863CC"),
    False: ("D42D0685", "610C7B14E068A878070DA4E99CD0A493D42D0685"),
}


def uses_apt(host: Host) -> bool:
    return bool(host.system and host.system.family in ("debian", "ubuntu"))


def machine_of(host: Host) -> str:
    return host.platform.removeprefix("linux-")


def debian_machine(host: Host) -> str:
    return {"x86_64": "amd64", "aarch64": "arm64"}[machine_of(host)]


def site_of(settings: Settings, site: str, default: str) -> str:
    return settings.mirrors.get(site) or settings.mirrors.get("nvidia", default)


def nvidia_repository(host: Host, settings: Settings) -> Repository:
    system = host.distribution
    key_file, *fingerprints = system.nvidia_key or KEYS_OF_2022[uses_apt(host)]
    # Ubuntu 26.04 has a key of its own, and a repository that works under WSL as well.
    is_wsl = host.wsl and system.family == "ubuntu" and system.version < (26,) and machine_of(host) == "x86_64"
    folder = f"{'wsl-ubuntu' if is_wsl else system.nvidia_tag}/{machine_of(host).replace('aarch64', 'sbsa')}"
    url = f"{site_of(settings, 'nvidia', NVIDIA)}/compute/cuda/repos/{folder}/"
    return {
        "name": "nvidia",
        "url": url,
        "key_url": f"{url}{key_file}.pub",
        "fingerprints": settings.stack.keys.get("nvidia") or fingerprints,
        "keyring": _paths.CUDA_KEYRING,
        "signed": ["gpgcheck"],
    }


def checksum_for(location: str, known: str | None, settings: Settings) -> str:
    """What gpu_checksums has for a file's name comes before any other checksum."""
    return settings.stack.checksums.get(file_name(location)) or known or ""


def installer(urls: list[str], checksum: str | None, settings: Settings) -> Source:
    urls = [
        site_of(settings, "nvidia", NVIDIA) + url.removeprefix(NVIDIA) if url.startswith(NVIDIA) else url
        for url in urls
    ]
    return {"urls": urls, "checksum": checksum_for(urls[0], checksum, settings) or None}
