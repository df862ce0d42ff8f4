"""The 25 ways in which a GPU host breaks, each staged on a healthy one."""

import os
from types import SimpleNamespace

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._host.paths import PROFILE
from ansible_collections.gpulab.cuda.plugins.module_utils._host.system import SECURE_BOOT
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.driver import package_findings
from lab.driving import CHECKOUT
from support.fake_host import DRIVER, KERNEL
from support.keys import FINGERPRINT, KEY

CARD = "0000:01:00.0"
REPOSITORY = "https://developer.download.nvidia.com/compute/cuda/repos/debian12/x86_64/"
SMI = f"Driver Version : {DRIVER}\nCUDA Version : 12.2\nGPU 00000000:01:00.0\n"
FAULTS = {}


def fault(number, finding, evidence):
    def register(stage):
        FAULTS[number] = pytest.param(stage, finding, evidence, id=f"{number}-{finding}")

    return register


def unload(host):
    host.answer("nvidia-smi -q", "NVIDIA-SMI has failed", 9)
    host.path("/sys/module/nvidia/version").unlink()
    host.path(f"/sys/bus/pci/devices/{CARD}/driver").unlink()


def fail_to_build(host, line):
    host.add_kernel("99.0.0-1-amd64")
    host.write(f"/var/lib/dkms/nvidia-current/{DRIVER}/build/make.log", f"make -C /lib/modules\n{line}\n")


@pytest.fixture
def healthy(host):
    host.add_card(CARD, "2204", "nvidia")
    host.add_driver()
    host.add_toolkit("12.2", "12.2.140")
    host.link("/usr/local/cuda", "cuda-12.2")
    host.write("/sys/module/nvidia/version", DRIVER)
    for program in ("nvidia-smi", "nvidia-modprobe", "gcc"):
        host.write(f"/usr/bin/{program}")
    host.answer("nvidia-smi -q", SMI)
    host.answer("-dumpfullversion", "11.4.0")
    return host


@fault(1, "driver_version_mismatch", "API mismatch")
def _(host, _monkeypatch):
    host.write("/sys/module/nvidia/version", "535.247.01")
    host.answer("dmesg", f"[9.1] NVRM: API mismatch: the client has the version {DRIVER}\n")


@fault(2, "module_missing", "99.0.0-1-amd64 has no headers")
def _(host, _monkeypatch):
    host.add_kernel("99.0.0-1-amd64")


@fault(3, "nouveau_bound", "driver is nouveau")
def _(host, _monkeypatch):
    host.add_card(CARD, "2204", "nouveau")


@fault(4, "secure_boot_rejects_module", "not signed")
def _(host, _monkeypatch):
    unload(host)
    host.write(SECURE_BOOT, "\x06\x00\x00\x00\x01")


@fault(5, "kernel_gcc_differs", "-ftrivial-auto-var-init=zero")
def _(host, _monkeypatch):
    fail_to_build(host, "cc: error: unrecognized command-line option '-ftrivial-auto-var-init=zero'")
    host.write("/boot/config-99.0.0-1-amd64", "CONFIG_GCC_VERSION=120300\n")


@fault(6, "driver_too_old_for_kernel", "follow_pfn")
def _(host, _monkeypatch):
    fail_to_build(host, "nvidia/os-mlock.c:23:12: error: implicit declaration of function 'follow_pfn'")


@fault(7, "driver_dropped_card", "470 is the last")
def _(host, _monkeypatch):
    host.add_card("0000:02:00.0", "102d")


@fault(8, "module_flavour_wrong", "needs the open module")
def _(host, _monkeypatch):
    host.add_card("0000:02:00.0", "2b85")


@fault(9, "runfile_and_packages", "nvidia-uninstall")
def _(host, _monkeypatch):
    host.write("/usr/bin/nvidia-uninstall")


@fault(10, "driver_packages_mixed", "libnvidia-ml1 580.95.05-1 from NVIDIA")
def _(host, _monkeypatch):
    host.add_package("libnvidia-ml1", "580.95.05-1", Maintainer="NVIDIA <cudatools@nvidia.com>")


@fault(11, "repository_key_stale", "cuda.list")
def _(host, monkeypatch):
    monkeypatch.setattr(package_findings, "RETIRED_KEY", FINGERPRINT)
    host.write("/etc/apt/trusted.gpg.d/cuda.asc", KEY)
    host.write("/etc/apt/sources.list.d/cuda.list", f"deb {REPOSITORY} /\n")


@fault(12, "repository_signed_by_conflict", "new.sources and /etc/apt/sources.list.d/old.list")
def _(host, _monkeypatch):
    host.write("/etc/apt/sources.list.d/old.list", f"deb {REPOSITORY.replace('https', 'http')} /\n")
    host.write("/etc/apt/sources.list.d/new.sources", f"Types: deb\nURIs: {REPOSITORY}\nSuites: /\nSigned-By: /k.gpg\n")


@fault(13, "purge_removed_too_much", "purge *nvidia*")
def _(host, _monkeypatch):
    purged = "Purge: libnvidia-gl-535:amd64 (535.1), linux-image-6.8.0-40-nvidia:amd64 (6.8.0-40)"
    host.write("/var/log/apt/history.log", f"\nStart-Date: 2026-01-01\nCommandline: apt-get purge *nvidia*\n{purged}\n")


@fault(14, "boot_full", "1 MB free, 4 MB needed")
def _(host, monkeypatch):
    host.write(f"/boot/initrd.img-{KERNEL}", "x" * (2 << 20))
    monkeypatch.setattr(os, "statvfs", lambda _path: SimpleNamespace(f_bavail=256, f_frsize=4096))


@fault(15, "nvcc_shadowed", "/usr/bin/nvcc is on PATH")
def _(host, _monkeypatch):
    host.write("/usr/lib/nvidia-cuda-toolkit/bin/nvcc")
    host.write("/usr/bin/nvcc")
    host.answer("/usr/bin/nvcc", "release 11.8, V11.8.89")
    assert not host.path(PROFILE).exists()


@fault(16, "stub_libcuda", "/etc/ld.so.conf.d/mine.conf")
def _(host, _monkeypatch):
    host.write("/usr/local/cuda-12.2/lib64/stubs/libcuda.so")
    host.write("/etc/ld.so.conf.d/mine.conf", "/usr/local/cuda-12.2/lib64/stubs\n")


@fault(17, "toolkit_overrides_wheels", "/etc/profile.d/mine.sh")
def _(host, _monkeypatch):
    host.write("/etc/profile.d/mine.sh", "# LD_LIBRARY_PATH=stubs\nexport LD_LIBRARY_PATH=/usr/local/cuda/lib64\n")


@fault(18, "cuda_link_wrong", "/usr/local/cuda-11.0")
def _(host, _monkeypatch):
    host.link("/usr/local/cuda", "cuda-11.0")


@fault(19, "cudnn_links_flattened", "libcudnn.so.8 should be links")
def _(host, _monkeypatch):
    for name in ("libcudnn.so", "libcudnn.so.8", "libcudnn.so.8.9.7"):
        host.write(f"/usr/local/cuda-12.2/lib64/{name}")


@fault(20, "fabric_manager_faulty", "0000:80:00.0")
def _(host, _monkeypatch):
    host.add_card("0000:80:00.0", "22a3", kind="0x068000")
    host.add_package("nvidia-fabricmanager-535", "535.247.01-1")


@fault(21, "containers_lose_gpu", "/dev/char")
def _(host, _monkeypatch):
    host.add_package("nvidia-container-toolkit", "1.17.8-1")
    host.write("/usr/bin/dockerd")
    host.write("/sys/fs/cgroup/cgroup.controllers")


@fault(22, "card_passed_through", "vfio-pci")
def _(host, _monkeypatch):
    host.add_card("0000:02:00.0", "2204", "vfio-pci")


@fault(23, "card_off_the_bus", "79, pid=7")
def _(host, _monkeypatch):
    host.answer("dmesg", "[99.1] NVRM: Xid (PCI:0000:01:00): 79, pid=7, GPU has fallen off the bus.\n")


@fault(24, "uvm_missing", "/dev/nvidia-uvm")
def _(host, _monkeypatch):
    host.path("/usr/bin/nvidia-modprobe").unlink()


@fault(25, "wsl_linux_driver", "libcuda1")
def _(host, _monkeypatch):
    host.write("/dev/dxg")


def test_all_are_staged_and_the_healthy_host_has_none(healthy):
    assert sorted(FAULTS) == list(range(1, 26))
    assert healthy.findings() == {}


@pytest.mark.parametrize(("stage", "finding", "evidence"), FAULTS.values())
def test_a_fault_is_found_with_its_evidence_and_is_in_the_manual(healthy, monkeypatch, stage, finding, evidence):
    stage(healthy, monkeypatch)
    assert evidence in healthy.findings()[finding]["evidence"]
    assert f"`{finding}`" in (CHECKOUT / "docs/troubleshooting.md").read_text()


def test_libraries_of_another_version_are_told_from_a_due_reboot(healthy):
    healthy.write("/usr/lib64/libnvidia-ml.so.550.163.01")
    healthy.link("/usr/lib64/libnvidia-ml.so.1", "libnvidia-ml.so.550.163.01")
    assert "a reboot will not help" in healthy.findings()["driver_libraries_mismatch"]["message"]


def test_an_nvcc_that_differs_from_nvidia_smis_number_is_only_explained(healthy):
    healthy.answer("nvidia-smi -q", SMI.replace("12.2", "12.8"))
    assert [(one["id"], one["severity"]) for one in healthy.findings().values()] == [("cuda_numbers_differ", "info")]


def test_nothing_is_changed_while_a_card_is_off_the_bus(healthy):
    healthy.write(f"/sys/bus/pci/devices/{CARD}/config")
    healthy.path(f"/sys/bus/pci/devices/{CARD}/config").write_bytes(b"\xff" * 64)
    result = healthy.plan(toolkit_source="auto")
    assert (result["work"], "off the bus" in result["deferred"]) == ({}, True)


def test_clashing_entries_for_nvidias_repository_are_mended(healthy, monkeypatch):
    FAULTS[12].values[0](healthy, monkeypatch)
    transaction = healthy.plan(roles=["nvidia_driver"])["work"]["nvidia_driver"]["driver"]["transaction"]
    assert ([one["url"] for one in transaction["repositories"]], transaction.get("packages")) == ([REPOSITORY], None)
