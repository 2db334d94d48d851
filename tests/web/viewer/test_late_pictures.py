"""Pinning offers the pictures that a visit never reached."""

from urllib.parse import urlencode

import pytest

from revoir.api.library import Library
from revoir.model.errors import BadInputError
from tests.support import warcs
from tests.support.archives import everything_stored, exchange, record_page
from tests.support.servers.site import Answer, Site

GIF = Answer(b"GIF89a late", "image/gif", headers={"Set-Cookie": "tracker=0123456789abcdef"})
DOT = "data:image/gif;base64,R0lGOD"


@pytest.fixture
def site():
    with Site() as served:
        yield served


@pytest.fixture
def library(user):
    with Library(user) as opened:
        yield opened


def test_the_manager_offers_them_and_the_viewer_shows_them_labelled(user, client, library, site, revoir, tmp_path):
    site["/native.gif"] = site["/scripted.gif"] = GIF
    site["/moved.gif"] = Answer(status=302, headers={"Location": "/scripted.gif"})
    site["/page.gif"] = Answer("<p>Sign in")
    html = f"""<p>Otters<img src=top.gif><img src=blocked.gif><img src=native.gif loading=lazy>
        <iframe srcdoc="<img src='{DOT}' data-src=moved.gif>"></iframe><img src=page.gif><img src=gone.gif>"""
    blocked = exchange(site.url("/blocked.gif"), None, status=None, error="net::ERR_BLOCKED_BY_CLIENT")
    record_page(
        user, site.url(), html, components={site.url("/top.gif"): b"GIF", blocked.request.url: blocked}, rendering=html
    )
    before = revoir.json("list")[0]
    assert "Fetch the pictures" not in client.navigate("/pages/1").text

    assert "4 pictures from 127.0.0.1 were never loaded" in client.post("/selection", "action=pin&page=1").text
    assert "Fetch the pictures" in client.navigate("/pages/1").text
    assert b"add --fetch-pictures" in revoir("pin", site.url()).stderr
    assert site.received == []

    assert client.post("/pictures", urlencode({"page": 1, "back": "/pages/1"})).status == 303
    assert "Fetched 2 pictures. 2 could not be had" in client.navigate("/pages/1").text
    assert not any(one.headers["Cookie"] or one.headers["Referer"] for one in site.received)
    assert b"0123456789abcdef" not in everything_stored(user)
    assert library.unreached_pictures([1]).urls == [site.url("/page.gif"), site.url("/gone.gif")]
    assert f"image?url={site.url('/moved.gif')}" in client.get("/replay/1/page?frame=0").text
    assert client.get(f"/replay/1/image?url={site.url('/moved.gif')}").body == GIF.body
    assert client.navigate("/visits/1/gaps").text.count("The visit never loaded it. Fetched later") == 3
    after = revoir.json("list")[0]
    assert [after[name] for name in ("visits", "versions", "last_visit")] == [1, 1, before["last_visit"]]
    revoir("export", tmp_path / "page.html", site.url())
    assert "base64,R0lGODlhIGxhdGU=" in (tmp_path / "page.html").read_text()


def test_a_pause_an_exclusion_and_a_stand_in_send_nothing(user, library, site, revoir):
    site["/open.gif"], site["/to-private.gif"] = GIF, Answer(status=302, headers={"Location": "/private/b.gif"})
    sources = ["private/a.gif", "to-private.gif", "signed.gif?access_token=Zx81kQp0Lm3Vb7Tc5Rd9Wy2H", "open.gif"]
    record_page(user, site.url(), "".join(f"<img src='{source}'>" for source in sources))
    library.exclude([site.url("/private")])
    library.pause()
    with pytest.raises(BadInputError, match="paused"):
        library.fetch_pictures(site.url())
    assert site.received == []
    library.resume()
    assert revoir("pin", "--where", "not pinned", "--fetch-pictures").stderr.startswith(b"Fetched 1 picture.\n")
    assert [one.path for one in site.received] == ["/to-private.gif", "/open.gif"]


def test_only_a_page_recorded_here_reaches_a_private_address_and_only_its_own_server(user, library, site):
    with Site() as other:
        site["/a.gif"] = other["/a.gif"] = GIF
        site["/moved.gif"] = Answer(status=302, headers={"Location": other.url("/a.gif")})
        html = f"<img src={other.url('/a.gif')}><img src=http://localhost:{other.port}/a.gif><img src=/moved.gif>"
        warcs.load(user, warcs.response(site.url("/imported"), b"<img src=a.gif>", "Content-Type: text/html"))
        record_page(user, site.url("/own"), html)
        done = library.fetch_pictures([site.url("/imported"), site.url("/own")])
        assert (done.fetched, ["private address" in problem for problem in done.problems]) == (0, [True] * 4)
        assert ([one.path for one in site.received], other.received) == (["/moved.gif"], [])
