import pytest

from tests.support.browsers.everyday import EVERYDAY
from tests.support.servers.site import Site


@pytest.fixture(scope="module", params=EVERYDAY)
def everyday(request, tmp_path_factory):
    with EVERYDAY[request.param](tmp_path_factory.mktemp(request.param)) as browser:
        yield browser


@pytest.fixture
def browser(everyday):
    """Each of the two browsers. The test fails if the host has reported a fault."""
    yield everyday
    assert everyday.faults() == []


@pytest.fixture
def site():
    with Site("page.localhost") as served:
        yield served


@pytest.fixture
def other_site():
    with Site("other.localhost") as served:
        yield served
