"""Real torch from each source, through site.yml, so that it also passes the `install` checks."""

from support.mirror import serving
from support.toolkits import add_lab_toolkit

HOST = "nocard"
ONLY_TORCH = {"nvidia_driver_version": "none", "cuda_toolkit_version": "none", "cudnn_version": "none"}
LOADED = """
import torch
print(torch.backends.cudnn.version())
print(*sorted({line.split()[-1] for line in open("/proc/self/maps") if "libcudnn" in line}))
"""


def converge(lab, card, **wishes):
    wishes = {**ONLY_TORCH, "gpu_assume_cards": [card], **wishes}
    first = lab.play("site.yml", **wishes)
    assert (first.status, first.statuses[HOST]) == (0, "changed")
    assert {check["status"] for check in first.checks(HOST).values()} == {"passed"}
    second = lab.play("site.yml", **wishes)
    assert (second.statuses[HOST], second.changed(HOST)) == ("converged", 0)
    return first


def test_torch_1_7_1_gets_a_python_of_its_own_and_a_second_environment_another_torch(start):
    lab = start([HOST])
    more = [{"path": "/home/student/torch", "version": "2.0.1", "owner": "student"}]
    lab.host(HOST, "student").check_output("chmod 700 ~")
    run = converge(lab, "V100", torch_version="1.7.1", torch_packages=["torchvision"], torch_environments=more)
    assert sorted(run.checks(HOST)) == ["torch", "torch:/home/student/torch", "torchvision"]
    script = "import sys, torch, torchvision; torch.ones(2).numpy(); print(sys.version[:3], torchvision.__version__)"
    lab.host(HOST).check_output("rm -rf /var/cache/gpulab/conda /var/cache/gpulab/micromamba")
    assert lab.host(HOST, "student").check_output("/opt/torch/bin/python -c %s", script) == "3.9 0.8.2"


def test_torch_keeps_its_own_cudnn_beside_another_on_the_loaders_path(start):
    lab = start([HOST])
    root, student, folder = lab.host(HOST), lab.host(HOST, "student"), "/usr/local/cuda-11.8/lib64"
    add_lab_toolkit(root, "11.8")
    root.check_output("echo %s > /etc/ld.so.conf.d/cuda.conf", folder)
    wishes = {"gpu_assume_cards": ["V100"], "nvidia_driver_version": "none", "cudnn_version": "9.1.0"}
    assert lab.play_role("cudnn", HOST, **wishes).status == 0
    assert f"{folder}/libcudnn_graph.so.9" in root.check_output("ldconfig -p")
    converge(lab, "V100", torch_version="2.10.0")
    for path in ("", folder):
        version, *loaded = student.check_output("LD_LIBRARY_PATH=%s /opt/torch/bin/python -c %s", path, LOADED).split()
        assert (version, len(loaded) > 1) == ("91002", True)
        assert [library for library in loaded if not library.startswith("/opt/torch/")] == []


def test_conda_and_a_failed_solve(start, tmp_path):
    lab = start([HOST])
    student = lab.host(HOST, "student")
    conda = {"torch_source": "conda", "torch_conda_channels": ["conda-forge"]}
    run = converge(lab, "V100", torch_version="1.7.1+cu102", torch_python="3.7", torch_packages=["six"], **conda)
    assert run.records[HOST]["facts"]["torch"]["source"] == "conda"
    assert student.check_output("/opt/torch/bin/pip --version").count("/opt/torch/lib") == 1
    assert lab.host(HOST).check_output("grep -rlI gpulab-new /opt/torch/bin /opt/torch/lib/pkgconfig; true") == ""

    lab.host(HOST).check_output("rm /opt/torch/lib/libcudnn.so.7")
    converge(lab, "V100", torch_version="1.7.1+cu102", torch_python="3.7", **conda)

    for subdir in ("linux-64", "noarch"):
        (tmp_path / "conda-forge" / subdir).mkdir(parents=True)
        (tmp_path / "conda-forge" / subdir / "repodata.json").write_text('{"packages": {}}')
    with serving(tmp_path) as url:
        run = converge(lab, "V100", torch_version="2.0.1+cu117", gpu_mirrors={"conda": url}, **conda)
    assert "conda failed, so /opt/torch has torch from pypi" in run.output
    assert "torch_not_from_conda" in [finding["id"] for finding in run.records[HOST]["facts"]["findings"]]


def test_a_conda_environment_with_a_cpu_build_is_adopted(start):
    lab = start([HOST])
    root, student, path = lab.host(HOST), lab.host(HOST, "student"), "/home/student/envs/thesis"
    conda = {"torch_source": "conda", "torch_conda_channels": ["conda-forge"], "torch_version": "1.7.1+cu102"}
    lab.play_role("torch", HOST, **ONLY_TORCH, gpu_assume_cards=["V100"], torch_version="1.7.1", torch_path="/opt/a")
    root.check_output("cp /var/cache/gpulab/micromamba/bin/micromamba /usr/local/bin")
    specs = "python=3.7 'pytorch=1.7.1=cpu*' six"
    student.check_output(f"micromamba create -qy -r ~/mamba -p {path} --override-channels -c conda-forge {specs}")
    converge(lab, "V100", torch_path=path, **conda)
    assert student.check_output("%s/bin/python -c 'import six, torch; print(torch.version.cuda)'", path) == "10.2"
    assert root.check_output("find /home/student ! -user student") == ""


def test_a_wheelhouse_with_the_network_off(start):
    lab, release = start([HOST]), "2.0.1"
    root = lab.host(HOST)
    root.check_output("apt-get update -qq && apt-get install -qy --no-install-recommends python3-pip")
    root.check_output("pip download -q --no-cache-dir -d /srv/wheels torch==%s 'numpy<2' pip", release)
    root.check_output("apt-get purge -qy python3-pip")
    # Lab hosts share the machine's network, so it is Ansible's Python that is cut off from it, with all that it starts.
    offline = "/usr/local/bin/offline-python"
    script = '#!/bin/sh\nexec unshare --net /usr/bin/python3 "$@"\n'
    root.check_output("printf %%s %s > %s && chmod 755 %s", script, offline, offline)
    assert root.check_output("%s -c %s", offline, "print(open('/proc/net/route').read().count('\\n'))") in ("0", "1")
    wishes = {"torch_source": "wheelhouse", "torch_wheelhouse": "file:///srv/wheels"}
    run = converge(lab, "V100", ansible_python_interpreter=offline, **wishes)
    assert run.records[HOST]["facts"]["torch"]["version"] == release
