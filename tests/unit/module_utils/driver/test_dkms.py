import os

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._driver.dkms import remove_stale_trees

FOLDER = "/var/lib/dkms/nvidia"


@pytest.fixture
def debian(host):
    host.add_card("0000:01:00.0", "2204", "nvidia")
    host.add_driver()
    return host


def add_tree(host, version, kernel):
    host.write(f"/usr/src/nvidia-{version}/dkms.conf")
    host.write(f"{FOLDER}/{version}/{kernel}/x86_64/module/nvidia.ko")
    os.symlink(f"../../../../../usr/src/nvidia-{version}", host.path(f"{FOLDER}/{version}/source"))
    os.symlink(f"{version}/{kernel}/x86_64", host.path(f"{FOLDER}/kernel-{kernel}-x86_64"))


def test_a_release_without_its_source_is_found_and_goes_alone(debian):
    add_tree(debian, "580.95.05", "6.8.0-51")
    add_tree(debian, "580.196.11", "6.8.0-49")
    assert "dkms_stale" not in debian.findings()
    debian.path("/usr/src/nvidia-580.196.11/dkms.conf").unlink()
    assert debian.findings()["dkms_stale"]["fix"] == f"Run: rm -r {FOLDER}/580.196.11"
    remove_stale_trees(debian.machine)
    assert sorted(os.listdir(debian.path(FOLDER))) == ["580.95.05", "kernel-6.8.0-51-x86_64"]
    assert "dkms_stale" not in debian.findings()
