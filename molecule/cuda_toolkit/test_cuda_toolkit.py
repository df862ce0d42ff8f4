from lab.driving import is_untouched


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_the_default_nvcc_compiles_and_links_for_the_card(student):
    source = "__global__ void nothing() {} int main() {}"
    script = "cd $(mktemp -d) && echo %s > x.cu && /usr/local/cuda/bin/nvcc -arch=sm_86 x.cu && ./a.out && echo ran"
    assert student.check_output(script, source) == "ran"


def test_the_system_compiler_stays(root):
    assert root.check_output("gcc -dumpversion") == "12"
