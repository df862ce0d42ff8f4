from lab.driving import is_untouched, module_calls

NAME = "rtx3090-ubuntu2404"


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_every_install_check_passes(lab):
    run = lab.play("verify.yml", "--limit", NAME)
    assert (run.status, run.statuses) == (0, {NAME: "converged"})
    passed = {name for name, check in run.checks(NAME).items() if check["status"] == "passed"}
    assert passed >= {"kernel_module", "driver_libraries", "nvcc", "cudnn", "login_shell", "torch"}


def test_a_run_that_changes_nothing_makes_one_remote_call(lab, root):
    assert lab.play("site.yml", "--limit", NAME).statuses == {NAME: "converged"}
    before = module_calls(root)
    run = lab.play("site.yml", "--limit", NAME)
    assert (run.changed(NAME), module_calls(root) - before, "WARNING" in run.output) == (0, 1, False)


def test_a_library_that_was_cut_short_fails_and_is_mended(lab, root):
    root.check_output("truncate --size 0 $(readlink -f /usr/lib/x86_64-linux-gnu/libcuda.so.1)")
    assert lab.play("verify.yml", "--limit", NAME).statuses == {NAME: "failed"}
    assert lab.play("site.yml", "--limit", NAME).statuses == {NAME: "changed"}
