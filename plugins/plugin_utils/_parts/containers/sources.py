"""Private: the repositories of the container toolkit and of Docker."""

from __future__ import annotations

from ....module_utils._host import paths as _paths
from ....module_utils._packages.shapes import Repository
from ..common.host import Host
from ..common.settings import Settings
from ..common.sources import debian_machine, machine_of, site_of, uses_apt

NVIDIA_CONTAINER = "https://nvidia.github.io"
DOCKER = "https://download.docker.com"
CONTAINER_KEY = "C95B321B61E88C1809C4F759DDCAE044F796ECB0"
DOCKER_RPM_KEY = "060A61C51B558A7F742B77AAC52FEB6B621E9F35"


def container_repository(host: Host, settings: Settings) -> Repository:
    base = f"{site_of(settings, 'nvidia_container', NVIDIA_CONTAINER)}/libnvidia-container"
    return {
        "name": "nvidia-container",
        "url": f"{base}/stable/deb/{debian_machine(host)}/"
        if uses_apt(host)
        else f"{base}/stable/rpm/{machine_of(host)}/",
        "key_url": f"{base}/gpgkey",
        "fingerprints": settings.stack.keys.get("nvidia_container") or [CONTAINER_KEY],
        "keyring": _paths.CONTAINER_KEYRING,
        "signed": ["repo_gpgcheck"],
    }


def docker_repository(host: Host, settings: Settings) -> Repository:
    """For Enterprise Linux, which has no Docker of its own."""
    base = f"{settings.mirrors.get('docker', DOCKER)}/linux/rhel"
    return {
        "name": "docker",
        "url": f"{base}/{host.distribution.version}/{machine_of(host)}/stable/",
        "key_url": f"{base}/gpg",
        "fingerprints": settings.stack.keys.get("docker") or [DOCKER_RPM_KEY],
        "signed": ["gpgcheck"],
    }
