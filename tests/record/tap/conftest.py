import pytest

from revoir.home.user import User
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.servers.site import Site


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with RecordedBrowser(User(tmp_path_factory.mktemp("home"))) as recorded:
        yield recorded


@pytest.fixture
def site():
    with Site("localhost") as served:
        yield served
