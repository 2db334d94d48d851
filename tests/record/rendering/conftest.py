import pytest

from tests.support.browsers.browser import DrivenBrowser
from tests.support.browsers.rendered import PlainTab, RenderedTab, png
from tests.support.servers.site import Site

FLAGS = ("--site-per-process", "--enable-unsafe-swiftshader", "--window-size=800,600")


@pytest.fixture(scope="package")
def browser():
    with DrivenBrowser(*FLAGS) as driven:
        yield driven


@pytest.fixture(scope="package")
def shared_tabs(browser):
    return RenderedTab(browser), PlainTab(browser)


@pytest.fixture
def faults(browser):
    """Fails the test if Revoir reports a fault of its own."""
    errors = []
    connection = browser.browser.root.connection
    connection._report = errors.append
    yield
    if errors:
        raise errors[0]


@pytest.fixture
def tab(shared_tabs, faults):
    shared_tabs[0].visits.clear()
    return shared_tabs[0]


@pytest.fixture
def own_tab(browser, faults):
    """For a test that closes, hides or harms its tab."""
    opened = RenderedTab(browser)
    yield opened
    opened.close()


@pytest.fixture
def viewer(shared_tabs):
    return shared_tabs[1]


@pytest.fixture
def site():
    with Site("page.test") as serving:
        for colour in ("red", "green", "blue"):
            serving[f"/{colour}.png"] = png(colour)
        yield serving


@pytest.fixture
def other_site():
    with Site("other.test") as serving:
        serving["/green.png"] = png("green")
        yield serving
