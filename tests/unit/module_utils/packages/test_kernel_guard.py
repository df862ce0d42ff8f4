import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from ansible_collections.gpulab.cuda.plugins.module_utils._packages.apt import Apt
from ansible_collections.gpulab.cuda.plugins.module_utils._packages.dnf import Dnf
from ansible_collections.gpulab.cuda.plugins.module_utils._packages.guard import unplanned_kernels
from ansible_collections.gpulab.cuda.plugins.module_utils._packages.manager import Change
from ansible_collections.gpulab.cuda.plugins.module_utils._tasks.transaction import apply_transaction
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.fresh_host import fresh_host_plan
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan
from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.record import Run, host_record
from support.fake_host import DRIVER

KERNELS = """
linux-image-6.1.0-28-amd64 linux-image-6.1.0-28-rt-amd64-unsigned linux-image-6.12.43+deb13-cloud-arm64
linux-image-6.8.0-60-generic linux-image-unsigned-6.8.0-1021-nvidia-64k linux-image-6.8.0-60-generic:arm64
proxmox-kernel-6.8.12-4-pve-signed pve-kernel-5.15.30-2-pve nvidia-l4t-kernel
kernel kernel-core kernel-rt-core kernel-64k-debug-core kernel-uki-virt kernel-uek kernel-uek-core kernel-ml kernel6.12
kernel-default kernel-default-base kernel-azure kernel-64kb kernel-rt_debug
"""
OTHERS = """
linux-image-generic linux-image-generic-hwe-24.04 linux-image-oem-24.04 linux-image-amd64 linux-image-686-pae
linux-image-6.1.0-28-amd64-dbg linux-headers-6.8.0-60-generic linux-modules-extra-6.8.0-51-generic linux-firmware
linux-libc-dev linux-kbuild-6.1 proxmox-kernel-helper proxmox-kernel-6.8 proxmox-headers-6.8.12-4-pve
kernel-devel kernel-devel-matched kernel-headers kernel-modules-core kernel-uek-devel kernel6.12-modules-extra
kernel-srpm-macros kernel-tools-libs kernel-default-devel kernel-syms kernel-firmware-nvidia-gspx-G06 kernelshark
"""
DNF_ADDS_A_KERNEL = """Installing dependencies:
 kernel-core     x86_64   5.14.0-570.el9   baseos   18 M

Transaction Summary
"""


def test_kernels_are_told_from_what_goes_with_them():
    changes = [Change(name, None, "2") for name in (KERNELS + OTHERS).split()]
    assert unplanned_kernels(changes, ()) == [f"{name} 2" for name in KERNELS.split()]


@pytest.mark.parametrize(
    ("line", "asked"),
    [
        ("Inst linux-image-6.1.0-28-amd64 (6.1.119-1 Debian:12 [amd64])", {"packages": ["g++"]}),
        ("Inst linux-image-6.1.0-28-amd64 [6.1.119-1] (6.1.119-2 Debian:12 [amd64])", {"packages": ["g++"]}),
        ("Inst linux-image-6.1.0-28-amd64 (6.1.119-1 Debian:12 [amd64])", {"mend": True}),
        ("Inst linux-image-6.1.0-28-amd64 (6.1.119-1 Debian:12 [amd64])", {"reinstall": ["linux-headers-amd64"]}),
    ],
)
def test_no_transaction_brings_a_kernel_unasked(host, line, asked):
    host.answer("--simulate", line)
    with pytest.raises(HostError, match=r"(?s)add the kernel linux-image-6\.1\.0-28-amd64.*Upgrade the whole kernel"):
        apply_transaction(host.machine, asked)
    assert all("--simulate" in call for call in host.calls if " install " in call)


def test_a_kernel_that_is_named_or_stays_as_it_is_passes():
    changes = [Change("kernel", "1", "2"), Change("kernel-core", "1", "2"), Change("kernel-rt", "3", "3")]
    assert unplanned_kernels([*changes, Change("kernel-debug-core", "1", "4")], ["kernel"]) == ["kernel-debug-core 4"]


def test_dnfs_plugin_for_locks_brings_no_kernel(host):
    host.answer("versionlock add", rc=1, stderr="No such command: versionlock.")
    host.answer("rpm --query --all", "kernel-core\t5.14.0-503.el9\tRocky\n")
    host.answer("--assumeno", DNF_ADDS_A_KERNEL, rc=1)
    with pytest.raises(HostError, match=r"add the kernel kernel-core 5\.14\.0-570"):
        Dnf(host.machine).set_holds(["nvidia-driver"], True)
    assert all("--assumeno" in call for call in host.calls if " install " in call)


@pytest.mark.parametrize(("more", "installs"), [("", True), ("Inst linux-image-6.1.0-28-amd64 (6.1.119-1 D)", False)])
def test_dpkg_repack_brings_no_kernel(host, tmp_path_factory, more, installs):
    host.answer("--simulate", f"Inst dpkg-repack (1.52 Debian)\n{more}")
    Apt(host.machine).save_package("libcuda1", "535.1-1", str(tmp_path_factory.mktemp("saved")))
    assert any(call.endswith("--no-remove install dpkg-repack") for call in host.calls) == installs


def test_a_signed_module_that_the_driver_has_left_behind_gets_advice(host):
    module = "linux-modules-nvidia-470-5.11.0-44-generic"
    host.answer("--simulate", f" {module} : Depends: nvidia-kernel-common-470 (<= 470.86-1) but 470.103.01", rc=100)
    with pytest.raises(HostError, match="another version of the driver: upgrade the kernel"):
        apply_transaction(host.machine, {"packages": [module]})


def test_a_metapackage_that_was_left_out_is_a_warning_and_no_step(host):
    host.add_card("0000:01:00.0", "2204", "nvidia")
    host.add_driver()
    host.write("/sys/module/nvidia/version", DRIVER)
    host.add_package("linux-image-amd64")
    plan = host.plan(roles=["nvidia_driver"])
    assert plan["steps"] == []
    assert plan["warnings"][-1].endswith("apt-get install linux-image-amd64 linux-headers-amd64")
    record = host_record("gpu1", Run(host.facts(), plan, last_plan=plan, level="none"), "now")
    assert (record["status"], record["messages"]) == ("converged", plan["warnings"][-1:])


def rpm_arguments(host, os_release, release, *packages):
    host.write("/etc/os-release", os_release)
    host.add_card("0000:01:00.0", "2204")
    host.answer("rpm --query --all", "".join(f"{name}\t{version}\tMaker\n" for name, version in packages))
    facts = {**host.facts(), "kernel": release}
    facts["managed"]["kernels"][0]["release"] = release
    return {"host": facts, "installable_only": True, "roles": ["nvidia_driver"], "stack_options": {}}


def optional(plan):
    return plan["work"]["nvidia_driver"]["driver"]["transaction"]["optional"]


def test_dkms_gets_the_headers_that_match_each_installed_core_also_from_a_bundle(host):
    old, new = "5.14.0-503.el9", "5.14.0-503.2.1.el9_5"
    packages = [("kernel-core", new), ("kernel-core", old), ("kernel-modules-core", new), ("kernel-debug-core", old)]
    arguments = rpm_arguments(host, "ID=rocky\nID_LIKE=rhel\nVERSION_ID=9.5\n", f"{new}.x86_64", *packages)
    plan = make_plan(arguments)
    assert sorted(optional(plan)) == [f"kernel-debug-devel-matched={old}", f"kernel-devel-matched={new}"]
    assert optional(fresh_host_plan(arguments, plan)) == optional(plan)


@pytest.mark.parametrize(("name", "version"), [("kernel", "6.1.150-1.amzn2023"), ("kernel6.12", "6.12.40-6.amzn2023")])
def test_amazons_extra_modules_are_those_of_the_installed_kernel(host, name, version):
    arguments = rpm_arguments(host, "ID=amzn\nVERSION_ID=2023\n", f"{version}.x86_64", (name, version))
    assert optional(make_plan(arguments)) == [f"{name}-modules-extra={version}"]
