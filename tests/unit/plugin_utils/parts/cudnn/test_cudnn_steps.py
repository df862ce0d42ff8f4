import pytest

from ansible_collections.gpulab.cuda.plugins.plugin_utils._ansible.own_files import with_own_files
from ansible_collections.gpulab.cuda.plugins.plugin_utils._model.errors import InputError
from support.archives import cudnn_entries, write_tar, write_zip
from support.planning import clashes
from support.toolkits import add_cudnn, add_toolkit

TOP = "cudnn-linux-x86_64-8.9.7.29_cuda11-archive"


@pytest.fixture
def rtx3090(host):
    host.add_card("0000:01:00.0", "2204")
    add_toolkit(host, "11.8")
    return host


def plan(host, options=None, **wishes):
    return host.plan(**{"roles": ["cudnn"], "options": with_own_files(options), **wishes})


def test_the_users_own_file_is_planned_by_what_is_in_it(rtx3090, tmp_path, monkeypatch):
    archive = write_tar(tmp_path / "my files/download (1)", cudnn_entries("8.9.7", TOP, "lib"))
    monkeypatch.chdir(tmp_path)
    options = {"cudnn_archive": ' "my files/download (1)" ', "cudnn_checksum": "AB" * 32 + "  download (1)"}
    result = plan(rtx3090, options)
    assert result["cudnn"] == {"version": "8.9.7.29", "source": "archive"}
    download = result["work"]["cudnn"]["archive"]
    assert (download["file"], download["checksum"]) == (str(archive), "sha256:" + "ab" * 32)
    add_cudnn(rtx3090, "11.8", "8.9.7")
    assert plan(rtx3090, options)["steps"] == []


@pytest.mark.parametrize(
    ("write", "top", "version", "more"),
    [
        (write_tar, "cuda", "8.2.4", {}),
        (write_zip, "nvidia/cudnn", "8.9.7", {"nvidia_cudnn_cu11-8.9.7.29.dist-info/RECORD": b""}),
        (write_tar, "cudnn-linux-x86_64-9.99.0.1_cuda11-archive", "9.99.0", {}),
    ],
)
def test_each_layout_and_an_unknown_release_replace_the_installed_one(rtx3090, tmp_path, write, top, version, more):
    add_cudnn(rtx3090, "11.8", "9.1.0")
    archive = write(tmp_path / "file", cudnn_entries(version, top, "lib") | more)
    assert plan(rtx3090, {"cudnn_archive": str(archive)})["work"]["cudnn"]["version"] == version


def test_a_file_for_another_cuda_is_a_conflict(rtx3090):
    url = f"https://files.test/{TOP.replace('cuda11', 'cuda12')}.tar.xz?token=1"
    result = plan(rtx3090, {"cudnn_archive": url})
    assert (clashes(result), result["work"]) == ([{"toolkit", "cudnn"}], {})


@pytest.mark.parametrize(
    ("options", "wishes", "message"),
    [
        ({"cudnn_archive": "/no/such/file"}, {}, "the controller has no file"),
        ({"cudnn_archive": "https://files.test/download"}, {}, "Say so with cudnn_version"),
        ({"cudnn_archive": f"https://files.test/{TOP}.tar.xz"}, {"cudnn": "9"}, "holds cuDNN 8.9.7.29"),
        ({"cudnn_archive": f"https://files.test/{TOP}.tar.xz", "cudnn_checksum": "abc"}, {}, "must look like"),
        ({"cudnn_archive": ["a", "b"]}, {}, "takes one value"),
        ({"cudnn_by_toolkit": {"newest": "9"}}, {}, "cudnn_by_toolkit has the key"),
        ({"cudnn_by_toolkit": {"12.4": {"verison": "9"}}}, {}, "Did you mean version"),
    ],
)
def test_what_cannot_be_used_is_named(rtx3090, options, wishes, message):
    with pytest.raises(InputError, match=message):
        plan(rtx3090, options, **wishes)


def versions(result):
    entries = [{"toolkit": result["toolkits"][0]["series"], **result["cudnn"]}, *result["other_cudnn"]]
    return {entry["toolkit"]: entry["version"] for entry in entries}


@pytest.mark.parametrize(
    ("wish", "by_toolkit", "expected"),
    [
        ("9.1.0", {}, ("9.1.0.70", "9.1.0.70")),
        ("9.12", {}, ("9.12.0.46", "9.10.2.21")),
        ("auto", "{11.8: 8.9.6, CUDA 12.4: {version: 9.1.0}, 10.2: 7}", ("9.1.0.70", "8.9.6.50")),
    ],
)
def test_each_toolkit_gets_the_wish_if_it_fits_or_else_its_own(rtx3090, wish, by_toolkit, expected):
    add_toolkit(rtx3090, "12.4")
    result = plan(rtx3090, {"cudnn_by_toolkit": by_toolkit}, toolkit=["12.4", "11.8"], cudnn=wish)
    assert versions(result) == dict(zip(("12.4", "11.8"), expected, strict=True))
    assert result["work"]["cudnn"]["others"][0]["dest"] == "/usr/local/cuda-11.8"


@pytest.mark.parametrize(
    ("version", "packages"),
    [
        ("8.9.7", ["libcudnn8=8.9.7.29-1+cuda11", "libcudnn8-dev=8.9.7.29-1+cuda11"]),
        ("auto", ["libcudnn9-cuda-11=9.10.2.21", "libcudnn9-dev-cuda-11=9.10.2.21"]),
    ],
)
def test_packages_are_pinned_to_the_toolkits_cuda_and_only_an_old_runtime_stays(rtx3090, version, packages):
    for name in ("libcudnn7", "libcudnn7-dev", "cudnn-local-repo-debian12-9.1.0"):
        rtx3090.add_package(name, "7.6.5.32-1+cuda10.2")
    transaction = plan(rtx3090, cudnn=version, cudnn_source="package")["work"]["cudnn"]["transaction"]
    assert (transaction["packages"], transaction["remove"]) == (packages, ["libcudnn7-dev"])


def test_the_systems_cudnn_does_not_count_behind_the_toolkits_own(rtx3090):
    add_cudnn(rtx3090, None, "9.1.0")
    assert plan(rtx3090, cudnn="9.1.0")["steps"] == []
    add_cudnn(rtx3090, "11.8", "8.9.7")
    assert plan(rtx3090, cudnn="9.1.0")["work"]["cudnn"]["dest"] == "/usr/local/cuda-11.8"
    assert not plan(rtx3090, cudnn="9.1.0", cudnn_source="package")["feasible"]
