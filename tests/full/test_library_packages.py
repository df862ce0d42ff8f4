"""The libraries on stand-ins of other systems, with the real apt, dnf and zypper."""

import pytest

from lab.driving import CHECKOUT
from lab.stand_ins import ensure_site
from support.archives import cudnn_entries, write_tar
from support.mirror import serving
from support.toolkits import add_lab_toolkit
from support.wheels import write_torch

LOADS = (CHECKOUT / "plugins/plugin_utils/_parts/cudnn/programs/cudnn_loads.py").read_text()
WISHES = {"nvidia_driver_version": "none", "cudnn_source": "package"}
HOLDS = {"ubuntu2404": "apt-mark showhold", "rocky9": "dnf -q versionlock list", "leap15": "zypper locks"}


def packages(root):
    listing = "dpkg-query -Wf '${db:Status-Status} ${Package}=${Version}\\n' | sed -n 's/^installed //p'; "
    listing += "rpm -qa --qf '%{NAME}=%{VERSION}-%{RELEASE}\\n'"
    return sorted(line.replace("devel", "dev") for line in root.check_output(listing).split() if "libcudnn" in line)


@pytest.mark.parametrize("system", HOLDS)
def test_packages_fit_the_card_and_the_toolkit_are_held_mended_and_replaced(start, system):
    host = f"gtx1080ti-{system}"
    lab = start([host])
    root = lab.host(host)
    add_lab_toolkit(root, "12.6")
    assert lab.play_role("cudnn", host, **WISHES).status == 0
    assert packages(root) == [f"libcudnn9-{kind}cuda-12=9.10.2.21-1" for kind in ("", "dev-", "headers-")]
    assert "libcudnn9-cuda-12" in root.check_output(HOLDS[system])

    root.check_output("rm /usr/lib*/libcudnn.so.9.10.2 || rm /usr/lib/*/libcudnn.so.9.10.2")
    assert lab.play_role("cudnn", host, **WISHES).status == 0
    root.check_output("python3 -c %s /usr 9.10.2", LOADS)

    assert lab.play_role("cudnn", host, cudnn_version="9.1.0", **WISHES).status == 0
    assert packages(root) == [f"libcudnn9-{kind}cuda-12=9.1.0.70-1" for kind in ("", "dev-")]

    assert lab.play_role("cudnn", host, cudnn_version="8.9.7", **WISHES).status == 0
    eight = f"8.9.7.29-1{'+' if 'ubuntu' in system else '.'}cuda12.2"
    assert packages(root) == [f"libcudnn8-dev={eight}", f"libcudnn8={eight}", "libcudnn9-cuda-12=9.1.0.70-1"]
    assert lab.play_role("cudnn", host, cudnn_version="8.9.7", **WISHES).changed(host) == 0


def test_a_repair_that_mends_nothing_fails_the_role(start):
    host = "gtx1080ti-ubuntu2404"
    lab = start([host])
    root = lab.host(host)
    add_lab_toolkit(root, "12.6")
    assert lab.play_role("cudnn", host, **WISHES).status == 0
    lose = "rm -f /usr/lib/*/libcudnn.so.9.10.2"
    root.check_output(f"{lose}; echo 'DPkg::Post-Invoke {{\"{lose}\";}};' > /etc/apt/apt.conf.d/99lose")
    run = lab.play_role("cudnn", host, **WISHES)
    assert (run.status, "These steps ran and are still needed: repair cudnn" in run.output) == (2, True)


def test_a_local_repository_from_the_controller_takes_the_place_of_a_merged_cudnn(start, tmp_path):
    host = "gtx1080ti-ubuntu2404"
    lab = start([host])
    root = lab.host(host)
    add_lab_toolkit(root, "12.6")
    archive = write_tar(
        tmp_path / "own.tgz", cudnn_entries("9.1.0", "cudnn-linux-x86_64-9.1.0.70_cuda12-archive", "lib")
    )
    assert lab.play_role("cudnn", host, cudnn_archive=str(archive), **WISHES).status == 0
    wishes = {**WISHES, "cudnn_archive": str(next(ensure_site().glob("site/cudnn-local-repo-*.deb")))}
    refused = lab.play_role("cudnn", host, cudnn_checksum="0" * 64, **wishes)
    assert (refused.status, "checksum" in refused.output, packages(root)) == (2, True, [])
    assert lab.play_role("cudnn", host, **wishes).status == 0
    assert packages(root) == [f"libcudnn9-{kind}cuda-12=9.8.0.87-1" for kind in ("", "dev-")]
    assert root.check_output("find /usr/local/cuda-12.6 -name '*cudnn*'") == ""
    assert lab.play_role("cudnn", host, **wishes).changed(host) == 0


@pytest.mark.parametrize("system", ["rocky9", "leap15"])
def test_torch_installs_where_the_package_manager_is_not_apt(start, tmp_path, system):
    host = f"gtx1080ti-{system}"
    lab = start([host])
    write_torch(tmp_path / "whl/cu118/torch", "2.5.1+cu118", "11.8", flags="sm_60")
    with serving(tmp_path) as url:
        wishes = {"torch_source": "pytorch", "torch_version": "2.5.1+cu118", "gpu_mirrors": {"pytorch": url}}
        assert lab.play_role("torch", host, nvidia_driver_version="none", **wishes).status == 0
    assert (
        lab.host(host, "student").check_output("/opt/torch/bin/python -c 'import torch; print(torch.version.cuda)'")
        == "11.8"
    )
