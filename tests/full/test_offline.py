"""Hosts with no network, from a bundle: with real packages, and from a twin that has its stack."""

from lab.driving import bound_drivers, cudnn_of_a_students_program, has_clean_packages, is_untouched, loaded_driver

TWIN, OFFLINE = "k80", "k80-offline"
ONLY_TORCH = {f"{part}_version": "none" for part in ("nvidia_driver", "cuda_toolkit", "cudnn")}


def gather_and_converge(start, tmp_path, **wishes):
    lab, wishes = start([TWIN, OFFLINE], cold=True), {**wishes, "gpu_bundle": str(tmp_path / "bundle")}
    lab.cut_network(OFFLINE)
    lab.host(TWIN).check_output("lab-files > /run/lab-files")
    assert lab.play("bundle.yml", "--limit", TWIN, **wishes).status == 0
    assert is_untouched(lab.host(TWIN))
    run = lab.play("site.yml", "--limit", OFFLINE, **wishes)
    assert run.statuses == {OFFLINE: "changed"}
    assert {check["status"] for check in run.checks(OFFLINE).values()} == {"passed"}
    return lab, run


def test_the_whole_stack(start, tmp_path):
    lab, _run = gather_and_converge(start, tmp_path)
    assert (bound_drivers(lab.host(OFFLINE)), has_clean_packages(lab.host(OFFLINE))) == (["nvidia"] * 2, True)
    assert cudnn_of_a_students_program(lab.host(OFFLINE, "student")) == "8500"


def test_an_old_torch_with_a_python_from_conda(start, tmp_path):
    lab, run = gather_and_converge(start, tmp_path, **ONLY_TORCH, torch_version="1.7.1")
    assert run.records[OFFLINE]["facts"]["torch"]["version"] == "1.7.1"
    assert lab.host(OFFLINE).check_output("readlink -f /opt/torch/bin/python").startswith("/var/lib/gpulab/python/")


def test_a_converged_twin_gathers_for_a_fresh_host(stand_ins, tmp_path):
    twin, offline = "rtx3090-ubuntu2404", "rtx3090-ubuntu2404-offline"
    lab = stand_ins(twin, offline)
    lab.cut_network(offline)
    wishes = {"cuda_toolkit_version": "13.0", "cuda_toolkit_packages": "runtime"}
    bundle = {"gpu_bundle": str(tmp_path / "bundle")}
    assert lab.play("site.yml", "--limit", twin, **wishes).statuses == {twin: "changed"}
    assert lab.play("bundle.yml", "--limit", twin, **wishes, **bundle).statuses == {twin: "converged"}
    assert lab.play("site.yml", "--limit", offline, **wishes, **bundle).statuses == {offline: "changed"}
    assert lab.play("site.yml", "--limit", offline, **wishes, **bundle).statuses == {offline: "converged"}
    assert loaded_driver(lab.host(offline)) == loaded_driver(lab.host(twin))


def test_a_torch_from_conda(start, tmp_path):
    conda = {"torch_source": "conda", "torch_conda_channels": ["conda-forge"], "torch_packages": ["six"]}
    _lab, run = gather_and_converge(
        start, tmp_path, **ONLY_TORCH, **conda, torch_version="1.7.1+cu102", torch_python="3.7"
    )
    assert run.records[OFFLINE]["facts"]["torch"]["source"] == "conda"
