import contextlib
import json
import os

import pytest
import yaml

from lab import hosts
from lab.driving import CHECKOUT, Lab


@pytest.fixture
def start(tmp_path_factory):
    with contextlib.ExitStack() as labs:
        yield lambda names, suite="bookworm", cold=False: Lab(
            labs.enter_context(hosts.running(f"full-{os.getpid()}", names, suite, cold)), tmp_path_factory
        )


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """Starts stand-in hosts that last for the module, and wish for driver 580 alone."""
    wishes = tmp_path_factory.mktemp("wishes") / "wishes.json"
    changes = yaml.safe_load((CHECKOUT / "molecule/changes/inventory/wishes.yml").read_text())
    wishes.write_text(json.dumps({"all": {"vars": changes["all"]["vars"]}}))
    with contextlib.ExitStack() as labs:
        yield lambda *names: Lab(
            labs.enter_context(hosts.running(f"{names[0]}-{os.getpid()}", names)), tmp_path_factory, wishes
        )
