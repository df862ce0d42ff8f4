import pytest

from lab.driving import PROGRAM, cudnn_of_a_students_program, is_untouched

CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(x CUDA CXX)
find_package(CUDAToolkit REQUIRED)
find_library(CUDNN cudnn HINTS $ENV{CUDA_HOME}/lib64 REQUIRED)
add_executable(x x.cu)
target_link_libraries(x CUDA::cublas ${CUDNN})
"""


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


def test_cmake_finds_the_toolkit_in_a_login_shell(root, student):
    root.check_output("apt-get -qy install --no-install-recommends cmake make")
    script = 'cd $(mktemp -d) && echo "$1" > CMakeLists.txt && echo "$2" > x.cu && cmake . >&2 && make >&2 && ./x'
    assert student.check_output("bash --login -c %s bash %s %s", script, CMAKE_PROJECT, PROGRAM) == "91002"
