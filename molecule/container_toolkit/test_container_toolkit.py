from lab.driving import is_untouched


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_the_toolkit_is_installed(root):
    assert root.check_output("nvidia-ctk --version").endswith("1.20.2")
