"""Fixtures for the tests of Windows hosts, and the hosts that several of them start from."""

import pytest

from . import vendors
from .host import StandIn
from .machine import Machine
from .powershell import Runner

CLASSIC = {
    "cuda_toolkit_version": "11.0.3",
    "cudnn_version": "8.0.5",
    "torch_version": "1.7.1",
    "torch_packages": ["torchvision", "torchaudio"],
    "cuda_toolkit_build_tools": "install",
}
DRIVER_ALONE = {"cuda_toolkit_version": "none", "cudnn_version": "none", "torch_version": "none"}


@pytest.fixture(scope="module", name="runner")
def runner_fixture():
    runner = Runner()
    yield runner
    runner.close()


@pytest.fixture(scope="module", name="new_host")
def new_host_fixture(runner, tmp_path_factory):
    def new_host(card="2080 Ti", windows="10", driver=None, toolkits=(), studio=None):
        machine = Machine(tmp_path_factory.mktemp("a host [x]"), card, windows)
        if driver:
            vendors.install_driver(machine, driver)
        for release in toolkits:
            vendors.install_toolkit(machine, release)
        if studio:
            vendors.install_build_tools(machine, studio)
        return StandIn(machine, runner)

    return new_host


def installers(stand_in):
    """The arguments of each installer that ran, by its file's name."""
    return {
        one["path"].rpartition("\\")[2]: one["arguments"] for one in stand_in.called("win_package") if "path" in one
    }
