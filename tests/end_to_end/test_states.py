"""An open account page goes through four screens in `revoir browse`, and each can be had back."""

import pytest
from playwright.sync_api import sync_playwright

from revoir.archive.archive import Archive
from revoir.model.moments import exact_stamp, now
from tests.support.archives import everything_stored
from tests.support.browsers.running import Installation, open_in_viewer
from tests.support.command import wait_for
from tests.support.servers.site import Site

SCREENS = ["1000, approved", "1111, invoice 4711", "1222, invoice 4712", "1333, closed"]
ACCOUNT = f"""<title>Account</title><h1>Your account</h1><p id=p>{SCREENS[0]}</p><textarea></textarea>
<button onclick="p.textContent = screens.shift()">Next</button><script>const screens = {SCREENS[1:]}</script>"""


@pytest.fixture(scope="module")
def account(tmp_path_factory):
    with sync_playwright() as playwright, Site("bank.test") as site:
        site["/"] = ACCOUNT
        revoir, moments = Installation(tmp_path_factory.mktemp("states"), playwright), []
        with revoir.browsing() as page:
            page.goto(site.url())
            page.fill("textarea", "A regrettable draft")
            with Archive.open(revoir.user.archive_path) as archive:
                wait_for(lambda: archive.database.value("SELECT count(*) FROM renderings"))
            for screen in SCREENS:
                if moments:
                    page.click("button")
                page.wait_for_selector(f"text={screen}")
                moments.append(exact_stamp(now() + 1000))
            page.fill("textarea", "A polite note")
            page.close()
        yield revoir, site.url(), moments


def test_each_moment_gives_its_screen_and_each_figure_is_found(account):
    revoir, url, moments = account
    for screen, moment in zip(SCREENS, moments, strict=True):
        assert f">{screen}<" in revoir("cat", url, "--rendered", "--at", moment).stdout.decode()
        assert [result["url"] for result in revoir.json("search", screen[:4], "--at", moment)] == [url]
    assert revoir.json("search", "1333", "--at", moments[0]) == []
    assert b"A polite note" in revoir("cat", url, "--rendered").stdout
    assert b"regrettable" not in everything_stored(revoir.user)


def test_the_viewer_steps_through_the_states_and_a_hit_opens_its_own(account):
    revoir, url, _ = account
    with revoir.viewing() as page:

        def shows(screen):
            page.frame_locator("#page").get_by_text(screen).wait_for()
            page.wait_for_selector("body[data-ready]")

        open_in_viewer(page, url)
        shows(SCREENS[3])
        page.goto(page.url.partition("/web/")[0] + "/search?q=4711")
        page.click("main a[href*='/renderings/']")
        shows(SCREENS[1])
        page.keyboard.press("]")
        shows(SCREENS[2])
        page.keyboard.press(",")
        shows(SCREENS[1])
        page.click("#earlier-state")
        shows(SCREENS[0])


def test_save_says_that_a_rendering_met_a_limit(account):
    revoir = account[0]
    with Site("deep.test") as site:
        site["/"] = "<div>" * 500 + "At the bottom"
        assert b"with a gap: its rendering was cut short" in revoir("save", site.url()).stderr
