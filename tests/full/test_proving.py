"""The checks on booted hosts: corrupt libraries, device files of a group, a job, and a stack built by hand."""

import json
import subprocess

import pytest

from lab.driving import CHECKOUT

APT, DNF = "rtx3090-ubuntu2404", "rtx3090-rocky9"
FOLDERS = {APT: "/usr/lib/x86_64-linux-gnu", DNF: "/usr/lib64"}
DEFAULTS = dict.fromkeys(("nvidia_driver_version", "cuda_toolkit_version", "cudnn_version", "torch_version"), "auto")
# Like the real ones, libcuda opens the card's device file, and nvidia-smi lists the cards' addresses.
WITH_A_CARD = """
set -e
echo GPU-a ok > /etc/lab-devices
echo '#include <fcntl.h>
#include <stdlib.h>
__attribute__((constructor)) static void start(void)
{ if (open("/dev/nvidia0", O_RDWR) < 0) setenv("FAULT", "init", 1); }' > /tmp/open.c
gcc -shared -fPIC -DDEVICES='"/etc/lab-devices"' -o /tmp/libcuda /tmp/libcuda.c /tmp/open.c
cp /tmp/libcuda /usr/lib/x86_64-linux-gnu/libcuda.so.1
sed -i '1a [ "$1" != --query-gpu=pci.bus_id ] || exec echo 00000000:01:00.0' /usr/bin/nvidia-smi
chgrp video /dev/nvidia0
chmod 660 /dev/nvidia0
"""


@pytest.fixture(scope="module")
def lab(stand_ins):
    lab = stand_ins(APT, DNF)
    assert set(lab.play("site.yml").statuses.values()) == {"changed"}
    return lab


def test_a_corrupt_library_fails_verify_and_site_mends_it(lab):
    lab.host(APT).check_output(f"truncate --size=0 {FOLDERS[APT]}/libcuda.so.1")
    lab.host(DNF).check_output(f"truncate --size=5000 {FOLDERS[DNF]}/libnvidia-ml.so.1")
    run = lab.play("verify.yml")
    assert (run.status, run.statuses) == (2, {APT: "failed", DNF: "failed"})
    assert "libcuda.so.1 does not load" in run.told(APT)
    assert "libnvidia-ml.so.1 does not load" in run.told(DNF)

    run = lab.play("site.yml")
    assert run.statuses == {APT: "changed", DNF: "changed"}
    assert [run.checks(name)["driver_libraries"]["status"] for name in FOLDERS] == ["passed", "passed"]


def test_verify_judges_what_is_there(lab):
    lab.host(DNF).check_output("echo ID=gentoo > /etc/os-release")
    for name in FOLDERS:
        nvcc = "#!/bin/sh\necho Cuda compilation tools, release 12.8, V12.8.93"
        lab.host(name).check_output("install -D /dev/null /opt/cuda/bin/nvcc && echo %s > /opt/cuda/bin/nvcc", nvcc)
    run = lab.play("verify.yml", **DEFAULTS)
    assert (run.status, run.statuses) == (0, {APT: "pending", DNF: "converged"})
    assert [list(run.checks(name)) for name in FOLDERS] == [["kernel_module", "driver_libraries", "nvcc"]] * 2

    run = lab.play("verify.yml", "--limit", APT, **{**DEFAULTS, "torch_version": "2.8"})
    assert (run.status, run.told(APT)) == (2, "Check torch failed: torch is not installed")


def prove_as_a_driver_change_does(lab, folder):
    """If this task fails, the change is undone."""
    plan = {"driver": {"branch": "580"}, "toolkits": [], "cudnn": None, "torch": None, "steps": []}
    task = {"import_tasks": str(CHECKOUT / "roles/nvidia_driver/tasks/steps/prove.yml")}
    play = {"hosts": APT, "gather_facts": False, "become": True, "roles": ["gpulab.cuda.gpu_plan"], "tasks": [task]}
    (folder / "prove.yml").write_text(json.dumps([play]))
    variables = {"gpu_verify_level": "device", "__nvidia_driver_step": {"plan": plan}}
    return lab.play(folder / "prove.yml", installed_in=CHECKOUT / "collections", **variables)


def test_the_device_checks_open_files_of_the_group_video_and_make_way_for_a_job(lab, tmp_path):
    root, at_the_device = lab.host(APT), {"gpu_verify_level": "device", "gpu_hosts": APT}
    root.check_output("printf %%s %s > /tmp/libcuda.c", (CHECKOUT / "tests/support/libcuda.c").read_text())
    root.check_output("sh -c %s", WITH_A_CARD)
    run = lab.play("verify.yml", **at_the_device)
    assert (run.statuses, run.checks(APT)["kernel_runs"]["cards"]) == ({APT: "converged"}, ["0000:01:00.0"])
    assert "student is not in the group video" in lab.play(
        "verify.yml", gpu_verify_user="student", **at_the_device
    ).told(APT)

    root.check_output("usermod -aG video student && echo GPU-a exclusive > /etc/lab-devices")
    job = [*lab.host(APT, "student").backend.ssh, "exec 3</dev/nvidia0; echo in; exec cat"]
    with subprocess.Popen(job, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as student:
        student.stdout.readline()
        run = lab.play("verify.yml", **at_the_device)
        assert (run.status, run.checks(APT)["kernel_runs"]["status"]) == (2, "not_run")
        assert "student's cat" in run.told(APT)
        assert lab.play("report.yml", **at_the_device).statuses == {APT: "converged"}
        assert prove_as_a_driver_change_does(lab, tmp_path).status == 0
    assert prove_as_a_driver_change_does(lab, tmp_path).status == 2
