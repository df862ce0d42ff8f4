import time
from concurrent.futures import ThreadPoolExecutor

from lab.driving import bound_drivers

BOOT_ID = "cat /proc/sys/kernel/random/boot_id"


def test_a_module_that_does_not_build_leaves_the_host_on_nouveau(start):
    lab = start(["k80"])
    k80 = lab.host("k80")
    k80.check_output(
        "mkdir /etc/dkms && echo %s > /etc/dkms/nvidia-tesla-470.conf", "MAKE[0]='echo error: staged fault; false'"
    )
    boot = k80.check_output(BOOT_ID)

    run = lab.play("site.yml")

    assert run.statuses == {"k80": "failed"}
    assert "error: staged fault" in run.records["k80"]["messages"][0]
    assert k80.check_output(BOOT_ID) == boot
    assert k80.check_output("dpkg --audit") == ""
    assert "blacklist nouveau" not in k80.check_output("modprobe --showconfig")
    assert "nouveau.conf" not in k80.check_output("lsinitramfs /boot/initrd.img-*")


def interrupt_the_build(lab, fault):
    k80 = lab.host("k80")
    with ThreadPoolExecutor() as pool:
        run = pool.submit(lab.play, "site.yml", "--tags", "nvidia_driver")
        while not run.done() and k80.run("ls /var/lib/dkms/nvidia*/*/build/make.log").rc:
            time.sleep(2)
        k80.run(fault)
        return run.result()


def test_a_host_that_is_lost_during_the_build_is_still_reported(start):
    run = interrupt_the_build(start(["k80"]), "systemctl poweroff --force --force")
    assert (run.status, run.statuses) == (2, {"k80": "unreachable"})


def test_a_build_that_a_reset_cut_short_is_finished_by_the_next_run(start):
    lab = start(["k80"])
    k80 = lab.host("k80")
    assert interrupt_the_build(lab, "systemctl reboot --force --force").statuses["k80"] in ("failed", "unreachable")
    deadline = time.monotonic() + 90
    while k80.run("true").rc and time.monotonic() < deadline:
        time.sleep(1)
    assert k80.check_output("dpkg --audit") != ""

    assert lab.play("site.yml", "--tags", "nvidia_driver").statuses == {"k80": "changed"}
    assert (bound_drivers(k80), k80.check_output("dpkg --audit")) == (["nvidia", "nvidia"], "")
