import asyncio
import hashlib
import io
import random
import wave

import pytest

from revoir.home.user import User
from revoir.model import limits
from revoir.model.moments import Moment
from revoir.model.values import Kind
from revoir.replay.window import window as real
from tests.support.archives import at, exchange, record_exchanges, record_page
from tests.support.browsers.replayed import ReplayWindow
from tests.support.command import wait_for

HOME, NEXT, LAST = "https://a.test/", "http://b.test/next", "https://a.test/last#/route"
SCRIPT = "https://a.test/shared.js"
DATED = f"<script>year = new Date().getUTCFullYear()</script><script src={SCRIPT}></script>"
FRAMED = """<script>heard = []; onmessage = (event) => heard.push(event.data); new Worker("/worker.js").onmessage =
    onmessage; new SharedWorker("/worker.js").port.onmessage = onmessage</script><iframe src=https://c.test/></iframe>"""
WORKER = "const year = new Date().getUTCFullYear(); onconnect = (e) => e.ports[0].postMessage(year); postMessage(year)"
LARGE = random.Random(0).randbytes(12 * limits.MIB)


def long_sound():
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 1, 48_000, 0, "NONE", ""))
        sound.writeframes(LARGE)
    return file.getvalue()


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("home"))
    components = {
        SCRIPT: "edition = 'first'",
        HOME + "worker.js": WORKER,
        "https://c.test/": "<script>parent.postMessage(new Date().getUTCFullYear(), '*')</script>",
        HOME + "large.bin": LARGE,
        HOME + "long.wav": exchange(HOME + "long.wav", long_sound(), "200106", kind=Kind.MEDIA),
    }
    record_exchanges(user, exchange(HOME + "old.txt", "old", "2000"), exchange(HOME + "new.txt", "new", "2020"))
    moved = exchange(HOME + "moved", "", "2000", status=301, headers={"Location": HOME}, kind=Kind.DOCUMENT)
    record_exchanges(user, moved)
    first = record_page(user, HOME, DATED + FRAMED, "200106", components=components)
    record_page(user, NEXT, DATED, "2003", components={SCRIPT: "edition = 'second'"}, led_by=first.uid)
    record_page(user, LAST, DATED, "2005", components={SCRIPT: "edition = 'third'"})
    with ReplayWindow(user, HOME, NEXT, LAST) as window:
        window.loaded(HOME)
        yield window


@pytest.fixture
def window(past):
    past.ask("window.isOld = true")
    past.run(past.window.show(0))
    past.until("!window.isOld")
    past.loaded(HOME)
    return past


def test_the_clock_is_set_and_runs_in_frames_and_workers_too(window):
    assert window.until("heard.length === 3 && [year, ...heard]") == [2001] * 4
    assert (
        window.ask("[Date().slice(11, 15), new Intl.DateTimeFormat('en', {year: 'numeric'}).format()]") == ["2001"] * 2
    )
    assert window.ask("[new Date(0).getTime(), new Date() instanceof Date, Date.name]") == [0, True, "Date"]
    assert window.ask("document.cookie = 'a=b; expires=' + new Date(Date.now() + 1e9).toUTCString(); document.cookie")
    window.until(f"Date.now() > {window.ask('Date.now()') + 50}")


def test_a_link_moves_to_the_visit_it_led_to_and_back_returns(window):
    window.ask(f"location = '{NEXT}'")
    window.loaded(NEXT)
    assert window.ask("[year, edition, document.cookie]") == [2003, "second", ""]
    window.ask("history.back()")
    window.loaded(HOME)
    assert window.ask("[year, edition]") == [2001, "first"]


def test_a_stored_redirect_is_followed(window):
    window.go(HOME + "moved", arrives_at=HOME)
    assert window.ask("edition") == "first"


def test_gaps_are_listed_and_nothing_later_is_passed_off(window):
    fetching = "fetch('{}').then((answer) => answer.text(), () => 'failed')"
    assert [window.ask(fetching.format(name)) for name in ("old.txt", "new.txt")] == ["old", "failed"]
    window.go(LAST)
    window.go(HOME + "never")
    assert "cannot be replayed" in window.ask("document.body.innerText")
    expected = {("borrowed", HOME + "old.txt"), ("missing", HOME + "new.txt"), ("missing", HOME + "never")}
    assert window.gaps >= expected | {("later", LAST)}
    wait_for(lambda: f"{len(window.gaps)} gaps" in window.overview_title)


def test_a_redraw_does_not_cancel_an_overview_that_is_still_loading(user, monkeypatch):
    command, redraw, redrawn = real.ReplayWindow._command, real.ReplayWindow._redraw, asyncio.Event()

    async def held_up(window, name, tab):
        if not name:
            await redrawn.wait()
        return await command(window, name, tab)

    def redrawing(window):
        redraw(window)
        window.browser.connection.loop.call_later(0.3, redrawn.set)

    monkeypatch.setattr(real.ReplayWindow, "_command", held_up)
    monkeypatch.setattr(real.ReplayWindow, "_redraw", redrawing)
    record_page(user, HOME, "<img src=lost.png>")
    with ReplayWindow(user, HOME) as window:
        wait_for(lambda: "1 gap" in window.overview_title, 20)


def test_a_large_body_arrives_whole(window):
    digest = window.ask("""fetch('large.bin').then((answer) => answer.arrayBuffer())
        .then((bytes) => crypto.subtle.digest('SHA-256', bytes)).then((sum) => [...new Uint8Array(sum)])""")
    assert bytes(digest) == hashlib.sha256(LARGE).digest()


def test_a_player_seeks_far_past_its_first_piece(window):
    window.ask("player = document.createElement('video'); player.src = 'long.wav'; player.muted = true")
    window.until("player.readyState > 0")
    window.ask("player.currentTime = 250; player.play()")
    assert window.until("player.currentTime > 250 && player.currentTime") < window.ask("player.duration")


def test_a_sequence_steps_by_its_buttons_and_plays(window):
    def press(button):
        window.window.tabs.front.session.send("Page.navigate", url=window.window.panel.url + button)

    press("next")
    window.loaded(NEXT)
    press("previous")
    window.loaded(HOME)
    window.loop.call_soon_threadsafe(window.window.play, 0.3)
    window.loaded(LAST)
    assert window.ask("[year, edition]") == [2005, "third"]


def test_a_chosen_moment_sets_the_clock_and_the_profile_goes(user):
    record_page(user, HOME, DATED, "2001")
    with ReplayWindow(user, HOME, moment=Moment(at("200206"))) as window:
        assert window.until("year") == 2002
        assert list(user.folder.glob("*/profile"))
    assert not list(user.folder.glob("*/profile"))
