from lab.driving import fingerprint, is_untouched


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_nothing_of_the_stack_is_left(root):
    assert [line for line in fingerprint(root) if "nvidia" in line or "gpulab" in line] == []
    assert root.check_output("ls -d /usr/local/cuda* /opt/torch 2>/dev/null; true") == ""


def test_what_a_user_saved_in_the_environment_is_kept(root):
    assert root.check_output("cat /opt/torch.gpulab-kept-*/results.csv") == "loss"
