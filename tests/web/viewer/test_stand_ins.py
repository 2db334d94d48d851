"""An address with a stand-in exists only in the archive, and is never sent to its site."""

from urllib.parse import urlencode

import pytest
from selectolax.lexbor import LexborHTMLParser

from revoir.archive.archive import Archive
from revoir.consistency.pages.sources import PageLoader
from revoir.model.errors import RevoirError
from tests.support.archives import record_page
from tests.support.browsers.browser import browser_script
from tests.support.command import Revoir
from tests.support.servers.site import Site

TOKEN = "q7Zt4Lw9Xc2Vb8Nm5Kd3Hs6Rf1Gy0PaE"


@pytest.fixture
def site():
    with Site() as served:
        served["/feed"] = f'<p data-token="{TOKEN}">Ferns'
        yield served


def stored_page(user, site):
    record_page(user, site.url(f"/feed?token={TOKEN}"), f'<p data-token="{TOKEN}">Ferns')
    with Archive.open(user.archive_path) as archive:
        return next(archive.pages.list()).url


def test_save_and_rule_checks_refuse_it(user, site, tmp_path):
    url = stored_page(user, site)
    revoir = Revoir(user.home, REVOIR_BROWSER=str(browser_script(tmp_path)))
    assert b"Use the original address" in revoir("save", "--where", "url contains feed", expect=1).stderr
    with PageLoader(user) as pages, pytest.raises(RevoirError, match="Use the original address"):
        pages.load(url)
    assert not site.received


def test_checking_an_unchanged_page_with_a_secret_adds_no_crawl(user, site):
    for _ in range(2):
        with PageLoader(user) as pages:
            pages.load(site.url(f"/feed?token={TOKEN}"))
    shown = Revoir(user.home).json("show", site.url(f"/feed?token={TOKEN}"))
    assert len(shown["crawls"]) == 1 and shown["redacted"]


def test_the_viewer_says_what_is_redacted_and_offers_no_way_to_send_it(user, site, client):
    url = stored_page(user, site)
    viewer = LexborHTMLParser(client.navigate("/visits/1").text)
    assert url in viewer.css_first("#redacted").text()
    absent = LexborHTMLParser(client.navigate(f"/replay/1/link?{urlencode({'url': url + '&page=2'})}").text)
    assert absent.css_first("#stand-in") and not absent.css_first("#record")
    assert not [link for page in (viewer, absent) for link in page.css(f'a[href^="{site.origin}"]')]
    assert client.post("/record", urlencode({"url": url})).status == 400
    assert not site.received
