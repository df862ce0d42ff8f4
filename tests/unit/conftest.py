import pytest
from hypothesis import HealthCheck, settings

from support.fake_host import FakeHost

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture
def host(tmp_path):
    return FakeHost(tmp_path.resolve())
