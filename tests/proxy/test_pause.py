import pytest

from revoir.model.http.headers import header
from tests.support.archives import everything_stored
from tests.support.servers.proxy import Proxied
from tests.support.servers.site import Site

AGENT = {"User-Agent": "Mozilla/5.0"}
PAGE = AGENT | {"Accept": "text/html", "Upgrade-Insecure-Requests": "1"}


@pytest.mark.parametrize("sent", ["/zqxpath", "/", "/zqxpath/route"], ids=["address", "origin", "route"])
def test_a_page_opened_in_a_pause_is_not_named_by_what_follows_it(user, sent):
    with Site("localhost") as unseen, Site() as site, Proxied(user) as proxy:
        unseen["/zqxpath"] = site["/linked"] = site["/later"] = "<p>Text"
        user.change_settings(paused=True)
        proxy.fetch(unseen.url("/zqxpath"), PAGE)
        user.change_settings(paused=False)
        from_there = {"Referer": unseen.url(sent), "Origin": unseen.origin}
        proxy.fetch(unseen.url("/zqxpoll"), AGENT | {"Accept": "application/json", "Referer": unseen.url("/zqxpath")})
        proxy.fetch(site.url("/linked"), PAGE | from_there, method="POST", body=b"a=1")
        proxy.fetch(site.url("/later"), PAGE | {"Referer": site.url("/linked")})
        assert header(proxy.recorded(site.url("/later")).request_headers, "referer") == site.url("/linked")
        assert {page.url for page in proxy.archive.pages.list()} == {site.url("/linked"), site.url("/later")}
        assert site.received[0].headers["Referer"] == unseen.url(sent)
    assert unseen.origin.encode() not in everything_stored(user)
