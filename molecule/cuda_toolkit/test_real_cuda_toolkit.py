from lab.driving import CHECKOUT, is_untouched


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_nvcc_compiles_and_links_for_the_card(student):
    source = "__global__ void nothing() {} int main() {}"
    script = "cd $(mktemp -d) && echo %s > x.cu && nvcc -arch=sm_86 x.cu && ./a.out && cuobjdump --list-elf a.out"
    assert "sm_86" in student.check_output(script, source)


def test_the_system_compiler_stays(root):
    assert root.check_output("gcc -dumpversion") == "12"


def test_a_transaction_that_would_add_a_driver_is_refused(lab, fresh, tmp_path):
    playbook = tmp_path / "apt.yml"
    playbook.write_text("""
- hosts: rtx3090-fresh
  gather_facts: false
  become: true
  tasks:
    - gpulab.cuda.apt_transaction: {packages: [nvidia-cuda-toolkit], components: [contrib, non-free], driver: "470"}
""")
    run = lab.play(playbook, installed_in=CHECKOUT / "collections")
    assert run.status == 2
    assert "which is not of the planned driver (470)" in run.output
    assert not fresh.package("nvidia-alternative").is_installed
