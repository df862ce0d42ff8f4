from lab.driving import is_untouched
from support.mirror import serving
from support.wheels import write_torch_index

SCRIPT = "import torch; print(torch.version.cuda, torch.backends.cudnn.version(), torch._C._cuda_getArchFlags())"


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_a_student_has_the_newest_torch_that_driver_535_runs(student):
    cuda, cudnn, *flags = student.check_output("/opt/torch/bin/python -c %s", SCRIPT).split()
    assert (cuda, cudnn) == ("12.8", "91002")
    assert "sm_86" in flags


def test_a_student_can_activate_it_and_not_change_it(student):
    assert student.check_output(". /opt/torch/bin/activate && pip --version").count("/opt/torch/lib") == 1
    assert student.check_output("find /opt/torch -writable ! -type l") == ""


def test_more_packages_are_added_in_place(lab, root):
    before = root.file("/opt/torch").inode
    assert lab.play_role("torch", "rtx3090", torch_packages=["six>=1.16"]).changed("rtx3090") == 1
    root.check_output("/opt/torch/bin/python -c 'import six'")
    assert root.file("/opt/torch").inode == before


def test_a_build_without_cuda_does_not_replace_a_working_one(lab, student, tmp_path):
    write_torch_index(tmp_path / "whl/cu126", "2.7.1+cu126", cuda=None)
    write_torch_index(tmp_path / "whl/cu118", "2.7.1+cu118", cuda="11.8")
    with serving(tmp_path) as url:
        wishes = {"torch_source": "pytorch", "gpu_mirrors": {"pytorch": url}}
        refused = lab.play_role("torch", "rtx3090", torch_version="2.7.1+cu126", **wishes)
        elsewhere = lab.play_role(
            "torch", "rtx3090", torch_version="2.7.1+cu118", torch_path="/opt/other torch", **wishes
        )
    assert (refused.status, "built for CUDA None" in refused.output) == (2, True)
    assert student.check_output("/opt/torch/bin/python -c %s", SCRIPT).startswith("12.8")
    assert elsewhere.status == 0
    assert (
        student.check_output("'/opt/other torch/bin/python' -c 'import torch; print(torch.__version__)'")
        == "2.7.1+cu118"
    )
