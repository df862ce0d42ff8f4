from lab.driving import bound_drivers, has_clean_packages

NAME = "rtx3090"


def test_debians_own_driver_goes_from_535_to_470_and_back_under_its_toolkit(start):
    lab = start([NAME])
    host = lab.host(NAME)
    for branch, module in ((535, "nvidia-current"), (470, "nvidia-tesla-470"), (535, "nvidia-current")):
        run = lab.play(
            "site.yml",
            nvidia_driver_version=branch,
            cudnn_version="none",
            torch_version="none",
            nvidia_driver_reload=False,
        )
        assert (run.statuses, bound_drivers(host), has_clean_packages(host)) == ({NAME: "changed"}, ["nvidia"], True)
        assert host.file("/sys/module/nvidia/version").content_string.startswith(f"{branch}.")
        assert [line.split("/")[0] for line in host.check_output("dkms status").splitlines()] == [module]
        assert f".so.{branch}." in host.check_output("readlink -f /usr/lib/x86_64-linux-gnu/libcuda.so.1")
        assert run.checks(NAME)["nvcc"]["status"] == "passed"

    assert lab.play("purge.yml", cuda_purge_confirm=True).statuses == {NAME: "changed"}
    assert has_clean_packages(host)
    assert [name for name in host.check_output("dpkg --get-selections").split() if "nvidia" in name] == []
    assert "blacklist nouveau" not in host.check_output("modprobe --showconfig")
