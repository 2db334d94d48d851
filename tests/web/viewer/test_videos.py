"""Streamed video in the viewer and the replay window, and PDFs whose type the server did not name."""

import io
import re
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from revoir.api.library import Library
from revoir.model.moments import LATEST
from revoir.model.values import Kind, Request
from revoir.replay.resolver import Resolver
from tests.replay.video import streams
from tests.support.archives import exchange, record_page
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.browsers.replayed import ReplayWindow
from tests.support.command import wait_for
from tests.support.pdf import pdf_with
from tests.support.servers.site import Answer, Site

URL = "https://a.test/"
PLAY_TO_THE_END = """async (video) => {
    video.muted = true; video.currentTime = 7.9; await video.play();
    await new Promise((done) => (video.onended = done));
    return [Math.round(video.duration), video.videoWidth];
}"""


@pytest.fixture
def tab(browser, manager):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(manager.link())
        yield page


def test_a_video_fetched_by_ranges_in_the_query_plays_again(user, tab, client, tmp_path):
    streams.write(tmp_path / "film.webm", "webm", kinds="v")
    film = (tmp_path / "film.webm").read_bytes()

    def piece(received):
        first, last = map(int, re.search(r"range=(\d+)-(\d+)", received.path).groups())
        return Answer(film[first : last + 1], "application/octet-stream")

    with Site() as site, RecordedBrowser(user) as recording:
        site["/"], site["/videoplayback"] = Path(streams.__file__).with_name("player.html").read_text(), piece
        watching = recording.open(site.url())
        wait_for(lambda: recording.evaluate(watching.session, "source.readyState === 'open'"))
        recording.evaluate(watching.session, f"load({len(film) // 3 + 9})")
        wait_for(lambda: recording.evaluate(watching.session, "state.textContent && video.readyState > 1"))
        recording.quiet(watching)
    with ReplayWindow(user, site.url()) as window:
        window.until("source.readyState === 'open'")
        window.ask(f"load({len(film) // 4 + 9})")
        assert window.until("state.textContent") == "Loaded 8 s"

    tab.goto(f"{client.origin}/web/last/{site.url()}")
    tab.wait_for_selector("body[data-ready]")
    expect(tab.locator("#gaps summary")).to_have_text("No gaps")
    in_page = tab.frame_locator("#page").locator("video")
    assert client.get(in_page.get_attribute("src"), {"Range": "bytes=0-3"}).body == film[:4]
    tab.click("#videos summary")
    expect(tab.locator("#videos figcaption")).to_contain_text("All 0:08 was recorded.")
    assert tab.locator("#videos video").evaluate(PLAY_TO_THE_END) == [8, 64]
    saved = client.get(tab.get_by_text("Save as one file").get_attribute("href"))
    assert streams.played(saved.body).seconds == list(range(8))


@pytest.mark.parametrize(
    ("player", "is_gap"),
    [
        ('<video data-revoir-fed="12.5"></video>', True),
        ('<audio data-revoir-fed="Infinity"></audio>', True),
        ('<video poster="data:image/jpeg;base64,"><track></video><video><source src="data:,"></video>', True),
        ('<video poster="data:image/jpeg;base64,">\n<source type="a" src="data:,"></video>', False),
        ("<video></video>", False),
    ],
)
def test_a_player_that_a_script_fed_with_what_is_not_stored_is_a_gap(user, client, player, is_gap):
    record_page(user, URL, rendering=player)
    gaps = LexborHTMLParser(client.navigate("/visits/1").text).css_first("#gap-list")
    assert (gaps.attributes["data-count"], "A script fed" in gaps.text()) == (str(int(is_gap)), is_gap)


def test_only_bytes_of_the_same_file_answer_a_range(user, archive):
    stored = {"v?id=a&cpn=1&range=0-3": "abcd", "v?id=a&cpn=1&range=8-11": "ij", "rows?range=0-9": "[1,2]"}
    record_page(
        user, URL, components={URL + name: exchange(URL + name, stored[name], kind=Kind.API) for name in stored}
    )
    resolver, visit = Resolver(archive), archive.visits.get(1)

    def answer(name):
        found = resolver.resolve(Request(URL + name), LATEST, visit)
        content = found and resolver.content(found)
        return content.read() if content and content.complete else None

    assert [answer(f"v?id=a&cpn=2&range={one}") for one in ("1-2", "9-99", "2-8")] == [b"bc", b"j", None]
    assert [answer(one) for one in ("v?id=b&cpn=1&range=0-3", "v?id=a&cpn=1", "rows?range=0-2")] == [None] * 3


def test_a_pdf_of_no_stated_type_is_found_and_its_match_can_be_read(user, tab, client):
    content_type = "application/octet-stream"
    for name, body in (("get", pdf_with("Kestrel")), ("other", b"\0Kestrel")):
        record_page(user, URL + name, exchange(URL + name, body, content_type=content_type, kind=Kind.DOCUMENT))
    with Library(user) as library:
        assert [hit.url for hit in library.search("kestrel")] == [f"{URL}get"]
    tab.goto(f"{client.origin}/visits/1?match=Kestrel")
    tab.wait_for_selector("body[data-ready]")
    frame = tab.query_selector("#page").content_frame()
    wait_for(lambda: frame.evaluate("document.images[0]?.complete"))
    shot = Image.open(io.BytesIO(tab.screenshot(clip=frame.locator("text").bounding_box()))).convert("RGB")
    pixels = {colour: count for count, colour in shot.getcolors(1 << 24)}
    assert pixels[255, 224, 102] > sum(count for colour, count in pixels.items() if sum(colour) < 150) > 20
    # The letters are the picture's, and not those of the unseen text above it.
    frame.evaluate("document.images[0].remove()")
    shot = Image.open(io.BytesIO(tab.screenshot(clip=frame.locator("text").bounding_box()))).convert("L")
    assert shot.getextrema()[0] > 150
