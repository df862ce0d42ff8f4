"""The ids and names are from NVIDIA's g_nv_name_released.h, and the capability from its k8s-device-plugin."""

import pytest
import refresh_catalog

from ansible_collections.gpulab.cuda.plugins.plugin_utils._model.errors import InputError
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan
from support.fake_host import DRIVER, KERNEL
from support.planning import clashes, plan
from support.windows.facts import facts as windows_facts
from support.windows.machine import device

ADDRESS = "0000:01:00.0"
SYSFS = f"/sys/bus/pci/devices/{ADDRESS}"
GUEST_DRIVER = {"driver": {"version": "535.161.08"}}


def config(capability):
    """Power management, then the vendor's own capability."""
    space = bytearray(256)
    space[0x34], space[0x60:0x62] = 0x60, b"\x01\xd0"
    space[0xD0 : 0xD0 + len(capability)] = capability
    return bytes(space)


def add_a10(host, subsystem, driver=None, vendor="0x10de"):
    host.add_card(ADDRESS, "2236", driver)
    host.write(f"{SYSFS}/subsystem_vendor", vendor + "\n")
    host.write(f"{SYSFS}/subsystem_device", f"0x{subsystem}\n")


def load_driver(host, mode):
    host.write("/sys/module/nvidia/version", DRIVER)
    host.write("/usr/bin/nvidia-smi")
    host.answer(
        "nvidia-smi -q",
        f"Driver Version : {DRIVER}\nGPU 0000{ADDRESS}\n GPU Virtualization Mode\n  Virtualization Mode : {mode}\n",
    )


def refusal(result):
    assert (clashes(result), result["steps"], result["work"]) == ([{"gpu", "driver"}], [], {})
    return result["conflicts"][0]["message"]


def driver_steps(result):
    assert result["feasible"]
    return [step["action"] for step in result["steps"] if step["part"] == "driver"]


def test_a_guest_with_no_driver_is_known_by_its_subsystem_id(host):
    add_a10(host, "14bb", "nouveau")
    message = refusal(host.plan())
    assert "is a vGPU" in message
    assert "guest driver" in message
    assert "nvidia_driver_version to none" in message
    assert "vgpu_guest" in host.findings()
    assert {step["part"] for step in host.plan(driver="none")["steps"]} >= {"toolkit", "torch"}


def test_a_profile_that_the_catalog_lacks_is_known_by_its_capability(host):
    add_a10(host, "ffff")
    host.path(f"{SYSFS}/config").write_bytes(config(b"\x09\x00\x1bVF\x00\x16550.54.10\0r550_00\0\0\0"))
    assert "vGPU manager 550.54.10" in refusal(host.plan())


@pytest.mark.parametrize(("vendor", "subsystem"), [("0x10de", "1482"), ("0x1028", "14bb")])
@pytest.mark.parametrize("space", [config(b"\x09\x00\x14\x01"), config(b"\x05\x60"), b"\xde\x10" * 32])
def test_a_card_that_is_passed_through_gets_the_stock_driver(host, vendor, subsystem, space):
    add_a10(host, subsystem, vendor=vendor)
    host.path(f"{SYSFS}/config").write_bytes(space)
    assert "install" in driver_steps(host.plan())


@pytest.mark.parametrize(("mode", "reason"), [("VGPU", "is a vGPU"), ("Host VGPU", "run by NVIDIA's vGPU manager")])
def test_a_working_driver_is_kept_and_never_replaced_or_mended(host, mode, reason):
    host.add_card(ADDRESS, "2236", "nvidia")
    host.add_driver()
    host.path("/etc/modprobe.d/gpulab-nvidia.conf").unlink()
    load_driver(host, mode)
    kept = host.plan()
    assert driver_steps(kept) == []
    assert {step["part"] for step in kept["steps"]} >= {"toolkit", "torch"}
    for wish in ({"driver": "580"}, {"driver": "latest"}, {"kernel_module": "open"}):
        refused = host.plan(driver_source="auto", **wish)
        assert not refused["steps"]
        assert reason in refused["conflicts"][0]["message"]
    host.path("/usr/lib/nvidia/libcuda1").unlink()
    assert "is not in order" in refusal(host.plan())


def test_a_stock_driver_that_did_not_come_up_is_not_rebooted_for(host):
    add_a10(host, "14bb")
    host.add_driver()
    assert "No driver holds" in refusal(host.plan(reboot="when_needed"))


def test_a_guest_drivers_runfile_is_rebuilt_from_its_own_source(host):
    add_a10(host, "14bb")
    host.add_driver()
    host.write("/var/lib/dpkg/status")
    host.write("/usr/bin/nvidia-uninstall")
    host.write(f"/lib/modules/{KERNEL}/build/Makefile")
    host.add_kernel("99.0.0-1-amd64")
    result = host.plan(driver_source="auto")
    assert "repair" in driver_steps(result)
    assert not result["work"]["nvidia_driver"]["driver"]["runfile"]


def test_a_manager_whose_driver_is_gone_and_its_virtual_functions(host):
    host.add_card(ADDRESS, "2236")
    host.add_card("0000:01:00.4", "2236")
    host.link("/sys/bus/pci/devices/0000:01:00.4/physfn", f"../{ADDRESS}")
    host.write("/usr/bin/nvidia-vgpu-mgr")
    assert [gpu["address"] for gpu in host.facts()["gpus"]] == [ADDRESS]
    assert "take the vGPUs from its guests" in refusal(host.plan())


@pytest.mark.parametrize(
    "card",
    [
        "GRID A100-4C",
        "NVIDIA A10-4Q",
        "GRID A100D-2-20C",
        "H100XM-1-10CME",
        "NVIDIA RTXA6000-8Q",
        "GRID V100DX-16Q",
        {"pci_id": "10de:27b8", "subsystem_id": "10de:1731"},
        {"name": "L40S", "virtualization": "VGPU"},
    ],
)
def test_a_described_guest(card):
    assert "is a vGPU" in refusal(plan([card]))
    assert driver_steps(plan([card], has=GUEST_DRIVER)) == []


@pytest.mark.parametrize(
    "card", ["A100-SXM4-80GB", "GRID K520", "A10", {"name": "T4", "virtualization": "passthrough"}]
)
def test_a_described_card_of_the_hosts_own(card):
    assert "install" in driver_steps(plan([card]))


def test_an_unknown_mode_is_refused():
    with pytest.raises(InputError, match="'guest', but must be none, passthrough, vgpu"):
        plan([{"name": "T4", "virtualization": "guest"}])


def test_windows():
    def planned(subsystem, driver=None, wish="auto", **readings):
        gpu = device("2236", 1)
        gpu["id"] = gpu["id"].replace("12A4", subsystem)
        if driver:
            gpu |= {"DriverProvider": "NVIDIA", "DriverVersion": "32.0.15.5324"}
        host = windows_facts(driver=driver, devices=[gpu], **readings)
        return make_plan({"host": host, "installable_only": True, "driver": wish})

    assert "install" in driver_steps(planned("1482"))
    assert "is a vGPU" in refusal(planned("14BB"))
    assert driver_steps(planned("14BB", "553.24")) == []
    assert "is a vGPU" in refusal(planned("14BB", "553.24", "580"))
    assert "lacks nvcuda.dll" in refusal(planned("14BB", "553.24", system_files=[]))


def test_refreshing_the_catalog_adds_profiles_and_no_card(tmp_path):
    (tmp_path / "vgpus.csv").write_text("pci_id,subsystems\n10de:2236,14bc\n")
    refresh_catalog.vgpus('{ 0x2236, 0x1482, 0x10de, "A10" },\n{ 0x2236, 0x14bb, 0x10DE, "A10-4Q" },', tmp_path)
    assert refresh_catalog.read_table(tmp_path / "vgpus.csv") == [{"pci_id": "10de:2236", "subsystems": "14bb 14bc"}]
