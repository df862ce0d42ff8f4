"""The steps of a source build, on a small stand-in project, with conda-forge's real Python and gcc."""

from support.mirror import serving
from support.toolkits import add_lab_toolkit
from support.torch_source import OBSTACLE, write_torch_source, write_vision_source

ONE, TWO = "nocard-one", "nocard-two"
GTX_680 = {"gpu_assume_cards": ["GTX 680"], "nvidia_driver_version": "none", "torch_source": "build"}
SCRIPT = "import sys, torch.version as v, torchvision; print(sys.version[:3], v.flags, v.gcc[0], v.attempts)"


def test_a_source_build_is_resumed_and_its_wheels_serve_the_other_host(start, tmp_path):
    lab = start([ONE, TWO])
    for name in (ONE, TWO):
        add_lab_toolkit(lab.host(name), "10.2")
        lab.host(name).check_output(
            "cd /usr/local/cuda-10.2 && mkdir include lib64 && touch include/cudnn.h && echo 7 > lib64/libcudnn.so.7"
        )
    lab.host(ONE).check_output("touch %s", OBSTACLE)
    write_torch_source(tmp_path / "served/torch.tar.gz", extension_builder="supported_arches = ['5.0']")
    with serving(tmp_path / "served") as url:
        sources = {"torch": f"{url}/torch.tar.gz", "torchvision": str(write_vision_source(tmp_path / "vision.tgz"))}
        wishes = {**GTX_680, "torch_build_sources": sources, "torch_build_wheels": str(tmp_path / "kept")}
        refused = lab.play_role("torch", ONE, **wishes)
        assert (refused.status, "is not as in torch 1.10.2" in refused.output) == (2, True)
        write_torch_source(tmp_path / "served/torch.tar.gz")
        stopped = lab.play_role("torch", ONE, **wishes)
        assert (stopped.status, "cc1plus: out of memory" in stopped.output) == (2, True)

    # With the source's server gone, only a build that resumes can end.
    lab.host(ONE).check_output("rm %s", OBSTACLE)
    assert lab.play_role("torch", ONE, **wishes).status == 0
    wishes["torch_packages"] = ["torchvision"]
    assert lab.play_role("torch", "all", **wishes).status == 0
    for name in (ONE, TWO):
        assert lab.host(name, "student").check_output("/opt/torch/bin/python -c %s", SCRIPT) == "3.9 sm_30 7 2"
    assert lab.host(TWO).file("/opt/torch/lib/python3.9/site-packages/torch/lib/libcudnn.so.7").exists
    logs = "".join(lab.host(name).check_output("cat /var/log/gpulab/*.log; true") for name in (ONE, TWO))
    assert (logs.count("== compile torch\n"), logs.count("== compile torchvision\n")) == (2, 1)
    assert sorted(path.name.split("-")[0] for path in tmp_path.glob("kept/*/*.whl")) == ["torch", "torchvision"]
    again = lab.play_role("torch", "all", **wishes)
    assert (again.changed(ONE), again.changed(TWO)) == (0, 0)
