import pytest

from revoir.web.server import Manager
from tests.support.browsers.chromium import chromium
from tests.support.servers.manager import Client


@pytest.fixture(autouse=True)
def sources_stay(monkeypatch):
    """Or each page without a rendering would start a second browser, and be reloaded amid the test."""
    monkeypatch.setattr("revoir.api.rendering.PageRendering.renders_on_opening", lambda *_: False)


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
