import os
from pathlib import Path

import pytest

from lab.driving import Lab
from lab.molecule_hosts import REAL, role_hosts

CONVERGING, FRESH = role_hosts()


def pytest_collection_modifyitems(items):
    """A role's scenario has tests for stand-ins, and in test_real_*.py those for real packages."""
    if os.environ.get("MOLECULE_SCENARIO_NAME") != "default":
        items[:] = [item for item in items if item.path.name.startswith("test_real_") == bool(os.environ.get(REAL))]


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    folder = Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], "inventory")
    return Lab(folder / "lab.json", tmp_path_factory, folder / "wishes.yml")


@pytest.fixture
def root(lab):
    return lab.host(CONVERGING)


@pytest.fixture
def student(lab):
    return lab.host(CONVERGING, "student")


@pytest.fixture
def fresh(lab):
    return lab.host(FRESH)
