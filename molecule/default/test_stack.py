import re

import pytest

from lab.driving import bound_drivers, cudnn_of_a_students_program, install_collection, is_untouched, module_calls

EXPECTED = {"k80": "converged", "nocard": "no_gpu", "rtx5090": "conflict"}
INSTALL_CHECKS = ["kernel_module", "driver_libraries", "nvcc", "cudnn", "login_shell", "torch"]
MANAGED_FILES = """
    /etc/apt/sources.list.d/gpulab-components.sources /etc/modprobe.d/gpulab-nvidia.conf /etc/profile.d/gpulab-cuda.sh
    /etc/modprobe.d/nvidia.conf /usr/bin/nvidia-smi /etc/nvidia/tesla-470/nvidia-load.conf
    /etc/systemd/system/multi-user.target.wants/nvidia-persistenced.service
    /lib/modules/*/updates/dkms/nvidia-tesla-470-uvm.ko /usr/lib/x86_64-linux-gnu/libcudart.so.11.0
    /usr/lib/cuda/bin/nvcc /usr/lib/cuda/lib64/libcudnn.so /usr/lib/cuda/include/cudnn_version.h
    /opt/torch/bin/python /opt/torch/lib/python3.11/site-packages/sympy/core/add.py
"""


@pytest.fixture
def k80(lab):
    return lab.host("k80")


def test_driver_470_is_built_and_bound_after_a_reboot(k80):
    assert re.fullmatch(r"nvidia-tesla-470/470[\d.]+, \S+, x86_64: installed", k80.check_output("dkms status"))
    assert bound_drivers(k80) == ["nvidia", "nvidia"]
    assert k80.file("/sys/module/nvidia/version").content_string.startswith("470.")
    assert (
        k80.check_output("cat /proc/sys/kernel/random/boot_id")
        not in k80.file("/var/lib/gpulab/state.json").content_string
    )


def test_the_toolkit_brought_no_other_driver(k80):
    assert not k80.package("libcuda1").is_installed
    assert ".so.470." in k80.check_output("readlink -f /usr/lib/x86_64-linux-gnu/libcuda.so.1")


def test_a_student_builds_with_cudnn_in_a_login_shell(lab):
    assert cudnn_of_a_students_program(lab.host("k80", "student")) == "8500"


def test_a_student_has_a_torch_with_code_for_the_k80(lab):
    script = "import torch; torch.ones(2).numpy(); print(torch._C._cuda_getArchFlags())"
    assert "sm_37" in lab.host("k80", "student").check_output("/opt/torch/bin/python -c %s", script).split()


def test_a_second_run_changes_nothing_quietly_with_one_call_a_host(lab):
    before = {name: module_calls(lab.host(name)) for name in EXPECTED}
    run = lab.play("site.yml")
    assert run.statuses == EXPECTED
    assert run.status == 2
    assert [run.changed(name) for name in EXPECTED] == [0, 0, 0]
    assert "WARNING" not in run.output.upper()
    calls = {name: module_calls(lab.host(name)) - before[name] for name in EXPECTED}
    # A host in conflict also asks its sources.
    assert calls == {"k80": 1, "nocard": 1, "rtx5090": 2}
    assert {name: check["status"] for name, check in run.checks("k80").items()} == dict.fromkeys(
        INSTALL_CHECKS, "passed"
    )
    findings = [finding["id"] for finding in run.records["k80"]["facts"]["findings"]]
    assert findings == ["driver_unsupported", "nvidia_smi_failed"]


def test_verify_at_level_device_fails_and_says_why(lab):
    run = lab.play("verify.yml", "--limit", "k80", gpu_verify_level="device")
    assert (run.status, run.statuses) == (2, {"k80": "failed"})
    checks = run.checks("k80")
    assert [name for name, check in checks.items() if check["status"] == "passed"] == INSTALL_CHECKS
    assert checks["copy_bandwidth"]["status"] == "not_run"
    assert "couldn't communicate with the NVIDIA driver" in checks["driver_sees_cards"]["detail"]
    assert "cuInit failed" in checks["device_properties"]["detail"]
    assert "counting the cards failed" in checks["kernel_runs"]["detail"]
    assert "torch cannot use a card" in checks["torch_training"]["detail"]
    assert "Check driver_sees_cards failed" in run.output


def test_deleted_files_and_packages_are_mended(lab, k80):
    files = k80.check_output(f"ls {' '.join(MANAGED_FILES.split())}").split()
    k80.check_output(f"rm {' '.join(files)} && sed -i /gpulab/d /etc/bash.bashrc")
    k80.check_output("apt-get -qy remove g++ && dpkg --remove --force-depends libnvidia-tesla-470-cfg1 libnvjpeg11")
    k80.check_output("cd /opt/torch/lib/python3.11/site-packages && rm -r networkx networkx-*.dist-info")

    run = lab.play("site.yml", "--limit", "k80")

    assert (run.status, run.statuses) == (0, {"k80": "changed"})
    k80.check_output(f"ls -L {' '.join(files)} && grep gpulab /etc/bash.bashrc && apt-get check")
    k80.check_output("/opt/torch/bin/python -c 'import networkx'")
    assert all(k80.package(name).is_installed for name in ("g++", "libnvidia-tesla-470-cfg1", "libnvjpeg11"))
    assert not k80.package("libnvidia-cfg1").is_installed


def test_a_broken_library_is_not_called_fine(lab, k80):
    compiler = "/usr/lib/nvidia-cuda-toolkit/bin/cicc"
    k80.check_output(f"chmod a-x {compiler}")
    try:
        run = lab.play("site.yml", "--limit", "k80")
        assert (run.statuses, run.checks("k80")["nvcc"]["status"]) == ({"k80": "failed"}, "failed")
        assert lab.play("report.yml", "--limit", "k80").statuses == {"k80": "failed"}
    finally:
        k80.check_output(f"chmod a+x {compiler}")


@pytest.mark.parametrize("source", ["tarball", "git"])
def test_the_installed_collection_does_the_same(lab, k80, source, tmp_path):
    k80.check_output("rm /etc/profile.d/gpulab-cuda.sh")
    run = lab.play("gpulab.cuda.site", installed_in=install_collection(source, tmp_path))
    assert run.statuses == {**EXPECTED, "k80": "changed"}
    assert "WARNING]" not in run.output
    assert k80.file("/etc/profile.d/gpulab-cuda.sh").exists


@pytest.mark.parametrize("name", ["nocard", "rtx5090"])
def test_other_hosts_are_untouched(lab, name):
    assert is_untouched(lab.host(name))
