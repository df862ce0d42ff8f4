import json

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._environments.cudnn_guard import add_guards
from ansible_collections.gpulab.cuda.plugins.module_utils._environments.readings import damage
from ansible_collections.gpulab.cuda.plugins.module_utils._environments.source_edits import (
    EXTENSION_BUILDER,
    apply_edits,
)
from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from ansible_collections.gpulab.cuda.plugins.module_utils._host.machine import Machine
from ansible_collections.gpulab.cuda.plugins.plugin_utils._ansible.own_files import with_own_files
from ansible_collections.gpulab.cuda.plugins.plugin_utils._model.errors import InputError
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.lock import lock_entry, read_lock, update_lock
from support import planning, torch_source
from support.toolkits import add_toolkit

CARDS = {"GTX 680": "1180", "K40": "1023", "GTX 1080 Ti": "1b06", "RTX 3090": "2204"}
SITE = "/opt/torch/lib/python3.10/site-packages"


def plan(host, card="RTX 3090", options=None, **wishes):
    host.add_card("0000:01:00.0", CARDS[card])
    return host.plan(**{"roles": ["torch"], "torch_source": "auto", "options": with_own_files(options), **wishes})


def environment(*arguments, **wishes):
    return plan(*arguments, **wishes)["work"]["torch"]["environment"]


def add_venv(host, version="2.5.1", cuda="12.4", *packages):
    host.write("/opt/torch/pyvenv.cfg", "home = /usr/bin")
    host.write(f"{SITE}/torch/version.py", f"__version__ = {version!r}\ncuda = {cuda!r}")
    for package in (f"torch-{version}", *packages):
        host.write(f"{SITE}/{package}.dist-info/RECORD")


@pytest.mark.parametrize(
    ("wishes", "python", "interpreter"),
    [
        ({"torch": "2.7"}, "3.11", "/usr/bin/python3.11"),
        ({"torch": "1.7.1"}, "3.9", None),
        ({"torch": "1.13.1", "torch_packages": ["torchvision"]}, "3.10", None),
    ],
)
def test_a_python_that_fits_is_the_hosts_or_is_installed(host, wishes, python, interpreter):
    found = environment(host, **wishes)
    assert (found["python_version"], found["tools"]["python"]) == (python, interpreter)


def test_conda_asks_for_cuda_builds_only_and_has_pip_to_fall_back_on(host):
    found = environment(host, torch="2.5.1+cu124", torch_source="conda", torch_packages=["torchvision"])
    assert [(one["channels"][0], one["specs"][0]) for one in found["conda"]] == [
        ("conda-forge", "pytorch=2.5.1=cuda124*"),
        ("pytorch", "pytorch=2.5.1=*cuda12.4*"),
    ]
    assert "torchvision==0.20.1" in found["conda"][0]["specs"]
    assert found["fallback"]["describes"] == {"version": "2.5.1", "variant": "cu124", "source": "pypi"}


def test_the_fallback_has_code_for_the_card(host):
    found = environment(host, "GTX 1080 Ti", torch="2.10.0", torch_source="conda")
    assert (found["cuda"], found["fallback"]["cuda"]) == ("12.9", "12.6")


def test_a_torch_that_pip_brought_instead_of_conda_stays_and_can_be_locked():
    has = {"torch": {"version": "2.5.1", "variant": "cu124", "python": "3.11", "source": "pypi"}}
    lock = lock_entry(planning.plan(["RTX 3090"], has=has, torch_source="conda"))
    steps = planning.plan(["RTX 3090"], has=has, torch_source="conda", lock=lock)["steps"]
    assert [step for step in steps if step["part"] == "torch"] == []


def test_a_wheelhouse_decides_the_torch_and_the_python(host, tmp_path):
    folder = tmp_path / "wheels"
    folder.mkdir()
    for name in (
        "2.4.1+cu118-cp310-cp310-linux_x86_64",
        "2.7.1+cpu-cp311-cp311-linux_x86_64",
        "2.8.0-cp311-cp311-win_amd64",
        "2.8.0rc1+cu128-cp311-cp311-linux_x86_64",
        "2.9.0.dev20250801+cu128-cp311-cp311-linux_x86_64",
    ):
        (folder / f"torch-{name}.whl").touch()
    options = {"torch_wheelhouse": str(folder)}
    result = plan(host, options=options)
    assert [result["torch"][key] for key in ("version", "variant", "python")] == ["2.4.1", "cu118", "3.10"]
    assert result["work"]["torch"]["wheelhouse"] == str(folder)
    assert (
        "has only torch 2.4.1+cu118 and 2.7.1+cpu"
        in plan(host, options=options, torch="2.7.1")["conflicts"][0]["message"]
    )


@pytest.mark.parametrize("suffix", ["rc1", ".dev20250301"])
def test_a_pre_release_stays_until_its_release_is_asked_for(host, suffix):
    newest = plan(host, torch="latest")["torch"]
    cuda = f"{newest['variant'][2:-1]}.{newest['variant'][-1]}"
    add_venv(host, newest["version"] + suffix, cuda)
    wishes = ("auto", newest["version"].rpartition(".")[0], newest["version"], "latest")
    assert [bool(plan(host, torch=wish)["steps"]) for wish in wishes] == [False, False, True, True]


def test_a_venv_whose_torch_suits_is_left_alone_until_packages_are_asked_for(host):
    add_venv(host)
    assert plan(host)["steps"] == []
    found = environment(host, torch_packages=["scipy"])
    assert (found["adopted"], found["rebuild"]) == (True, False)


def test_a_venv_with_a_cpu_build_keeps_its_python_and_gets_matching_companions(host):
    add_venv(host, "2.5.1", None, "torchvision-0.20.1")
    found = environment(host, torch="2.7.1+cu126")
    assert (found["python_version"], found["torch_requirements"][1]) == ("3.10", "torchvision==0.22.1")
    assert not plan(host, torch="1.7.1")["feasible"]


def test_a_garbled_record_does_not_make_an_adopted_venv_ours_to_replace(host):
    add_venv(host)
    host.write("/opt/torch/gpulab.json", '{"files": 3}')
    assert environment(host, torch="2.7.1+cu126")["adopted"]


def test_a_whole_conda_installation_is_not_adopted(host):
    for name in ("conda-meta/history", "condabin/conda", "lib/python3.10/site-packages/x"):
        host.write(f"/opt/torch/{name}")
    assert plan(host)["work"] == {}


def test_a_source_build_is_replaced_when_the_card_is(host):
    add_toolkit(host, "10.2")
    add_venv(host, "1.10.2", "10.2", "numpy-1.26.0")
    host.write("/usr/bin/python3.10")
    built = {"version": "1.10.2", "variant": "cu102", "source": "build"}
    record = {"format": 1, "torch": built, "architectures": ["sm_30"], "packages": [], "files": []}
    host.write("/opt/torch/gpulab.json", json.dumps(record))
    assert plan(host, "GTX 680", torch_source="build")["steps"] == []
    assert plan(host, "GTX 1080 Ti", torch_source="build")["work"]["torch"]["build"]["architectures"] == ["6.1"]


@pytest.mark.parametrize(
    ("card", "cuda", "release", "python", "gcc"),
    [("GTX 680", "10.2", "1.10.2", "3.9", "7"), ("K40", "11.8", "2.0.1", "3.11", "11")],
)
def test_a_source_build_gets_a_release_python_and_gcc_that_fit(host, card, cuda, release, python, gcc):
    add_toolkit(host, cuda)
    recipe = plan(host, card, torch_source="build")["work"]["torch"]["build"]
    assert (recipe["projects"][0]["version"], recipe["python_version"], recipe["gcc"][0]) == (release, python, gcc)

    def key(**settings):
        return plan(host, card, {"torch_build_environment": settings}, torch_source="build")["work"]["torch"]["build"][
            "key"
        ]

    assert key(MAX_JOBS=2) == recipe["key"] != key(USE_MKLDNN=False)


def test_a_source_that_is_not_as_expected_gets_no_edit(tmp_path):
    builder = tmp_path / EXTENSION_BUILDER
    builder.parent.mkdir(parents=True)
    builder.write_text(torch_source.EXTENSION_BUILDER)
    with pytest.raises(HostError, match=r"cuda/__init__.py is not as in torch 1.8.1"):
        apply_edits(str(tmp_path), "1.8.1", ["3.0"])
    assert builder.read_text() == torch_source.EXTENSION_BUILDER


def test_torchs_cudnn_finds_its_own_parts_first_and_no_part_that_it_lacks(tmp_path):
    site = tmp_path / "lib/python3.11/site-packages"
    folder = site / "nvidia/cudnn/lib"
    for path in (folder, site / "nvidia_cudnn_cu13-9.20.0.48.dist-info"):
        path.mkdir(parents=True)
    (folder / "libcudnn.so.9").write_bytes(b"\0libcudnn_graph.so\0")
    (folder / "libcudnn_graph.so.9").write_bytes(b"\0libcudnn_engines_tensor_ir.so\0")
    assert add_guards(str(tmp_path)) == add_guards(str(tmp_path))
    assert (folder / "libcudnn_graph.so.9.20.0").samefile(folder / "libcudnn_graph.so.9")
    assert (folder / "libcudnn_engines_tensor_ir.so.9").read_bytes() == b""


def test_in_an_adopted_environment_only_torch_counts_as_damage(host):
    add_venv(host, "2.5.1", "12.4", "theirs-1.0")
    for name in ("torch-2.5.1", "theirs-1.0"):
        host.write(f"{SITE}/{name}.dist-info/RECORD", "gone.py,,\n")
    assert damage(Machine(str(host.root)), "/opt/torch", adopted=True)["packages"] == ["torch"]


def test_further_environments_are_planned_for_the_planned_driver_and_are_locked(tmp_path):
    options = {"torch_environments": "[{path: /srv/new/, version: 2.10}]"}
    result = planning.plan(["RTX 3090"], "debian 12", driver="535", options=options)
    assert [(one["path"], one["version"], one["variant"]) for one in result["other_torch"]] == [
        ("/srv/new", "2.10.0", "cu126")
    ]
    update_lock(tmp_path / "lock", {"a": lock_entry(result)})
    options = {"torch_environments": [{"path": "/srv/new"}]}
    locked = planning.plan(["RTX 3090"], "debian 12", lock=read_lock(tmp_path / "lock")["a"], options=options)
    assert locked["other_torch"] == result["other_torch"]
    options = {"torch_environments": [{"path": "/srv/new", "version": "2.10.0+cu130"}]}
    refused = planning.plan(["RTX 3090"], "debian 12", driver="535", options=options)
    assert (refused["steps"], refused["conflicts"][0]["message"][:12]) == ([], "In /srv/new:")


@pytest.mark.parametrize(
    ("options", "wishes", "message"),
    [
        ({"torch_environments": {"path": "/a"}}, {}, "must be a list"),
        ({"torch_environments": [{"version": "2.7"}]}, {}, "lacks a path"),
        ({"torch_environments": [{"path": "/a", "onwer": "x"}]}, {}, "Did you mean owner"),
        ({"torch_environments": [{"path": "/opt/torch/old"}]}, {}, "overlap"),
        ({"torch_environments": [{"path": "/a", "version": 2.10}]}, {}, "torch_environments, /a: .*Quote"),
        ({"torch_owner": "a:b"}, {}, "name of one user"),
        ({"torch_wheelhouse": "no/such/folder"}, {}, "no folder on the controller"),
        ({}, {"torch_source": "wheelhouse"}, "torch_wheelhouse is not set"),
    ],
)
def test_what_cannot_be_used_is_named(host, options, wishes, message):
    with pytest.raises(InputError, match=message):
        plan(host, options=options, **wishes)
