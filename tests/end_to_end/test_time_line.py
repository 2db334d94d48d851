"""What the time line makes of pages that a real browser drew."""

import pytest

from tests.support.browsers.browser import browser_script
from tests.support.servers.site import Site

DRAW = "<h1>Notice</h1><p id=out></p><script>out.textContent = {}</script>"
SQUARE = "<svg xmlns='http://www.w3.org/2000/svg' width='40' height='40'><rect width='40' height='40' fill='{}'/></svg>"


@pytest.fixture
def site(revoir, tmp_path):
    revoir.environment["REVOIR_BROWSER"] = str(browser_script(tmp_path))
    with Site() as served:
        yield served


def test_drawn_text_and_pictures_make_rows_and_a_clock_does_not(revoir, site):
    site["/drawn"] = DRAW.format("'Ticket ' + crypto.randomUUID().replace(/[^a-f]/g, 'x')")
    site["/clock"] = DRAW.format("'It is ' + new Date().toISOString().slice(11, 19)")
    site["/picture"] = "<h1>Map</h1><img src=map.svg>"
    urls = [site.url(path) for path in ("/drawn", "/clock", "/picture")]
    for colour in ("red", "blue"):
        site["/map.svg"] = SQUARE.format(colour)
        revoir("save", *urls)

    assert [len(revoir.json("timeline", url)) for url in urls] == [2, 1, 2]
    assert revoir.json("diff", urls[0])["text_changed"]
    assert b"Only a picture changed." in revoir("timeline", urls[2]).stdout
    assert sorted(page["url"] for page in revoir.json("list", "--where", "changed")) == [urls[0], urls[2]]
