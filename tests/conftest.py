import pytest
from hypothesis import HealthCheck, settings

from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.protocol import client
from tests.support.command import Revoir
from tests.support.servers.service import service_on_a_thread

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


client.launch = service_on_a_thread  # What a test patches then holds there too. Commands start real processes.


@pytest.fixture
def user(tmp_path):
    yield (user := User(tmp_path / "home"))
    for record in user.home.glob("users/*/watching.json"):  # Or a service that watches rules would outlive the test.
        record.unlink()


@pytest.fixture
def archive(user):
    with Archive.open(user.archive_path) as opened:
        yield opened


@pytest.fixture
def revoir(user):
    return Revoir(user.home)
