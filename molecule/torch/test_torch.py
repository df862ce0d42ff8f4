from lab.driving import is_untouched
from support.library_site import IMPORT, TORCH


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_a_student_can_use_it_and_not_change_it(student):
    assert student.check_output(IMPORT) == TORCH
    assert student.check_output("find /opt/torch -writable ! -type l") == ""


def test_more_packages_are_added_in_place(lab, root):
    before = root.file("/opt/torch").inode
    assert lab.play_role("torch", "rtx3090-ubuntu2404", torch_packages=["tool"]).status == 0
    assert (root.check_output("/opt/torch/bin/tool"), root.file("/opt/torch").inode) == ("/opt/torch", before)
