"""The slow runs: whole converges of fresh hosts, beyond the Molecule scenarios."""

import contextlib
import os

import pytest

from lab import hosts
from lab.driving import Lab, bound_drivers, cudnn_of_a_students_program, install_collection


@pytest.fixture
def start(tmp_path_factory):
    with contextlib.ExitStack() as labs:
        yield lambda names, suite="bookworm": Lab(
            labs.enter_context(hosts.running(f"full-{os.getpid()}", names, suite)), tmp_path_factory
        )


@pytest.mark.parametrize(
    ("source", "name", "suite", "driver", "cudnn"),
    [
        ("tarball", "rtx3090", "bookworm", "535.", "91002"),
        ("git", "k80", "bookworm", "470.", "8500"),
        ("tarball", "rtx3090", "trixie", "550.", "92900"),
    ],
)
def test_the_installed_collection_converges_a_fresh_host(start, tmp_path, source, name, suite, driver, cudnn):
    lab = start([name, "nocard"], suite)
    place = install_collection(source, tmp_path)
    first = lab.play("gpulab.cuda.site", installed_in=place)
    assert (first.status, first.statuses) == (0, {name: "changed", "nocard": "no_gpu"})
    assert "WARNING" not in first.output
    assert set(bound_drivers(lab.host(name))) == {"nvidia"}
    assert lab.host(name).file("/sys/module/nvidia/version").content_string.startswith(driver)
    assert cudnn_of_a_students_program(lab.host(name, "student")) == cudnn
    second = lab.play("gpulab.cuda.site", installed_in=place)
    assert (second.statuses[name], second.changed(name)) == ("converged", 0)


def test_a_module_that_does_not_build_leaves_the_host_on_nouveau(start):
    lab = start(["k80"])
    k80 = lab.host("k80")
    k80.check_output(
        "mkdir /etc/dkms && echo %s > /etc/dkms/nvidia-tesla-470.conf", "MAKE[0]='echo error: staged fault; false'"
    )
    boot = k80.check_output("cat /proc/sys/kernel/random/boot_id")

    run = lab.play("site.yml")

    assert run.statuses == {"k80": "failed"}
    assert "error: staged fault" in run.records["k80"]["messages"][0]
    assert k80.check_output("cat /proc/sys/kernel/random/boot_id") == boot
    assert k80.check_output("dpkg --audit") == ""
    assert "blacklist nouveau" not in k80.check_output("modprobe --showconfig")
    assert "nouveau.conf" not in k80.check_output("lsinitramfs /boot/initrd.img-*")
