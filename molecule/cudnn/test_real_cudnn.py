import json

from lab.driving import is_untouched
from support.archives import cudnn_entries, write_tar
from support.mirror import serving

ROOT = "/usr/lib/cuda"


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_the_newest_cudnn_for_cuda_11_is_in_the_toolkit(root):
    assert json.loads(root.file(f"{ROOT}/.gpulab-cudnn/manifest.json").content)["version"] == "9.10.2"
    assert root.file(f"{ROOT}/lib64/libcudnn.so").linked_to == f"{ROOT}/lib64/libcudnn.so.9"


def test_it_stays_off_the_loaders_path(root):
    assert "cudnn" not in root.check_output("ldconfig && ldconfig -p")


def test_an_archive_comes_from_the_mirror_and_must_match_its_checksum(lab, root, tmp_path):
    write_tar(
        tmp_path / "compute/stand-in.tar.xz", cudnn_entries("9.9.9", "cudnn-linux-x86_64-9.9.9.1_cuda11-archive", "lib")
    )
    row = {"version": "9.9.9.1", "platform": "linux-x86_64", "cuda": "11", "first_toolkit": "11", "last_toolkit": "11"}
    row |= {"min_capability": "5.0", "max_capability": "9.0", "archive": "stand-in.tar.xz"}
    with serving(tmp_path) as url:
        wishes = {"cudnn_version": "9.9.9", "cudnn_source": "archive", "gpu_mirrors": {"nvidia": url}}
        refused = lab.play_role("cudnn", "rtx3090", gpu_catalog={"cudnn": [{**row, "sha256": "0" * 64}]}, **wishes)
        assert (refused.status, "checksum" in refused.output) == (2, True)
        assert root.file(f"{ROOT}/lib64/libcudnn_graph.so.9").size > 10**6
        assert lab.play_role("cudnn", "rtx3090", gpu_catalog={"cudnn": [row]}, **wishes).status == 0
    assert root.file(f"{ROOT}/lib64/libcudnn.so").linked_to == f"{ROOT}/lib64/libcudnn.so.9.9.9"
    assert not root.file(f"{ROOT}/lib64/libcudnn_heuristic.so.9").exists

    assert lab.play_role("cudnn", "rtx3090", cudnn_version="latest").status == 0
    assert root.file(f"{ROOT}/lib64/libcudnn.so").linked_to == f"{ROOT}/lib64/libcudnn.so.9"
