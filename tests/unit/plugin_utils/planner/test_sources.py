"""What each system is asked to install, and from where."""

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._host.system import SECURE_BOOT
from ansible_collections.gpulab.cuda.plugins.plugin_utils._model.errors import InputError
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.common.stack_options import (
    read_batches,
    read_stack_options,
)
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan
from support.planning import clashes, plan, stack

SYSTEMS = ("ubuntu 22.04", "ubuntu 24.04", "linuxmint 21.3", "pop 22.04", "debian 12", "debian 13", "rocky 8.10")
SYSTEMS += ("rhel 9.5", "amzn 2023", "opensuse-leap 15.6")
LIKE = {"ubuntu": "debian", "rocky": "rhel", "opensuse-leap": "suse", "linuxmint": "ubuntu"}


def real_plan(host, system, card="2204", facts=None, **wishes):
    name, version = system.split()
    host.write("/etc/os-release", f"ID={name}\nID_LIKE={LIKE.get(name, '')}\nVERSION_ID={version}\n")
    host.add_card("0000:01:00.0", card, "nouveau")
    described = {**host.facts(), "kernel": "6.8.0-51-generic", **(facts or {})}
    return make_plan({"host": described, "installable_only": True, "cudnn": "none", "torch": "none", **wishes})


def driver_transaction(*arguments, **wishes):
    return real_plan(*arguments, **wishes)["work"]["nvidia_driver"]["driver"]["transaction"]


@pytest.mark.parametrize("card", ["GTX 1080 Ti", "H100", "RTX 5090"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_each_generation_gets_a_full_plan_that_the_roles_can_install(system, card):
    assert None not in stack(plan(card, system, installable_only=True))


@pytest.mark.parametrize(
    ("system", "card"), [("ubuntu 18.04", "RTX 5090"), ("fedora 44", "GTX 1080 Ti"), ("rhel 10", "K80")]
)
def test_elsewhere_a_part_that_is_left_out_has_its_reason(system, card):
    result = plan(card, system, installable_only=True)
    missing = [
        title
        for title, part in zip(("driver", "CUDA toolkit", "cuDNN", "torch"), stack(result), strict=True)
        if not part
    ]
    assert missing
    assert result["conflicts"] or all(
        any(f"{title} is left out: " in text for text in result["warnings"]) for title in missing
    )


@pytest.mark.parametrize(
    ("system", "wishes", "packages"),
    [
        ("ubuntu 22.04", {"driver": "570"}, {"nvidia-dkms-570-open=driver", "libnvidia-compute-570=driver"}),
        (
            "ubuntu 24.04",
            {"driver": "595", "kernel_module": "proprietary"},
            {"nvidia-dkms=driver", "nvidia-driver-pinning-595"},
        ),
        ("ubuntu 24.04", {"driver": "580", "driver_source": "distro"}, {"nvidia-utils-580-server=driver"}),
        ("debian 13", {}, {"nvidia-kernel-open-dkms=driver", "nvidia-driver-cuda=driver"}),
        ("amzn 2023", {}, {"kmod-nvidia-open-dkms=driver", "dkms"}),
        ("opensuse-leap 15.6", {"driver": "580", "kernel_module": "proprietary"}, {"nvidia-driver-G06=driver"}),
    ],
)
def test_the_drivers_packages(host, system, wishes, packages):
    assert packages <= set(driver_transaction(host, system, **wishes)["packages"])


@pytest.mark.parametrize(
    ("system", "arch", "key_url", "fingerprint"),
    [
        ("linuxmint 21.3", "x86_64", "ubuntu2204/x86_64/3bf863cc.pub", "EB693B3035CD5710E231E123A4B469963BF863CC"),
        ("debian 13", "aarch64", "debian13/sbsa/8793F200.pub", "02182E60104FCDC26EAE1B8597A5D4CB8793F200"),
        ("rocky 10.0", "x86_64", "rhel10/x86_64/CDF6BA43.pub", "327FC5D76A76DC2099AEF71F7ABC4241CDF6BA43"),
    ],
)
def test_each_system_has_its_repository_and_key(host, system, arch, key_url, fingerprint):
    (repository,) = driver_transaction(host, system, facts={"arch": arch})["repositories"]
    assert repository["key_url"] == f"https://developer.download.nvidia.com/compute/cuda/repos/{key_url}"
    assert repository["fingerprints"] == [fingerprint]


def test_a_toolkit_that_the_repository_lacks_comes_from_its_runfile_with_a_gcc_of_its_own(host):
    work = real_plan(host, "ubuntu 24.04", toolkit="11.8", mirrors={"nvidia": "https://mirror.test"})["work"][
        "cuda_toolkit"
    ]
    (runfile,) = work["runfiles"]
    assert runfile["urls"] == [
        "https://mirror.test/compute/cuda/11.8.0/local_installers/cuda_11.8.0_520.61.05_linux.run"
    ]
    assert runfile["checksum"].startswith("sha256:9223c4af")
    assert (work["transactions"][0]["packages"], work["compilers"][0]["links"][0]["src"]) == (
        ["g++-11"],
        "/usr/bin/gcc-11",
    )


def test_the_kernels_own_gcc_builds_the_module(host):
    host.write(f"/boot/config-{host.facts()['kernel']}", "CONFIG_GCC_VERSION=120300\n")
    transaction = driver_transaction(host, "ubuntu 22.04")
    assert ("gcc-12" in transaction["packages"], transaction["environment"]) == (True, {"CC": "gcc-12"})


@pytest.mark.parametrize(
    ("system", "driver", "package"),
    [
        ("ubuntu 22.04", "570", "nvidia-fabricmanager-570"),
        ("rocky 9.5", "570", "nvidia-fabric-manager"),
        ("rocky 9.5", "580", "nvidia-fabricmanager"),
    ],
)
def test_fabric_manager_follows_the_driver(host, system, driver, package):
    assert (
        f"{package}=driver" in driver_transaction(host, system, "2330", {"nvswitch": True}, driver=driver)["packages"]
    )


def test_an_nvswitch_rules_out_a_source_without_fabric_manager(host):
    assert clashes(real_plan(host, "debian 12", "2330", {"nvswitch": True}, driver_source="distro")) == [
        {"gpu", "driver", "source"}
    ]


def test_secure_boot_takes_signed_modules_or_stops_with_guidance(host):
    host.write(SECURE_BOOT, "\x06\x00\x00\x00\x01")
    suse = driver_transaction(host, "opensuse-leap 15.6", facts={"kernel": "6.4.0-150600.23.25-default"})
    assert (suse["anchor"], suse["hold"]) == ("nvidia-open-driver-G07-signed-cuda-kmp-default", None)
    stopped = real_plan(host, "rocky 9.5")
    assert (stopped["work"], "mokutil --import" in stopped["conflicts"][0]["message"]) == ({}, True)
    assert real_plan(host, "ubuntu 24.04", facts={"dkms_key_enrolled": True})["driver"]["source"] == "distro"


@pytest.mark.parametrize("system", ["arch 20260101", "centos 7", "ubuntu 25.10"])
def test_another_system_is_refused_even_where_only_a_file_would_be_written(host, system):
    host.add_toolkit("12.8", "12.8.93")
    result = real_plan(host, system, driver="none")
    assert (clashes(result), result["work"]) == ([{"os"}], {})
    assert "the roles install on Ubuntu" in result["conflicts"][0]["message"].replace("The", "the")


def test_a_jetson_is_left_to_jetpack(host):
    host.write("/etc/nv_tegra_release")
    host.write("/proc/device-tree/compatible", "nvidia,tegra234")
    host.write("/etc/os-release", "ID=ubuntu\nVERSION_ID=22.04\n")
    result = make_plan({"host": {**host.facts(), "arch": "aarch64"}, "installable_only": True, "torch": "none"})
    assert (result["feasible"], result["work"]) == (True, {})
    assert "JetPack" in result["reasons"][0]


@pytest.mark.parametrize(
    ("variable", "field", "spellings", "expected"),
    [
        ("gpu_busy_wait", "busy_wait", [1800, "1800", "30m", " 30 minutes ", 1800.0], 1800),
        ("nvidia_driver_hold", "hold", [False, "False", "no", "off"], False),
        ("container_toolkit_users", "users", [["ann", "bo"], "ann, bo", "ann bo", "['ann', 'bo']"], ("ann", "bo")),
        (
            "nvidia_driver_options",
            "module_options",
            [{"NVreg_A": False}, "NVreg_A=0", ["NVreg_A=0"], "{nvidia: {NVreg_A: 0}}"],
            {"nvidia": "NVreg_A=0"},
        ),
        ("gpu_keys", "keys", [{"nvidia": "ab12 " * 10}, {"nvidia": ["0x" + "AB12" * 10]}], {"nvidia": ["AB12" * 10]}),
    ],
)
def test_options_as_people_type_them(variable, field, spellings, expected):
    assert [getattr(read_stack_options({variable: one}), field) for one in spellings] == [expected] * len(spellings)


@pytest.mark.parametrize(
    "wrong",
    [
        {"nvidia_driver_options": "a=1\ninstall nvidia /bin/sh"},
        {"gpu_keys": {"nvidia": "3bf863cc"}},
        {"gpu_checksums": {"a.run": "1234"}},
        {"container_toolkit_users": "--delete"},
        {"gpu_busy_wait": "soon"},
        {"gpu_serial": 0},
        {"gpu_max_failures": "-1"},
    ],
)
def test_a_wrong_option_is_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        read_stack_options(wrong)


@pytest.mark.parametrize("typed", ["", None, [1, "25%"], "1,25%", "[1, '25%']", "1 25 %"])
def test_batches(typed):
    assert read_batches(typed) == [1, "25%"]


def test_a_release_with_no_build_for_the_platform_says_so():
    (conflict,) = plan("RTX 3090", "windows 10", cudnn="8.2.4")["conflicts"]
    assert "asks for 8.2.4, but the catalog has no such build for this platform" in conflict["message"]
