import os
from pathlib import Path

import pytest

from lab.driving import Lab


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    folder = Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], "inventory")
    return Lab(folder / "lab.json", tmp_path_factory, folder / "wishes.yml")


@pytest.fixture
def root(lab):
    return lab.host("rtx3090")


@pytest.fixture
def student(lab):
    return lab.host("rtx3090", "student")


@pytest.fixture
def fresh(lab):
    return lab.host("rtx3090-fresh")
