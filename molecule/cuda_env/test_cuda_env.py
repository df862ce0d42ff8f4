import pytest

from lab.driving import cudnn_of_a_students_program, is_untouched


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_a_student_builds_with_cudnn_in_a_login_shell(student):
    assert cudnn_of_a_students_program(student) == "91300"


@pytest.mark.parametrize("shell", ["bash -l", "bash -i", "bash -li", "sh -l"])
def test_each_shell_has_the_toolkit_once_and_no_library_path(student, shell):
    variables = dict(line.split("=", 1) for line in student.check_output(f"{shell} -c env").splitlines() if "=" in line)
    assert variables["PATH"].split(":")[0] == variables["CUDA_HOME"] + "/bin"
    assert variables["PATH"].count("cuda") == 1
    assert "LD_LIBRARY_PATH" not in variables
