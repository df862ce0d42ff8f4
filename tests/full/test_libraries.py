"""The cudnn and torch roles on lab hosts, with stand-in archives and wheels."""

import ensurepip
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lab import hosts
from lab.driving import Lab
from support.archives import cudnn_entries, write_tar
from support.mirror import serving
from support.toolkits import add_lab_toolkit
from support.wheels import write_torch, write_wheel

ONE, TWO = "nocard-one", "nocard-two"
RTX_3090 = {"gpu_assume_cards": ["RTX 3090"], "nvidia_driver_version": "none"}
VERSION = "import torch; print(torch.__version__)"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with hosts.running(f"libraries-{os.getpid()}", [ONE, TWO]) as inventory:
        yield Lab(inventory, tmp_path_factory)


@pytest.fixture
def wheelhouse(tmp_path):
    folder = tmp_path / "my wheels"
    write_torch(folder, "2.0.1+cu118", "11.8")
    write_torch(folder, "2.7.1+cu126", "12.6")
    for name, version in (
        ("numpy", "1.26.0"),
        ("numpy", "2.1.0"),
        ("torchvision", "0.15.2"),
        ("torchvision", "0.22.1"),
    ):
        write_wheel(folder, name, version)
    write_wheel(folder, "numpy", "1.25.0", {"numpy/__init__.py": "raise ImportError('a broken release')"})
    write_wheel(folder, "tool", "1.0", script="tool")
    if bundled := list(Path(ensurepip.__file__).parent.glob("_bundled/pip-*.whl")):
        shutil.copy(bundled[0], folder)
    else:
        subprocess.run([sys.executable, "-m", "pip", "download", "-q", "-d", folder, "pip"], check=True)
    return folder


def test_each_toolkit_gets_its_own_cudnn_from_the_users_files(lab, tmp_path):
    root = lab.host(ONE)
    for series in ("12.4", "11.8"):
        add_lab_toolkit(root, series)
    own = write_tar(
        tmp_path / "download (2)", cudnn_entries("9.1.0", "cudnn-linux-x86_64-9.1.0.70_cuda12-archive", "lib")
    )
    served = tmp_path / "served/cudnn-11.4-linux-x64-v8.2.4.15.tgz"
    served.parent.mkdir()
    served.write_text("<!DOCTYPE html><title>Log in</title>")
    with serving(served.parent) as url:
        wishes = {**RTX_3090, "cuda_toolkit_version": ["12.4", "11.8"], "cudnn_archive": str(own)}
        wishes["cudnn_by_toolkit"] = {"11.8": {"archive": f"{url}/{served.name}"}}
        refused = lab.play_role("cudnn", ONE, **wishes)
        assert (refused.status, "login page" in refused.output) == (2, True)
        write_tar(served, cudnn_entries("8.2.4", "cuda", "lib64"))
        os.utime(served, (1, 1))
        assert lab.play_role("cudnn", ONE, **wishes).status == 0
    assert root.file("/usr/local/cuda-12.4/lib64/libcudnn.so").linked_to.endswith(".so.9.1.0")
    assert root.file("/usr/local/cuda-11.8/lib64/libcudnn.so").linked_to.endswith(".so.8.2.4")
    assert lab.play_role("cudnn", ONE, **wishes).changed(ONE) == 0


def test_a_wheelhouse_fills_several_environments_and_a_students_venv_is_adopted(lab, wheelhouse):
    root, student = lab.host(TWO), lab.host(TWO, "student")
    thesis, site = "/home/student/thesis", "/home/student/thesis/lib/python3.11/site-packages"
    student.check_output("chmod 700 ~ && python3 -m venv --without-pip %s && echo 'x = 1' > %s/mine.py", thesis, site)
    wishes = {
        **RTX_3090,
        "torch_source": "auto",
        "torch_wheelhouse": str(wheelhouse),
        "torch_packages": ["torchvision"],
    }
    wishes["torch_environments"] = [
        {"path": "/srv/course", "version": "2.0", "owner": "student", "packages": "torchvision, tool"},
        {"path": thesis, "version": "2.0.1", "packages": ["tool"]},
    ]
    assert lab.play_role("torch", TWO, **wishes).status == 0
    assert student.check_output("/opt/torch/bin/python -c %s", VERSION) == "2.7.1+cu126"
    assert student.check_output("/srv/course/bin/pip freeze --exclude tool").split() == [
        "numpy==1.26.0",
        "torch==2.0.1+cu118",
        "torchvision==0.15.2",
    ]
    assert [student.check_output("%s/bin/tool", path) for path in ("/srv/course", thesis)] == ["/srv/course", thesis]
    assert root.check_output("find /srv/course /home/student ! -user student") == ""

    wishes["torch_environments"][1]["version"] = "2.7"
    wishes["torch_wheelhouse"] = "file://" + root.check_output("ls -d /var/cache/gpulab/wheelhouses/*")
    wishes["torch_environments"].append({"path": "/opt/torch", "packages": ["numpy<1.26"]})
    refused = lab.play_role("torch", TWO, **{**wishes, "torch_version": "none"})
    assert (refused.status, "a broken release" in refused.output) == (2, True)
    assert student.check_output("%s/bin/python -c %s", thesis, "import mine, tool;" + VERSION) == "2.7.1+cu126"
    assert student.check_output("/opt/torch/bin/python -c %s", "import numpy;" + VERSION) == "2.7.1+cu126"

    wishes["torch_environments"].pop()
    assert lab.play_role("torch", TWO, **wishes).changed(TWO) == 0


def test_when_conda_fails_pip_takes_over_and_says_so(lab, tmp_path):
    write_torch(tmp_path / "whl/cu118/torch", "2.5.1+cu118", "11.8")
    with serving(tmp_path) as url:
        wishes = {**RTX_3090, "torch_source": "conda", "torch_version": "2.5.1+cu118", "torch_path": "/opt/conda-torch"}
        wishes |= {"torch_conda_channels": ["conda-forge"], "gpu_mirrors": {"conda": url, "pytorch": url}}
        run = lab.play_role("torch", ONE, **wishes)
    assert (run.status, "conda failed, so /opt/conda-torch has torch from pytorch" in run.output) == (0, True)
    assert lab.host(ONE, "student").check_output("/opt/conda-torch/bin/python -c %s", VERSION) == "2.5.1+cu118"
