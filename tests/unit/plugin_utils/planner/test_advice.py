"""Doing what a message advises has an effect."""

import re

import pytest

from support.planning import plan
from support.toolkits import add_toolkit

DIGITS = "ab" * 32
URL = "https://files.test/my%20files/"


@pytest.fixture
def rtx3090(host):
    host.add_card("0000:01:00.0", "2204")
    add_toolkit(host, "11.8")
    return host


def with_checksum(name):
    return {"stack_options": {"gpu_checksums": {name: DIGITS}}}


def test_gpu_checksums_replaces_the_catalogs_for_cudnn(rtx3090):
    def archive(**more):
        return rtx3090.plan(roles=["cudnn"], cudnn="8.9.7", cudnn_source="archive", **more)["work"]["cudnn"]["archive"]

    usual = archive()
    assert re.fullmatch("sha256:[0-9a-f]{64}", usual["checksum"])
    assert archive(**with_checksum(usual["url"].rpartition("/")[2])) == {**usual, "checksum": f"sha256:{DIGITS}"}
    assert archive(**with_checksum("another.tar.xz")) == usual


@pytest.mark.parametrize(
    "name", ["cudnn-linux-x86_64-8.9.7.29_cuda11-archive.tar.xz", "cudnn-local-repo-debian12-8.9.7.29_1.0-1_amd64.deb"]
)
def test_gpu_checksums_reaches_the_users_own_download(rtx3090, name):
    options = {"cudnn_archive": f"{URL}{name}?token=1", "cudnn_checksum": "cd" * 32}
    work = rtx3090.plan(roles=["cudnn"], options=options, **with_checksum(name))["work"]["cudnn"]
    assert (work["archive"] or work["transaction"]["local_repository"])["checksum"] == f"sha256:{DIGITS}"


def test_the_advice_for_a_further_environment_names_its_own_key():
    def planned(number):
        return plan(["RTX 5090"], "ubuntu 24.04", options={"torch_environments": [{"path": "/o", "version": number}]})

    (conflict,) = planned("2.1")["conflicts"]
    advised = re.search(r"set torch_environments\[0\]\.version to ([\w.+]+\w)", conflict["message"])
    assert planned(advised[1])["feasible"]


@pytest.mark.parametrize("toolkits", [["12.8"], ["12.9", "12.8"]])
def test_the_advice_for_a_toolkits_own_cudnn_names_its_entry(toolkits):
    def planned(number):
        return plan(["A100"], "ubuntu 24.04", toolkit=toolkits, options={"cudnn_by_toolkit": {"12.8": number}})

    advised = re.search(
        r'set cudnn_by_toolkit\["12.8"\]\.version to ([\d.]+\d)', planned("7.6")["conflicts"][0]["message"]
    )
    assert planned(advised[1])["feasible"]


def test_cudnn_alone_with_no_toolkit_advises_the_toolkits_role(host):
    host.add_card("0000:01:00.0", "2204")
    wishes = {"cudnn": "8.9.7", "cudnn_source": "archive"}
    assert "Run the role or tag cuda_toolkit first" in host.plan(roles=["cudnn"], **wishes)["deferred"]
    assert host.plan(roles=["cuda_toolkit", "cudnn"], **wishes)["work"].keys() == {"cuda_toolkit", "cudnn"}
