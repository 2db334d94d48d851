import pytest

from revoir.web.server import Manager
from tests.support.browsers.chromium import chromium
from tests.support.servers.manager import Client


@pytest.fixture
def manager(user):
    with Manager(user, port=0) as running:
        yield running


@pytest.fixture
def client(manager, user):
    return Client(manager.port, user.token())


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched
