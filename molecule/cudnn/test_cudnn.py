import json

from lab.driving import is_untouched

ROOT = "/usr/local/cuda-13.0"


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_the_archive_is_in_the_toolkit_with_its_links(root):
    assert json.loads(root.file(f"{ROOT}/.gpulab-cudnn/manifest.json").content)["version"] == "9.13.0"
    assert root.file(f"{ROOT}/lib64/libcudnn.so").linked_to.endswith("/libcudnn.so.9.13.0")
