import subprocess

from lab.driving import bound_drivers, is_untouched, loaded_driver

NAME = "rtx3090-ubuntu2404"
ONLY_THE_DRIVER = ("site.yml", "--tags", "nvidia_driver", "--limit", NAME)


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_the_driver_is_built_and_held_and_waits_for_its_reboot(root):
    assert root.check_output("dkms status").startswith("nvidia/580.")
    assert "nvidia-dkms-580-open" in root.check_output("apt-mark showhold")
    assert bound_drivers(root) == ["nouveau"]


def test_a_busy_host_is_not_rebooted(lab, root, student):
    with subprocess.Popen(
        [*student.backend.ssh, "echo in; cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as login:
        login.stdout.readline()
        run = lab.play(*ONLY_THE_DRIVER, gpu_reboot="when_idle")
    assert (run.statuses, bound_drivers(root)) == ({NAME: "reboot_required"}, ["nouveau"])
    assert "student is logged in" in run.told(NAME)


def test_an_idle_host_reboots_into_the_driver(lab, root):
    assert lab.play(*ONLY_THE_DRIVER, gpu_reboot="when_idle").statuses == {NAME: "changed"}
    assert (bound_drivers(root), loaded_driver(root)) == (["nvidia"], "580.196.11")
