"""The main job in the user's own browser: browse a site with the extension, lose it, and see it again there."""

from collections import Counter
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from revoir.model.gaps import Cause
from revoir.model.values import Kind
from tests.end_to_end.harbour import WORD_OF_EVERY_PART, Harbour
from tests.support.browsers.sight.likeness import compare, see_in_viewer, see_live
from tests.support.browsers.sight.sources import EXTENSIONS
from tests.support.command import wait_for

# Chromium gives an extension only pictures, sheets, and what a document may read of its own origin's cache.
NOT_GIVEN = """static/app.js static/horn.wav static/waves.webm api/tides.json api/forecast.json api/chart.png
    maps/map.html ads/advert.html www/innermost.html""".split()  # noqa: SIM905
REWRITTEN = ("static/site.css", "static/theme.css", "static/type.css")


def browse(tab, site, browser):
    """Gives what was seen, and each exchange of both visits with its body."""
    about, index = site.url("www/about.html"), site.url("www/index.html")
    tab.go(about)
    first = browser.stored(about, "quay")
    browser.exchange(first, site.url("static/harbour.ttf"))
    tab.go(index)
    tab.expect("body.ready")
    second = browser.stored(index, "Innermost")
    for url in site.bodies.keys() - {about}:
        browser.exchange(second, url)
    if browser.family == "chrome":
        wait_for(lambda: "poster=" in browser.states(second)[-1])
    tab.click("[type=checkbox]")
    tab.click("[aria-label=Vessel]")
    tab.type("Kittiwake")
    tab.click("h1")
    exchanges = [one for visit in (first, second) for one in browser.exchanges(visit).values()]
    return see_live(tab), [(one, browser.body(one)) for one in exchanges if one.url in site.bodies]


@pytest.fixture(scope="module", params=EXTENSIONS)
def seen(request, tmp_path_factory):
    """One browsing of the site, and then its page in the viewer while bare listeners hold the site's ports."""
    with sync_playwright() as playwright:
        source = EXTENSIONS[request.param](tmp_path_factory.mktemp(request.param), playwright)
        with Harbour() as site, source.recording(site.ca, site.sites.values()) as tab:
            live, kept = browse(tab, site, source.browser)
            tab.close()
        assert source.browser.faults() == []
        with site.listeners() as reached:
            with source.viewing(site.url("www/index.html")) as tab:
                shown = see_in_viewer(tab, live.picture.size)
            return SimpleNamespace(
                site=site, live=live, kept=kept, shown=shown, reached=reached(), is_firefox=request.param == "firefox"
            )


def test_the_viewer_shows_the_pixels_that_were_seen(seen, tmp_path):
    likeness = compare(seen.live, seen.shown)
    likeness.difference.save(difference := tmp_path / "difference.png")
    assert likeness.pixels >= 0.99, f"see {difference}"
    assert likeness.ink >= 0.99, f"see {difference}"


def test_the_viewer_shows_the_text_that_was_seen(seen):
    assert set(seen.live.words) >= WORD_OF_EVERY_PART
    assert seen.shown.words == seen.live.words


def test_no_request_leaves_the_viewer(seen):
    assert seen.reached == []


def test_every_body_is_kept_byte_for_byte_unless_chromium_withholds_it(seen):
    site = seen.site
    inexact = {one.url: one.error and one.error.cause for one, body in seen.kept if body != site.bodies[one.url]}
    # On a busy machine the page may tell of a request before the browser does. The body is withheld either way.
    inexact |= {url: Cause.NOT_GIVEN for url, cause in inexact.items() if cause is Cause.MISSED}
    withheld = dict.fromkeys(NOT_GIVEN, Cause.NOT_GIVEN) | dict.fromkeys(REWRITTEN, Cause.REWRITTEN)
    assert {one.url for one, _ in seen.kept} == site.bodies.keys()
    assert inexact == ({} if seen.is_firefox else {site.url(name): cause for name, cause in withheld.items()})
    assert not (seen.is_firefox and any(one.error for one, _ in seen.kept))


def test_only_what_chromium_shows_and_withholds_is_asked_for_again_and_that_is_labelled(seen):
    refetched = {one.url: one.kind for one, _ in seen.kept if one.error and one.error.cause is Cause.REFETCHED}
    assert set(refetched.values()) <= (set() if seen.is_firefox else {Kind.IMAGE, Kind.STYLE, Kind.FONT})
    assert seen.site.repeats() <= Counter(urlsplit(url).path for url in refetched)


def test_the_browser_used_its_cache_as_for_any_trusted_site(seen):
    assert any("If-None-Match" in request.headers for request in seen.site.sites["static"].received)
