"""Libraries and programs that are there, and cut short or overwritten."""

import shutil
import subprocess
import sys

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._environments.readings import damage
from ansible_collections.gpulab.cuda.plugins.plugin_utils._catalog.tables import SHIPPED
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.common.host import read_host
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.driver.checks import PROGRAMS
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner import checks
from support.fake_host import DRIVER

LIBRARIES = "/usr/lib/x86_64-linux-gnu"
LIBCUDA = f"{LIBRARIES}/nvidia/current/libcuda.so.{DRIVER}"
ONLY_THE_DRIVER = {"toolkit": "none", "cudnn": "none", "torch": "none"}
HARMS = {
    "empty": lambda whole: b"",
    "half": lambda whole: whole[: len(whole) // 2],
    "one byte short": lambda whole: whole[:-1],
    "garbage": lambda whole: b"x" * len(whole),
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    if not shutil.which("gcc"):
        pytest.skip("a real library needs gcc")
    path = tmp_path_factory.mktemp("library") / "library"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", path, "-xc", "-"], input=b"int data[9000] = {1};", check=True)
    return path.read_bytes()


def put(host, path, content):
    host.write(path)
    host.path(path).write_bytes(content)


@pytest.fixture
def debian(host, whole):
    """As there, programs reach the library through the alternatives."""
    host.add_card("0000:01:00.0", "2204", "nvidia")
    host.add_driver()
    host.add_package("libcuda1", f"{DRIVER}-1", [LIBCUDA], Source="nvidia-graphics-drivers", Status="hold ok installed")
    put(host, LIBCUDA, whole)
    host.link("/etc/alternatives/nvidia--libcuda.so.1", f"../..{LIBCUDA}")
    host.link(f"{LIBRARIES}/libcuda.so.1", "../../../etc/alternatives/nvidia--libcuda.so.1")
    return host


def drawn_up(host, cards=()):
    wanted = checks.draw_up(read_host(host.facts(), list(cards), SHIPPED), None, "install", SHIPPED)
    return {check["id"]: check for check in wanted}


def reinstalled(host):
    work = host.plan(**ONLY_THE_DRIVER)["work"].get("nvidia_driver", {})
    return work.get("driver", {}).get("transaction", {}).get("reinstall", [])


@pytest.mark.parametrize("harm", HARMS)
def test_a_corrupt_library_is_found_and_its_package_is_reinstalled(debian, whole, harm):
    assert ("file_corrupt" in debian.findings(), reinstalled(debian)) == (False, [])
    put(debian, LIBCUDA, HARMS[harm](whole))
    assert LIBCUDA in debian.findings()["file_corrupt"]["message"]
    assert reinstalled(debian) == ["libcuda1"]
    assert drawn_up(debian)["driver_files"]["verdict"]["status"] == "failed"


def test_what_an_admin_has_patched_or_wrapped_stays(debian, whole):
    put(debian, LIBCUDA, whole[:5000] + b"patched" + whole[5007:])
    files = ["/usr/bin/nvidia-smi", "/usr/share/bash-completion/completions/nvidia-smi"]
    debian.add_package("nvidia-smi", f"{DRIVER}-1", files, Source="nvidia-graphics-drivers", Status="hold ok installed")
    debian.write(files[0], "#!/bin/sh\n")
    assert ("file_corrupt" in debian.findings(), reinstalled(debian)) == (False, [])
    debian.write(files[0], "garbage")
    assert reinstalled(debian) == ["nvidia-smi"]


@pytest.mark.parametrize(
    ("path", "part"),
    [
        (f"{LIBRARIES}/libnvidia-ml.so.1", "driver"),
        (f"{LIBRARIES}/libnvidia-ptxjitcompiler.so.1", "driver"),
        ("/usr/lib/wsl/lib/libcuda.so.1", "driver"),
        ("/usr/lib/aarch64-linux-gnu/tegra/libcuda.so.1", "driver"),
        ("/usr/bin/nvidia-smi", "driver"),
        ("/usr/local/cuda-12.6/lib64/libcudart.so.12.6.77", "toolkit"),
        ("/usr/local/cuda-12.6/bin/ptxas", "toolkit"),
        ("/usr/local/cuda-12.6/lib64/libcudnn_ops.so.9.1.0", "cudnn"),
        ("/opt/torch/lib/python3.11/site-packages/torch/lib/libtorch_cuda.so", "torch"),
        ("/opt/torch/lib/python3.11/site-packages/nvidia/cudnn/lib/libcudnn_cnn.so.9", "torch"),
    ],
)
def test_files_of_no_package_are_read_too_and_end_the_last_proof(debian, whole, path, part):
    put(debian, path, whole)
    assert "file_corrupt" not in debian.findings()
    stamp = debian.facts()["managed"]["stamp"]
    put(debian, path, whole[:-100])
    finding = debian.findings()["file_corrupt"]
    assert (finding["part"], finding["severity"], path in finding["message"]) == (part, "error", True)
    assert debian.facts()["managed"]["stamp"] != stamp


def test_an_image_with_no_driver_is_not_blamed_for_the_empty_files_of_its_builder(host):
    host.write(f"{LIBRARIES}/libcuda.so.1")
    assert "file_corrupt" not in host.findings()
    assert drawn_up(host, ["RTX 3090"]) == {}


def test_level_install_loads_libcuda_and_those_others_that_the_driver_has(debian, whole):
    put(debian, f"{LIBRARIES}/libnvidia-ml.so.1", whole)
    debian.path(f"{LIBRARIES}/libcuda.so.1").unlink()
    assert drawn_up(debian)["driver_libraries"]["commands"][0][2:] == ["libcuda.so.1", "libnvidia-ml.so.1"]


@pytest.mark.parametrize("harm", [None, "empty", "half", "garbage"])
def test_the_program_names_the_library_that_does_not_load(tmp_path, whole, harm):
    (tmp_path / "libcuda.so.1").write_bytes(whole)
    (tmp_path / "libnvidia-ml.so.1").write_bytes(HARMS[harm](whole) if harm else whole)
    command = [sys.executable, PROGRAMS / "driver_libraries.py", "libcuda.so.1", "libnvidia-ml.so.1"]
    done = subprocess.run(command, env={"LD_LIBRARY_PATH": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, done.stderr.startswith("libnvidia-ml.so.1 does not load")) == (bool(harm), bool(harm))


def test_a_python_package_with_a_corrupt_library_is_damaged(host, whole):
    site = "/opt/torch/lib/python3.11/site-packages"
    host.write(f"{site}/torch-2.5.1.dist-info/RECORD", f"torch/lib/libtorch_cuda.so,sha256=x,{len(whole)}\n")
    host.write("/opt/torch/conda-meta/cudnn-9.1-0.json", '{"name": "cudnn", "files": ["lib/libcudnn.so.9.1"]}')
    for content, damaged in ((whole, [[], []]), (whole[:-100], [["torch"], ["cudnn"]])):
        put(host, f"{site}/torch/lib/libtorch_cuda.so", content)
        put(host, "/opt/torch/lib/libcudnn.so.9.1", content)
        found = damage(host.machine, "/opt/torch", adopted=False)
        assert [found["packages"], found["conda_packages"]] == damaged
