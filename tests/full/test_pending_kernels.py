"""Hosts whose archives offer a newer kernel than they have. Each test goes on from the one before."""

import json

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._host.version_order import rpm_order
from lab.driving import CHECKOUT, has_clean_packages, loaded_driver
from lab.stand_ins import system_of
from lab.vendor.kernel_updates import OLD_DRIVER, PENDING
from lab.vendor.systems import KERNELS
from support.versions import random_pairs, sign

NOBLE, JAMMY = "rtx3090-ubuntu2404-secureboot", "rtx3090-ubuntu2204-secureboot"
DEBIAN, ROCKY, LEAP = "rtx3090-debian12", "rtx3090-rocky9", "rtx3090-leap15-secureboot"
NAMES = (NOBLE, JAMMY, DEBIAN, ROCKY, LEAP)
MODULES = "linux-modules-nvidia-580-server-open-generic"
BRINGS_A_KERNEL = {NOBLE: "linux-image-generic", ROCKY: "kernel-devel-matched", LEAP: "kernel-default-extra"}
BESIDE_DEBS = "cd /etc/apt && sed 's#/archive/#/updates/#' {} > sources.list.d/updates.list && apt-get -qq update"
BESIDE_RPMS = "cd /etc/{} && sed 's/base\\b/updates/; s#/archive/#/updates/#' base.repo > updates.repo"
OFFERS = {
    # The metapackages of the installed kernel have left this archive.
    NOBLE: "sed -i 's#/archive/#/updates/#' /etc/apt/sources.list && apt-get -qq update",
    # Here they are still to be had, and the driver has moved on with the kernel.
    JAMMY: BESIDE_DEBS.format("sources.list"),
    DEBIAN: BESIDE_DEBS.format("sources.list.d/kernels.list"),
    ROCKY: BESIDE_RPMS.format("yum.repos.d") + f" && dnf -qy install kernel-core-{KERNELS['el']}",
    LEAP: BESIDE_RPMS.format("zypp/repos.d"),
}


@pytest.fixture(scope="module")
def lab(stand_ins):
    lab = stand_ins(*NAMES)
    for name in NAMES:
        lab.host(name).check_output(OFFERS[name])
    return lab


def has_only_its_own_kernel(lab, name):
    return lab.host(name).check_output("ls /boot/vmlinuz-*") == f"/boot/vmlinuz-{KERNELS[system_of(name).kernel]}"


def test_each_package_manager_is_refused_a_kernel_that_was_not_named(lab, tmp_path):
    task = {"gpulab.cuda.package_transaction": {"transaction": {"packages": ["{{ asked[inventory_hostname] }}"]}}}
    play = {"hosts": list(BRINGS_A_KERNEL), "gather_facts": False, "become": True, "tasks": [task]}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    output = lab.play(tmp_path / "play.yml", installed_in=CHECKOUT / "collections", asked=BRINGS_A_KERNEL).output
    for manager, kernel in (("apt", "linux-image-6.8.0-60"), ("dnf", "kernel-core"), ("zypper", "kernel-default")):
        assert f"{manager} would also add the kernel {kernel}" in output
    assert all(has_only_its_own_kernel(lab, name) for name in BRINGS_A_KERNEL)


def test_a_driver_is_installed_for_the_kernel_that_is_there(lab):
    run = lab.play("site.yml", nvidia_driver_source="{{ 'nvidia' if 'debian' in inventory_hostname else 'auto' }}")
    assert run.statuses == dict.fromkeys(NAMES, "changed")
    for name in NAMES:
        assert (name, has_only_its_own_kernel(lab, name), has_clean_packages(lab.host(name))) == (name, True, True)
    assert (loaded_driver(lab.host(JAMMY)), lab.host(JAMMY).package(MODULES).version) == (OLD_DRIVER, "6.8.0-51.52")
    assert lab.host(DEBIAN).package("linux-headers-amd64").version == "6.1.0-99.1"
    assert [name for name in NAMES if "next kernel update" in run.told(name)] == [NOBLE]


def test_a_host_without_the_metapackage_converges_and_the_advice_brings_a_whole_kernel(lab):
    host, run = lab.host(NOBLE), lab.play("site.yml", "--limit", NOBLE)
    assert run.statuses == {NOBLE: "converged"}
    (advice,) = [line.rpartition(": ")[2] for line in run.told(NOBLE).splitlines() if MODULES in line]
    host.check_output(f"{advice} --yes")
    assert host.package(f"linux-modules-extra-{PENDING['ubuntu']}").is_installed
    assert host.check_output(f"modinfo -k {PENDING['ubuntu']} -F version nvidia") == OLD_DRIVER


def test_versions_are_ordered_as_rpm_orders_them(lab):
    pairs = random_pairs(1000, ["~", "^", "_"])
    script = "".join(f'print(rpm.vercmp("{first}", "{second}") .. " ")\n' for first, second in pairs)
    said = lab.host(ROCKY).check_output("rpm --eval %s", f"%{{lua:{script}}}").split()
    assert dict(zip(pairs, map(int, said), strict=True)) == {pair: sign(*map(rpm_order, pair)) for pair in pairs}
