"""The limits of the recording browser, the extension, renderings and the replay window."""

import base64
import io
import re
import threading
from itertools import chain, repeat
from pathlib import Path

from PIL import Image

from benchmarks.faults.child import under_cap
from benchmarks.faults.pages import URL
from revoir.api.library import Library
from revoir.model import limits
from revoir.model.limits import MIB
from revoir.model.values import DroppedText, Via
from revoir.record.rendering.states import Sight, States
from tests.support.archives import exchange, record_page
from tests.support.browsers.everyday import EverydayChromium
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.browsers.replayed import ReplayWindow
from tests.support.command import wait_for
from tests.support.servers.site import Answer, Site

_PAGES = Path(__file__).with_name("pages.js").read_text()


def trials(folder):
    for group in (_bodies, _extension, _renderings, _scrolling, _later, _window):
        yield from under_cap(folder / group.__name__, group)


def _spaces(mebibytes, content_type, **headers):
    return lambda _: Answer(repeat(b" " * MIB, mebibytes), content_type, headers=headers)


def _bodies(user, meter):
    with RecordedBrowser(user) as browser, Site() as site:
        site["/"] = f"<script>{_PAGES}</script>"
        site["/worker.js"] = Path(__file__).with_name("worker.js").read_text()
        tab = browser.open(site.url())

        def loaded(how, *paths):
            browser.evaluate(tab.session, f"Promise.all({list(paths)}.map({how})).then(() => 0)")
            wait_for(lambda: all(browser.components(site.url(), site.url(path)) for path in paths), 120)
            return [browser.exchange(site.url(), site.url(path)) for path in paths]

        site["/script"] = _spaces(129, "text/javascript")
        assert "128 MiB" in loaded("script", "/script")[0].problem
        yield "BROWSER_BODY_BYTES", meter()
        site["/large"] = _spaces(100, "text/javascript")
        together = loaded("script", "/large?1", "/large?2", "/large?3")
        assert all(one.error or one.body.size == 100 * MIB for one in together) and any(one.body for one in together)
        yield "BROWSER_BUFFER_BYTES", meter()
        site["/film"] = _spaces(20, "video/mp4")
        errors = [one.problem or "" for one in loaded("read", "/film?1", "/film?2", "/film?3")]
        assert sorted("50.0 MB" in error for error in errors) == [False, False, True], errors
        yield "MEDIA_BYTES_PER_VISIT", meter()
        site["/file"] = _spaces(257, "application/octet-stream")
        assert "256 MiB" in loaded("download", "/file")[0].problem
        yield "DOWNLOAD_BYTES", meter()
        yield "OPEN_STREAM_BYTES", _open_stream(browser, site, tab) or meter()
        site["/linked"] = Answer(b"<!--" + b" " * 40 * MIB)
        browser.act(tab, "add('a', {href: 'linked', target: '_blank'}).click()", site.url("/linked"))
        browser.evaluate(tab.session, "install()")
        kept = [browser.source(site.url("/linked")), *loaded("script", "/made-by-worker")]
        assert all(one.error or one.body.size >= 40 * MIB for one in kept)
        yield "TAB_BUFFER_BYTES", meter()


def _open_stream(browser, site, tab):
    end, sql = threading.Event(), "SELECT total(length(data)) FROM pieces"
    site["/events"] = Answer(chain(repeat(b" " * MIB, 40), iter(end.wait, True)), "text/event-stream")
    browser.evaluate(tab.session, "void read('/events')")
    wait_for(lambda: browser.archive.database.value(sql) == limits.OPEN_STREAM_BYTES)
    end.set()
    wait_for(lambda: not browser.archive.database.value(sql))
    assert [one.exchange.body.size for one in browser.components(site.url(), site.url("/events"))] == [40 * MIB]


def _extension(user, meter):
    sizes = {"/largest": limits.EXTENSION_COPY_BYTES, "/larger": limits.EXTENSION_COPY_BYTES + 1}
    with EverydayChromium(user.folder, f"--disk-cache-size={1000 * MIB}") as browser, Site() as site:
        site["/"] = "<p>Loaded"
        visit, kept = browser.visit(site.url(), "Loaded"), []
        for path, size in sizes.items():
            site[path] = Answer(bytes(size), "application/octet-stream", headers={"Cache-Control": "max-age=600"})
            assert browser.evaluate(f"fetch('{path}').then((answer) => answer.blob()).then(({{size}}) => size)") == size
            kept.append(browser.exchange(visit, site.url(path)))
        assert (kept[0].body.size, kept[1].body, bool(kept[1].error)) == (limits.EXTENSION_COPY_BYTES, None, True)
        yield "EXTENSION_COPY_BYTES", meter()


def _renderings(user, meter):
    with RecordedBrowser(user) as browser, Site() as site:
        site["/"] = f"<h1>The top</h1><script>{_PAGES}</script>"
        archive, tab = browser.archive, browser.open(site.url())

        def visit_id():
            return browser.visits(site.url())[-1].id

        def rendered(*scripts):
            """The last rendering of a new visit."""
            browser.go(tab, site.url())
            for script in scripts:
                browser.evaluate(tab.session, f"Promise.resolve({script}).then(() => 0)")
                browser.run(tab.take_rendering())
            return archive.bodies.read(archive.visits.renderings(visit_id())[-1].body.id).decode()

        def cut(script):
            html = rendered(script)
            assert "data-revoir-truncated" in html[:200] and "The top" in html, html[:300]
            return html

        def dropped():
            bodies = archive.database.run("SELECT body_id FROM dropped_text WHERE visit_id = ?", (visit_id(),))
            texts = (DroppedText(archive.bodies.read(body_id).decode(), 0) for (body_id,) in bodies)
            return [line for text in texts for line in text.lines]

        assert len(cut("longText()")) <= limits.RENDERING_CHARACTERS
        yield "RENDERING_CHARACTERS", meter()
        assert cut("manyNodes()").count("<br>") <= limits.RENDERING_NODES
        yield "RENDERING_NODES", meter()
        html = cut("deepNesting()")
        assert "At the bottom" in html and html.count("<div") <= limits.RENDERING_DEPTH
        yield "RENDERING_DEPTH", meter()
        assert rendered("manyFrames()").count("Framed") == limits.RENDERING_FRAMES
        yield "RENDERING_FRAMES", meter()
        assert rendered("closedRoots()").count("Enclosed") == limits.RENDERING_CLOSED_ROOTS
        yield "RENDERING_CLOSED_ROOTS", meter()
        picture = re.search(r"base64,([\w+/=]+)", rendered("canvases(1, 6000)"))[1]
        assert Image.open(io.BytesIO(base64.b64decode(picture))).size == (4000, 4000)
        yield "RENDERING_PICTURE_PIXELS", meter()
        assert 0 < cut("canvases(2000, 1500)").count("base64,") < 2000
        yield "RENDERING_PICTURE_MILLISECONDS", meter()
        states, times = States(0), range(1, limits.RENDERINGS_PER_VISIT + 10)
        entries = [entry for time in times for entry in states.see(Sight(str(time), time, {0: time}))]
        assert len(entries) == limits.RENDERINGS_PER_VISIT  # One place is left for the last state; one entry is an end.
        yield "RENDERINGS_PER_VISIT", meter()
        rendered(*["dropLines(10000, 10)"] * 13)
        assert len(dropped()) == limits.DROPPED_LINES_PER_VISIT, len(dropped())
        yield "DROPPED_LINES_PER_VISIT", meter()
        rendered(*["dropLines(100, 25000)"] * 7)
        lengths = list(map(len, dropped()))
        assert 0.99 < sum(lengths) / limits.DROPPED_CHARACTERS_PER_VISIT <= 1 and max(lengths) == 20_000 + len(" […]")
        yield "DROPPED_CHARACTERS_PER_VISIT", meter()


def _scrolling(user, meter):
    feed = "<p style='height: 9000px'>Posts</p><script>onscroll = () => {}</script>"
    with RecordedBrowser(user) as browser, Site() as site:
        site["/quick"] = feed.format("document.body.append(document.querySelector('p').cloneNode())")
        site["/slow"] = feed.format("fetch('/never')")
        site["/never"] = lambda _: threading.Event().wait(60) or Answer()
        assert "100 screens" in browser.run(browser.open(site.url("/quick")).scroll_through(60))
        yield "SCROLLED_SCREENS", meter()
        assert "20 s" in browser.run(browser.open(site.url("/slow")).scroll_through(60))
        yield "SCROLLED_SECONDS", meter()


def _later(user, meter):
    record_page(user, URL, "<p>Busy<script>for (;;);</script>", via=Via.PROXY)
    with Library(user) as library:
        assert "busy after 60 s" in library.render()[0].shortfall
    yield "LATER_RENDERING_SECONDS", meter()


def _window(user, meter):
    sizes = {URL + "largest": limits.WINDOW_BODY_BYTES, URL + "larger": limits.WINDOW_BODY_BYTES + 1}
    bodies = {url: exchange(url, bytes(size), content_type="application/json") for url, size in sizes.items()}
    record_page(user, URL, f"<script>{_PAGES}</script>", components=bodies)
    with ReplayWindow(user, URL) as window:
        window.loaded(URL)
        assert window.ask("Promise.all(['largest', 'larger'].map(read))") == [limits.WINDOW_BODY_BYTES, None]
        assert [gap.url for gap in window.window.gaps if "67.1 MB" in gap.cause] == [URL + "larger"]
        yield "WINDOW_BODY_BYTES", meter()
        window.ask("askForMissing(1100)")
        assert len(window.gaps) == limits.WINDOW_GAPS and ("missing", URL + "larger") not in window.gaps
        yield "WINDOW_GAPS", meter()
