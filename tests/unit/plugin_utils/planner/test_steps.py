import json
import shutil

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._host.paths import STATE
from ansible_collections.gpulab.cuda.plugins.module_utils._host.system import SECURE_BOOT
from ansible_collections.gpulab.cuda.plugins.plugin_utils._model.errors import InputError
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan
from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.record import Run, judge
from support.fake_host import DRIVER, KERNEL
from support.planning import clashes

DRIVER_ONLY = {"roles": ["nvidia_driver"]}


def driver_work(host, **wishes):
    return host.plan(**DRIVER_ONLY, **wishes)["work"].get("nvidia_driver")


def status(host, **wishes):
    return judge(Run(host.facts(), host.plan(**DRIVER_ONLY, **wishes), level="install"))[0]


@pytest.fixture
def rtx3090(host):
    host.add_card("0000:01:00.0", "2204", "nouveau")
    return host


@pytest.fixture
def awaiting_reboot(rtx3090):
    rtx3090.add_driver()
    rtx3090.write(STATE, json.dumps({"format": 1, **driver_work(rtx3090)["entries"]}))
    return rtx3090


@pytest.fixture
def working(awaiting_reboot):
    awaiting_reboot.add_card("0000:01:00.0", "2204", "nvidia")
    awaiting_reboot.write("/sys/module/nvidia/version", DRIVER)
    return awaiting_reboot


def test_a_k80_gets_its_branch_and_a_toolkit_without_another_driver(host):
    host.add_card("0000:01:00.0", "102d")
    host.add_package("linux-image-cloud-amd64")
    work = host.plan()["work"]
    assert work["nvidia_driver"]["driver"]["transaction"]["packages"] == [
        f"linux-headers-{KERNEL}",
        "linux-headers-cloud-amd64",
        "nvidia-tesla-470-kernel-dkms=driver",
        "libnvidia-tesla-470-cuda1=driver",
        "nvidia-tesla-470-smi=driver",
        "libnvidia-tesla-470-cfg1=driver",
        "nvidia-persistenced",
    ]
    assert work["cuda_toolkit"]["transactions"][0]["placeholder"]["provides"] == [
        "libcuda-11.8-1",
        "libnvidia-ml.so.1 (= 520)",
    ]
    assert work["torch"]["environment"]["requirements"] == ["numpy<2"]


def test_the_default_branch_needs_no_placeholder(rtx3090):
    assert rtx3090.plan()["work"]["cuda_toolkit"]["transactions"][0]["placeholder"] is None


def test_a_desktop_gets_the_display_driver(rtx3090):
    rtx3090.write("/usr/bin/Xorg")
    assert "nvidia-driver=driver" in driver_work(rtx3090)["driver"]["transaction"]["packages"]


def test_companions_match_torch_and_come_from_its_index(rtx3090):
    wishes = {"torch": "2.7.1+cu118", "torch_source": "auto", "mirrors": {"pytorch": "https://mirror.test/"}}
    environment = rtx3090.plan(**wishes, torch_packages="torchvision, scipy>=1.10,<2")["work"]["torch"]["environment"]
    assert environment["torch_requirements"] == ["torch==2.7.1+cu118", "torchvision==0.22.1"]
    assert environment["requirements"] == ["numpy", "scipy<2,>=1.10"]
    assert environment["torch_index"] == "https://mirror.test/whl/cu118"


def test_no_reboot_before_the_module_is_built(rtx3090):
    assert driver_work(rtx3090, reboot="when_needed")["next"] == "install"


def test_a_skipped_reboot_stays_due_without_further_changes(awaiting_reboot):
    assert (driver_work(awaiting_reboot), status(awaiting_reboot)) == (None, "reboot_required")
    assert driver_work(awaiting_reboot, reboot="when_needed")["next"] == "reboot"


def test_the_controller_is_never_rebooted(awaiting_reboot):
    facts = {**awaiting_reboot.facts(), "controller": True}
    result = make_plan({"host": facts, "installable_only": True, "reboot": "when_needed", **DRIVER_ONLY})
    assert (result["work"], result["steps"][0]["waits_for"]) == ({}, "it is the controller")


def test_a_reboot_that_did_not_help_fails_the_host_and_is_not_repeated(awaiting_reboot):
    awaiting_reboot.write("/proc/sys/kernel/random/boot_id", "second-boot")
    assert (driver_work(awaiting_reboot, reboot="when_needed"), status(awaiting_reboot)) == (None, "failed")


def test_an_upgrade_under_the_loaded_module_needs_a_reload_or_under_a_display_a_reboot(working):
    working.write("/proc/sys/kernel/random/boot_id", "second-boot")
    assert status(working) == "converged"
    working.write("/sys/module/nvidia/version", "535.247.01")
    assert driver_work(working)["next"] == "reload"
    working.write("/sys/module/nvidia_drm/refcnt", "2")
    assert status(working) == "reboot_required"


def test_state_of_format_1_is_read_and_a_later_one_is_left_alone(awaiting_reboot):
    awaiting_reboot.write(STATE, '{"format": 1, "reboot": {"boot_id": "first-boot", "loaded_version": null}}')
    assert driver_work(awaiting_reboot) is None
    awaiting_reboot.write(STATE, '{"format": 2}')
    with pytest.raises(InputError, match="later release"):
        awaiting_reboot.plan()


def test_a_lost_module_is_rebuilt_and_a_lost_file_reinstalled(working):
    working.path(f"/lib/modules/{KERNEL}/updates/dkms/nvidia-current.ko").unlink()
    working.path("/usr/lib/nvidia/libcuda1").unlink()
    assert driver_work(working)["driver"]["transaction"]["reinstall"] == ["libcuda1"]
    work = driver_work(working, done=["install"])
    assert work["builds"][0] == ["dkms", "install", "--force", f"nvidia-current/{DRIVER}", "-k", KERNEL]


def test_a_driver_that_could_not_be_loaded_holds_back_the_whole_host(working):
    working.write("/sys/module/nvidia_drm/refcnt", "2")
    result = working.plan(driver="470")
    assert (result["work"], judge(Run(working.facts(), result, level="install"))[0]) == ({}, "deferred")


def test_secure_boot_stops_a_module_that_would_be_rejected(rtx3090):
    rtx3090.write(SECURE_BOOT, "\x06\x00\x00\x00\x01")
    assert "mokutil --import" in rtx3090.plan()["conflicts"][0]["message"]


def test_another_system_is_refused_before_any_change(rtx3090):
    rtx3090.write("/etc/os-release", "ID=arch\n")
    result = rtx3090.plan()
    assert (clashes(result), result["work"]) == ([{"os", "driver"}], {})


def test_someone_elses_folder_is_not_taken_for_torch(working):
    working.write("/opt/torch/thesis.tex")
    result = working.plan()
    assert "torch" not in result["work"]
    assert any("someone else's files" in warning for warning in result["warnings"])


def test_a_driver_that_answers_is_never_installed_over(host):
    host.add_card("0000:01:00.0", "2204", "nvidia")
    host.write("/usr/bin/nvidia-smi")
    host.answer("nvidia-smi -q", "Driver Version : 580.95.05\nGPU 00000000:01:00.0\n")
    assert (host.plan()["driver"]["version"], driver_work(host)) == ("580.95.05", None)


def test_torch_is_not_replaced_under_a_running_job(working):
    facts = {**working.facts(), "torch": {"version": "2.7.1", "variant": "cu126"}}
    facts["busy"] = [{"kind": "gpu_job", "user": "student", "pid": 7, "process": "python"}]
    result = make_plan({"host": facts, "installable_only": True, "torch": "latest"})
    assert (result["work"], "student runs python (pid 7)" in result["deferred"]) == ({}, True)


def test_a_driver_that_dkms_has_forgotten_is_registered_again(working):
    shutil.rmtree(working.path(f"/var/lib/dkms/nvidia-current/{DRIVER}"))
    assert [command[0] for command in driver_work(working)["builds"]] == ["dkms", "depmod"]


def test_an_environment_whose_python_is_gone_is_built_anew(working):
    working.write("/opt/torch/pyvenv.cfg", "prompt = gpulab-torch")
    working.write("/opt/torch/lib/python3.9/site-packages/torch/version.py", "__version__ = '2.8.0'\ncuda = '12.8'")
    environment = working.plan()["work"]["torch"]["environment"]
    assert (environment["rebuild"], environment["python"]) == (True, "/usr/bin/python3.11")


def test_a_kernel_whose_image_is_elsewhere_still_gets_headers(rtx3090):
    rtx3090.path(f"/lib/modules/{KERNEL}/modules.dep").unlink()
    rtx3090.path(f"/boot/vmlinuz-{KERNEL}").unlink()
    assert f"linux-headers-{KERNEL}" in driver_work(rtx3090)["driver"]["transaction"]["packages"]
