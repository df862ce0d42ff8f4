import contextlib
import os

import pytest

from lab import hosts
from lab.driving import Lab


@pytest.fixture
def start(tmp_path_factory):
    with contextlib.ExitStack() as labs:
        yield lambda names, suite="bookworm": Lab(
            labs.enter_context(hosts.running(f"full-{os.getpid()}", names, suite)), tmp_path_factory
        )
