import os
from pathlib import Path

import pytest

from lab.driving import Lab


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    return Lab(Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], "inventory/lab.json"), tmp_path_factory)


@pytest.fixture
def root(lab):
    return lab.host("rtx3090")


@pytest.fixture
def student(lab):
    return lab.host("rtx3090", "student")


@pytest.fixture
def fresh(lab):
    return lab.host("rtx3090-fresh")
