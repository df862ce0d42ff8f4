"""A host whose stored files are damaged, and a cuDNN that its vendor has replaced."""

import hashlib
import re

import pytest

from support.archives import cudnn_entries, write_tar
from support.stored import released
from support.toolkits import add_lab_toolkit

NAME = "rtx3090-ubuntu2404"
STATE = "/var/lib/gpulab/state.json"


@pytest.fixture(scope="module")
def lab(stand_ins):
    return stand_ins(NAME)


def test_a_state_that_was_cut_short_stops_the_run_and_stays(lab):
    host, cut = lab.host(NAME), released("state-applying.json")[:300].decode()
    host.check_output("mkdir -p /var/lib/gpulab && printf %%s %s > %s", cut, STATE)
    run = lab.play("site.yml")
    assert (run.status, run.statuses) == (2, {NAME: "failed"})
    assert f"{STATE} is damaged" in run.told(NAME)
    assert (host.file(STATE).content_string, host.exists("nvidia-smi")) == (cut, False)
    host.check_output("rm %s", STATE)


def test_a_replaced_cudnn_installs_with_the_checksum_that_the_error_asks_for(lab, tmp_path):
    host, name = lab.host(NAME), "cudnn-linux-x86_64-9.10.2.21_cuda12-archive.tar.xz"
    add_lab_toolkit(host, "12.8")
    content = write_tar(tmp_path / name, cudnn_entries("9.10.2", name.removesuffix(".tar.xz"), "lib")).read_bytes()
    folder = "/srv/mirror/compute/cudnn/redist/cudnn/linux-x86_64"
    octal = "".join(f"\\{byte:03o}" for byte in content)
    host.check_output("mkdir -p %s && printf %s > %s", folder, octal, f"{folder}/{name}")
    wishes = {"cudnn_version": "9.10.2", "cudnn_source": "archive", "gpu_mirrors": {"nvidia": "file:///srv/mirror"}}
    wishes |= {"cuda_toolkit_version": "keep", "gpu_verify_level": "none"}
    assert re.search(
        "does not have the checksum.*gpu_checksums", lab.play("site.yml", "-t", "cudnn", **wishes).told(NAME)
    )
    run = lab.play("site.yml", "-t", "cudnn", gpu_checksums={name: hashlib.sha256(content).hexdigest()}, **wishes)
    assert run.statuses == {NAME: "changed"}
    assert host.file("/usr/local/cuda-12.8/lib64/libcudnn.so.9.10.2").exists
