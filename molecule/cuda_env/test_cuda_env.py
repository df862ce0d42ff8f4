import pytest

from lab.driving import cudnn_of_a_students_program, is_untouched


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_a_student_builds_with_cudnn_in_a_login_shell(student):
    assert cudnn_of_a_students_program(student) == "91002"


def test_shells_that_are_installed_later_are_added(lab, root):
    root.check_output("apt-get -qy install --no-install-recommends zsh fish")
    assert lab.play_role("cuda_env", "rtx3090").changed("rtx3090") == 2


@pytest.mark.parametrize("shell", ["bash -l", "bash -i", "bash -li", "sh -l", "zsh -i", "fish -i"])
def test_each_shell_has_the_toolkit_once_and_no_library_path(student, shell):
    variables = dict(line.split("=", 1) for line in student.check_output(f"{shell} -c env").splitlines() if "=" in line)
    assert variables["CUDA_HOME"] == "/usr/lib/cuda"
    assert variables["PATH"].split(":")[0] == "/usr/lib/cuda/bin"
    assert variables["PATH"].count("cuda") == 1
    assert "LD_LIBRARY_PATH" not in variables


def test_a_users_own_choice_survives_a_new_shell(student):
    assert student.check_output("CUDA_HOME=/opt/mine bash -i -c 'echo $CUDA_HOME'") == "/opt/mine"
