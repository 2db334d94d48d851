"""Each way to keep a site, Revoir's and its peers'. `record` runs while the site is served, and `judge` afterwards.

A browser that records keeps the page as the steps left it. A proxy sees only what is loaded, and SingleFile's command
line loads a page itself, so they are compared with the page as it was when the last load had settled.
"""

import os
from collections.abc import Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urldefrag, urlsplit

from playwright.sync_api import Playwright

from benchmarks.fidelity.catalogue import Site, Step
from benchmarks.fidelity.results import Replay, Result, Still
from benchmarks.fidelity.steps import Tab, enter, first_failure, perform
from benchmarks.fidelity.whole_page import Reader, WholePage, compare_pages, read_copy, read_live
from benchmarks.load import free_port
from benchmarks.packages import npm_programs, run
from benchmarks.peers import OFFLINE, pywb_proxy, tool
from revoir.archive.archive import Archive
from revoir.model.moments import BEGINNING, END, exact_stamp, now
from tests.support.browsers.browser import REAL_BROWSER, TEST_FLAGS
from tests.support.browsers.sight.chromium_tab import ChromiumTab
from tests.support.browsers.sight.layout import compare_layouts, live_layout, viewer_layout
from tests.support.browsers.sight.likeness import Sight, compare, see_live
from tests.support.browsers.sight.sources import ChromiumExtension, FirefoxExtension, RecordingBrowser

SINGLE_FILE = "single-file-cli@2.0.83"
WINDOW = {"width": 1280, "height": 813}  # What the recording browser's window leaves for a page.
LIVE_PATIENCE_MS = 120_000
_CHROMIUM = {"executable_path": REAL_BROWSER, "ignore_default_args": ["--hide-scrollbars"]}
_ONLY_LOOPBACK = "*,<-loopback>"  # The browser resolves no other host, but a proxy would.
# SingleFile needs it, and Node.js has it only from version 23.
_CLOSE_EVENT = {"NODE_OPTIONS": "--import=data:text/javascript,globalThis.CloseEvent=Event"}
_LOADED_URL = "performance.getEntriesByType('navigation')[0].name"


class Trial:
    def __init__(self, site: Site, folder: Path, playwright: Playwright):
        self.site, self.folder, self._playwright = site, folder, playwright

    @contextmanager
    def _live(self, tab: Tab, first_url: str):
        """Enters the site, and makes sure that it stays on its own host."""
        requested = []
        if isinstance(tab, ChromiumTab):
            tab.page.on("request", lambda request: requested.append(request.url))
            tab.page.set_default_timeout(LIVE_PATIENCE_MS)
        self.first_url = first_url
        try:
            enter(tab, self.site, first_url)
            self.entered = now()
            yield
            self.loaded_url = urldefrag(tab.evaluate(_LOADED_URL)).url
        except Exception:
            (self.folder / "failure.png").write_bytes(tab.screenshot())
            raise
        if outside := [url for url in requested if url.startswith("http") and urlsplit(url).hostname != "127.0.0.1"]:
            raise RuntimeError(f"{self.site.title} points at another host: {outside[0]}")

    def _see_last_load(self, tab: Tab) -> None:
        perform(tab, self.site.steps_to_last_load)
        self.url, self.live = tab.evaluate(_LOADED_URL), read_live(tab)

    @contextmanager
    def _plain_tab(self, proxy: str | None = None, bypass: str = _ONLY_LOOPBACK):
        """A tab of a new browser that has nothing of Revoir in it."""
        with self._playwright.chromium.launch(args=TEST_FLAGS, **_CHROMIUM) as browser:
            yield ChromiumTab(browser.new_page(viewport=WINDOW, proxy=proxy and {"server": proxy, "bypass": bypass}))

    def _still(self, copy: WholePage) -> Still:
        likeness = compare_pages(self.live, copy, self.folder)
        words = (list(each.elements()) for each in (likeness.lost_words, likeness.added_words))
        as_left = compare(self.live.window, copy.window).pixels
        return Still(likeness.pixels, likeness.ink, likeness.text, as_left, len(self.live.tops) or 1, *words)

    def _replay_starts(self) -> list[tuple[str, str, Sequence[Step]]]:
        """From the first page, and straight from the last one, which may need what earlier pages left behind."""
        starts = [("first", self.first_url, self.site.steps)]
        if self.loaded_url != self.first_url:
            starts.append(("last", self.loaded_url, self.site.steps_from_last_load))
        return starts

    def _replay(self, tab: ChromiumTab, start: str, steps: Sequence[Step], live: Sight) -> Replay:
        if not (failed_step := first_failure(tab, steps)):
            Reader(tab).skim()
        replayed = see_live(tab)
        failed_step = failed_step or first_failure(tab, [["expect", self.site.last_effect]])  # It must have lasted.
        replayed.picture.save(self.folder / f"replay-from-{start}.png")
        lost, added = live.words - replayed.words, replayed.words - live.words
        return Replay(start, failed_step, live.words.total(), list(lost.elements()), list(added.elements()))


class RevoirTrial(Trial):
    source_type = RecordingBrowser

    def __init__(self, site: Site, folder: Path, playwright: Playwright):
        super().__init__(site, folder, playwright)
        self.source = self.source_type(folder, playwright)

    def record(self, first_url: str) -> None:
        with self.source.recording() as tab:
            with self._live(tab, first_url):
                perform(tab, self.site.steps)
                self.live, self.url = read_live(tab), tab.url
                self.layout = live_layout(tab.page) if isinstance(tab, ChromiumTab) else None
            tab.close()  # Harder than Ctrl-C alone, which lets Revoir take a last rendering at leisure.

    def judge(self, result: Result) -> None:
        with self.source.viewing(self.url) as tab:
            result.still = self._still(read_copy(tab, self.live, in_viewer=True))
            if self.layout:
                comparison = compare_layouts(self.layout, viewer_layout(tab.page))
                result.still.differing_elements = len(comparison.differences)
                (self.folder / "elements.txt").write_text(comparison.report(most=comparison.boxes))


class ChromiumTrial(RevoirTrial):
    source_type = ChromiumExtension


class FirefoxTrial(RevoirTrial):
    source_type = FirefoxExtension


class BrowseTrial(RevoirTrial):
    def judge(self, result: Result) -> None:
        """The replay window does the same steps, from the same visit, at the same size."""
        super().judge(result)
        revoir, (width, height) = self.source.revoir, self.live.window.picture.size
        with Archive.open(revoir.user.archive_path) as archive:
            visits = list(archive.visits.in_order(BEGINNING, END, 100))
        for start, url, steps in self._replay_starts():
            until = self.entered if start == "first" else END
            started = max(one.started for one in visits if one.url == url and one.started <= until)
            with revoir.replaying(url, "--at", exact_stamp(started)) as page:
                page.set_viewport_size({"width": width, "height": height})
                page.wait_for_load_state()
                result.replays.append(self._replay(ChromiumTab(page), start, steps, self.live.window))


class ProxyTrial(RevoirTrial):
    def record(self, first_url: str) -> None:
        revoir, port = self.source.revoir, free_port()
        revoir.environment["no_proxy"] = "*"
        with revoir.serving("--proxy-port", port), self._plain_tab(f"http://127.0.0.1:{port}") as tab:
            _answer_login_prompt(tab, revoir.user.name, revoir.user.token())
            with self._live(tab, first_url):
                self._see_last_load(tab)
                self.layout = live_layout(tab.page)
                perform(tab, self.site.steps_from_last_load)

    def judge(self, result: Result) -> None:
        self.source.revoir("render")
        super().judge(result)


def _answer_login_prompt(tab: ChromiumTab, name: str, password: str) -> None:
    """Once, as a user does. Playwright's own way would turn the browser's cache off."""
    session = tab.page.context.new_cdp_session(tab.page)

    def answer(event: dict) -> None:
        login = {"response": "ProvideCredentials", "username": name, "password": password}
        session.send("Fetch.continueWithAuth", {"requestId": event["requestId"], "authChallengeResponse": login})

    session.on(
        "Fetch.requestPaused", lambda event: session.send("Fetch.continueRequest", {"requestId": event["requestId"]})
    )
    session.on("Fetch.authRequired", answer)
    session.send("Fetch.enable", {"handleAuthRequests": True, "patterns": [{"resourceType": "Document"}]})
    tab.page.once("domcontentloaded", lambda _: session.detach())


class SingleFileTrial(Trial):
    def record(self, first_url: str) -> None:
        """It works in the browser that did the steps, so it has the same cookies and storage.

        It loads the page again, so the live page is a second load too: a notice that is shown once counts in neither.
        """
        port, launch = free_port(), self._playwright.chromium.launch_persistent_context
        flags = [*TEST_FLAGS, f"--remote-debugging-port={port}"]
        with launch(self.folder / "profile", args=flags, viewport=WINDOW, **_CHROMIUM) as browser:
            with self._live(tab := ChromiumTab(browser.pages[0]), first_url):
                perform(tab, self.site.steps_to_last_load)
                self.url = tab.evaluate(_LOADED_URL)
                tab.reload()
                perform(tab, self.site.steps_from_last_load[:1])
                self.live = read_live(tab)
            tab.go("about:blank")
            options = [f"--browser-{side}={length}" for side, length in WINDOW.items()]
            options += [f"--browser-server=http://127.0.0.1:{port}"]
            command = [npm_programs(SINGLE_FILE) / "single-file", *options, self.url, self.folder / "page.html"]
            run(*command, env=os.environ | _CLOSE_EVENT, timeout=300)

    def judge(self, result: Result) -> None:
        with self._plain_tab() as tab:
            tab.go((self.folder / "page.html").as_uri())
            result.still = self._still(read_copy(tab, self.live, in_viewer=False))


class PywbTrial(Trial):
    """It records and replays as a proxy, so that it need rewrite no URL, and it shows no banner."""

    def record(self, first_url: str) -> None:
        (self.folder / "config.yaml").write_text("proxy: {coll: rec, enable_banner: false}")
        # It cannot relay a WebSocket, so those go around it.
        with (
            pywb_proxy(self.folder, "--proxy-record") as (_, address),
            self._plain_tab(address, f"{_ONLY_LOOPBACK},ws://127.0.0.1") as tab,
            self._live(tab, first_url),
        ):
            self._see_last_load(tab)
            perform(tab, self.site.steps_from_last_load)
            Reader(tab).skim()
            self.last = see_live(tab)

    def judge(self, result: Result) -> None:
        run(tool("pywb", "wb-manager"), "reindex", "rec", cwd=self.folder, env=OFFLINE)
        with pywb_proxy(self.folder, "--proxy-enable-wombat") as (_, address):
            with self._plain_tab(address, "<-loopback>") as tab:
                tab.go(self.url)
                first_failure(tab, self.site.steps_from_last_load[:1])
                result.still = self._still(read_copy(tab, self.live, in_viewer=False))
            for start, url, steps in self._replay_starts():
                with self._plain_tab(address, "<-loopback>") as tab:
                    tab.go(url)
                    result.replays.append(self._replay(tab, start, steps, self.last))


TRIALS = {
    "browse": BrowseTrial,
    "proxy": ProxyTrial,
    "single-file": SingleFileTrial,
    "pywb": PywbTrial,
    "chromium": ChromiumTrial,
    "firefox": FirefoxTrial,
}
