import subprocess

from lab.driving import bound_drivers, is_untouched

ONLY_THE_DRIVER = ("site.yml", "--tags", "nvidia_driver", "--limit", "rtx3090")


def boot_id(host):
    return host.check_output("cat /proc/sys/kernel/random/boot_id")


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_driver_535_is_built_with_what_keeps_it_working(root):
    assert root.check_output("dkms status").startswith("nvidia-current/535.")
    assert root.package("linux-headers-amd64").is_installed
    assert root.service("nvidia-persistenced").is_enabled
    assert "gpulab-nvidia.conf" in root.check_output("lsinitramfs /boot/initrd.img-*")
    assert not root.package("xserver-xorg-core").is_installed


def test_the_skipped_reboot_is_remembered(lab, root):
    run = lab.play(*ONLY_THE_DRIVER, gpu_reboot="never", gpu_verify_level="device")
    assert (run.status, run.statuses, run.changed("rtx3090")) == (0, {"rtx3090": "reboot_required"}, 0)
    assert run.checks("rtx3090")["driver_sees_cards"]["status"] == "not_run"
    assert bound_drivers(root) == ["nouveau"]


def test_a_busy_host_is_not_rebooted(lab, root, student):
    before = boot_id(root)
    with subprocess.Popen(
        [*student.backend.ssh, "echo in; cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as login:
        login.stdout.readline()
        run = lab.play(*ONLY_THE_DRIVER, gpu_reboot="when_idle", gpu_idle_command="exit 3")
    assert run.statuses == {"rtx3090": "reboot_required"}
    assert "student is logged in and gpu_idle_command says" in run.records["rtx3090"]["messages"][0]
    assert boot_id(root) == before


def test_an_idle_host_reboots_into_the_driver(lab, root):
    before = boot_id(root)
    assert lab.play(*ONLY_THE_DRIVER, gpu_reboot="when_idle", gpu_idle_command="true").statuses == {
        "rtx3090": "changed"
    }
    assert boot_id(root) != before
    assert bound_drivers(root) == ["nvidia"]
    assert root.file("/sys/module/nvidia/version").content_string.startswith("535.")


def test_a_driver_whose_successor_could_not_be_loaded_is_not_replaced(lab, root):
    root.check_output("lab-files > /run/lab-files")
    wishes = {"nvidia_driver_version": 470, "gpu_reboot": "never", "nvidia_driver_reload": False}
    assert lab.play("site.yml", "--limit", "rtx3090", **wishes).statuses == {"rtx3090": "deferred"}
    assert is_untouched(root)
