"""The main job, through the commands: browse a site, lose it, and see it again."""

import hashlib
from collections import Counter
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from tests.end_to_end.harbour import WORD_OF_EVERY_PART, Harbour
from tests.support.browsers.running import Installation, open_in_viewer
from tests.support.browsers.sight.chromium_tab import ChromiumTab
from tests.support.browsers.sight.likeness import Sight, compare, see_in_viewer, see_live
from tests.support.command import wait_for

POSTED = "/forecast.json"  # The one body that a GET does not find.


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """One browsing of the site, whose servers are then stopped."""
    with sync_playwright() as playwright:
        revoir = Installation(tmp_path_factory.mktemp("offline"), playwright)
        with Harbour() as site, revoir.browsing() as page:
            # The next page revalidates these. The browser never reports a request that begins as its page is left.
            with page.expect_response("**/harbour.ttf"), page.expect_response("**/pattern.png"):
                page.goto(site.url("www/about.html"))
            page.goto(site.url("www/index.html"))
            page.wait_for_selector("body.ready")
            page.get_by_label("Moored").check()
            page.get_by_label("Vessel").press_sequentially("Kittiwake")
            page.locator("h1").click()
            live = see_live(ChromiumTab(page))
        yield SimpleNamespace(revoir=revoir, site=site, live=live)


@pytest.fixture(scope="module")
def viewed(recorded):
    """The page in the viewer, then a stored link followed, while bare listeners hold the site's ports."""
    with recorded.site.listeners() as reached, recorded.revoir.viewing() as page:
        requested = []
        page.context.on("request", lambda request: requested.append(request.url))

        open_in_viewer(page, recorded.site.url("www/index.html"))
        shown = see_in_viewer(ChromiumTab(page), recorded.live.picture.size)
        page.frame_locator("#page").get_by_role("link", name="About").click()
        page.frame_locator("#page").get_by_text("Written on the quay").wait_for()

        result = SimpleNamespace(shown=shown, requested=list(requested), reached=reached(), origin=urlsplit(page.url))
        result.bodies = {
            url: page.request.get(f"http://{result.origin.netloc}/web/lastid_/{url}").body()
            for url in recorded.site.bodies
            if not url.endswith(POSTED)
        }
        # The listeners' silence means something only if this browser can reach them.
        page.context.new_page().evaluate("url => { new Image().src = url }", recorded.site.url("static/photo.png"))
        wait_for(reached)
        return result


def test_every_body_comes_back_byte_for_byte(recorded, viewed):
    assert viewed.bodies == {url: body for url, body in recorded.site.bodies.items() if not url.endswith(POSTED)}
    for url in map(recorded.site.url, ("ads/advert.html", "static/waves.webm")):
        assert recorded.revoir("cat", url).stdout == recorded.site.bodies[url]


def test_the_visit_holds_every_component_and_no_gap(recorded):
    site = recorded.site
    shown = recorded.revoir.json("show", site.url("www/index.html"))
    wanted = {url: hashlib.sha256(body).hexdigest() for url, body in site.bodies.items()}
    del wanted[site.url("www/about.html")]
    assert {each["url"]: each["sha256"] for each in shown["components"] if each["url"] in wanted} == wanted
    assert shown["gaps"] == []
    recorded.revoir("verify", "--deep")


def test_nothing_was_fetched_for_the_recording_alone(recorded):
    assert not recorded.site.repeats()


def test_the_viewer_shows_the_pixels_that_were_seen(recorded, viewed, tmp_path):
    likeness = compare(recorded.live, viewed.shown)
    likeness.difference.save(difference := tmp_path / "difference.png")
    assert likeness.pixels >= 0.99, f"see {difference}"
    assert likeness.ink >= 0.99, f"see {difference}"


def test_the_viewer_shows_the_text_that_was_seen(recorded, viewed):
    assert set(recorded.live.words) >= WORD_OF_EVERY_PART
    assert viewed.shown.words == recorded.live.words


def test_no_request_leaves_the_viewer(viewed):
    assert viewed.reached == []
    assert {url.netloc for url in map(urlsplit, viewed.requested) if url.scheme != "data"} == {viewed.origin.netloc}


def test_a_blank_page_does_not_pass_the_comparison(recorded):
    live = recorded.live
    background = live.picture.getpixel((0, 0))
    likeness = compare(live, Sight(Image.new("RGB", live.picture.size, background), Counter()))
    assert likeness.pixels < 0.9
    assert (likeness.ink, likeness.text) == (0, 0)
