"""Promise 2: whatever state Revoir is in, the live page gets all that it would get without it, and sees no more."""

import gzip
import hashlib
import random
import signal
import threading
from contextlib import contextmanager, suppress

import psutil
import pytest

from revoir.home.error_log import ErrorLog
from revoir.hosting.extension.folder import BrowserFamily, extension_id
from revoir.model.gaps import Cause
from tests.extension.test_bodies import FONT, NO_STORE
from tests.support.browsers.rendered import png
from tests.support.command import wait_for
from tests.support.servers.service import signal_service
from tests.support.servers.site import Answer, Site

DATA = random.Random(2).randbytes(500_000)
PACKED = gzip.compress(DATA, 1)
READER = """<p>Reading<script>
const digest = async (answer) =>
  new Uint8Array(await crypto.subtle.digest("SHA-256", await answer.arrayBuffer())).toHex();
const read = (...asked) => fetch(...asked).then(digest);
const next = async (reader) => new TextDecoder().decode((await reader.read()).value);
const until = (isTrue) => new Promise((done) => setInterval(() => isTrue() && done(true), 20));
Object.assign(window, {read, next, until})</script>"""
in_firefox = pytest.mark.parametrize("everyday", ["firefox"], indirect=True)  # Only it lets bodies through a filter.


def digest(data):
    return hashlib.sha256(data).hexdigest()


@contextmanager
def host_frozen(browser):
    (host := browser.host()).suspend()
    try:
        yield
        browser.await_state("silent")
    finally:
        host.resume()


@contextmanager
def host_killed_and_uninstalled(browser):
    (host := browser.host()).suspend()
    away = browser.port.launcher.rename(browser.folder / "away")
    host.kill()
    try:
        browser.await_state("gone")
        yield
    finally:
        away.rename(browser.port.launcher)


@contextmanager
def service_frozen(browser):
    browser.flush()
    pid = signal_service(browser.user.home, signal.SIGSTOP)
    try:
        yield
    finally:
        psutil.Process(pid).resume()


@pytest.fixture
def downloads(browser, tmp_path):
    browser.save_downloads_in(tmp_path)
    return tmp_path


@pytest.mark.parametrize("state", [host_frozen, host_killed_and_uninstalled, service_frozen])
def test_pages_load_stream_and_download_unaltered(browser, downloads, state):
    seen = [threading.Event() for _ in range(2)]

    def pieces(first, second, event):
        yield first
        event.wait(60)
        yield second

    def part(width):
        return b"Content-Type: image/png\r\n\r\n" + png("red", (width, 9)) + b"\r\n--b\r\n"

    with Site(f"{state.__name__.replace('_', '-')}.localhost") as site, state(browser):
        site["/"], site["/data"] = READER, Answer(DATA, "application/octet-stream")
        site["/packed"] = Answer(PACKED, "application/octet-stream", headers={"Content-Encoding": "gzip"})
        site["/moved"] = Answer(status=307, headers={"Location": "/data"})
        site["/echo"] = lambda asked: Answer(asked.body, "text/plain")
        site["/stream"] = lambda _: Answer(pieces(b"one", b"two", seen[0]), "application/octet-stream")
        site["/camera"] = lambda _: Answer(
            pieces(b"--b\r\n" + part(11) * 2, part(22) * 2, seen[1]), "multipart/x-mixed-replace; boundary=b"
        )
        site["/worker.js"] = """onactivate = () => clients.claim();
            onfetch = (event) => { if (event.request.url.endsWith("served")) event.respondWith(fetch("/data")) }"""
        saved = {"Content-Disposition": "attachment"}
        site["/file.bin"] = Answer(DATA, "application/octet-stream", headers=saved)
        site["/file.tar.gz"] = Answer(PACKED, "application/gzip", headers=saved | {"Content-Encoding": "gzip"})
        browser.go(site.url())
        assert browser.evaluate("""Promise.all([read("/data"), read("/packed"), read("/moved"),
            read("/data", {headers: {Range: "bytes=7-99999"}}), read("/echo", {method: "POST", body: "sent"})])""") == [
            digest(one) for one in (DATA, DATA, DATA, DATA[7:100_000], b"sent")
        ]
        assert browser.evaluate("fetch('/stream').then(({body}) => next((window.reader = body.getReader())))") == "one"
        seen[0].set()
        assert browser.evaluate("next(reader)") == "two"
        browser.evaluate("document.body.innerHTML = '<img id=camera src=/camera>'; until(() => camera.width == 11)")
        seen[1].set()
        browser.evaluate("until(() => camera.width == 22)")
        browser.evaluate(
            "navigator.serviceWorker.register('/worker.js'); until(() => navigator.serviceWorker.controller)"
        )
        assert browser.evaluate("read('/served')") == digest(DATA)
        # Without the extension, only Firefox leaves a file that is named as packed in its packing.
        packed = PACKED if browser.family is BrowserFamily.FIREFOX else DATA
        for name, data in (("file.bin", DATA), ("file.tar.gz", packed)):
            browser.evaluate(f"location = '{name}'")
            file = downloads / name
            wait_for(lambda file=file: file.exists() and file.stat().st_size and not [*downloads.glob("*.part")], 20)
            assert digest(file.read_bytes()) == digest(data)
    browser.flush()
    browser.await_state("recording")
    if state is service_frozen and all("the service does not answer" in fault for fault in browser.faults()):
        ErrorLog(browser.user).clear()  # On a slow machine it was frozen for long enough to be reported.


def test_what_waits_for_a_frozen_host_is_bounded(browser, site):
    site["/"] = READER
    browser.visit(site.url(), "Reading")
    (host := browser.host()).suspend()
    shown = len(browser.states_shown())
    try:
        browser.evaluate(f"""(async () => {{ for (let n = 0; n < 8; n++)
            await fetch("/sink", {{method: "POST", body: "x".repeat({browser.backlog // 4})}}) }})()""")
        wait_for(lambda: "gone" in browser.states_shown()[shown:], 30)
    finally:
        with suppress(psutil.NoSuchProcess):
            host.resume()
    assert site.hits("/sink") == 8
    browser.flush()


@in_firefox
def test_a_body_that_outruns_the_host_costs_only_itself(browser, site):
    site["/"], site["/large"] = READER, Answer(large := bytes(2 * browser.backlog), "application/octet-stream")
    visit = browser.visit(site.url(), "Reading")
    (host := browser.host()).suspend()
    try:
        assert browser.evaluate("read('/large')") == digest(large)
    finally:
        host.resume()
    assert "could not keep up" in str(browser.exchange(visit, site.url("/large")).error)
    assert browser.host() == host


@in_firefox
def test_a_script_learns_that_a_stalled_connection_has_broken(browser, site):
    is_let_go = threading.Event()

    def pieces():
        yield b"one"
        is_let_go.wait(60)
        yield b"two"
        raise ConnectionResetError

    site["/"], site["/stream"] = READER, lambda _: Answer(pieces(), "text/plain", headers=NO_STORE)
    visit = browser.visit(site.url(), "Reading")
    browser.evaluate("""const request = new XMLHttpRequest();
        request.open("GET", "/stream?xhr");
        request.send();
        void (window.ends = Promise.all([
            new Promise((done) => (request.onload = request.onerror = ({type}) => done(type))),
            fetch("/stream?fetch").then((answer) => answer.text()).catch(() => "error")]))""")
    try:
        kept = [browser.exchange(visit, site.url(f"/stream?{name}")) for name in ("xhr", "fetch")]
    finally:
        is_let_go.set()
    assert [(browser.body(one), one.error.cause) for one in kept] == [(b"one", Cause.STALLED)] * 2
    assert browser.evaluate("ends") == ["error", "error"]


def test_the_page_sees_nothing_of_the_extension(browser, site, other_site):
    other_site["/far.ttf"] = Answer(FONT, "font/ttf", headers=NO_STORE)
    site["/a.png"], site["/a.css"] = (
        png("red"),
        f"@font-face {{ font-family: F; src: url({other_site.url('/far.ttf')}) }}",
    )
    site["/"] = Answer(
        """<link rel=stylesheet href=/a.css><img src=/a.png><p style="font-family: F">Watching
        <iframe srcdoc=Framed></iframe>
        <img id=made><script>
        const noticed = [], names = new Set(Object.getOwnPropertyNames(window));
        const drawing = '<svg xmlns="http://www.w3.org/2000/svg"/>';
        made.src = URL.createObjectURL(new Blob([drawing], {type: "image/svg+xml"}));
        for (const type of ["message", "securitypolicyviolation", "error", "unhandledrejection", "resize", "blur"])
            addEventListener(type, (event) => noticed.push(type + " " + (event.blockedURI ?? "")), true);
        onload = () => new MutationObserver(() => noticed.push("mutation"))
            .observe(document, {subtree: true, childList: true, attributes: true, characterData: true});
        document.report = () => [...noticed, ...Object.getOwnPropertyNames(window).filter((name) => !names.has(name)),
            ...performance.getEntriesByType("resource").map(({name}) => name.split("/").at(-1)).sort()]</script>""",
        headers={"Content-Security-Policy": "connect-src 'none'; report-uri /violated"},
    )
    for _ in range(2):  # The second time, parts come from the browser's caches.
        browser.go("about:blank")
        visit = browser.visit(site.url(), "Framed")
        for url in (site.url("/a.png"), other_site.url("/far.ttf")):
            browser.exchange(visit, url)
        wait_for(lambda visit=visit: 'id="made" src="data:' in browser.states(visit)[-1], 10)
        assert set(browser.evaluate("document.report()")) - {"favicon.ico"} <= {"a.css", "a.png", "far.ttf"}
    assert site.hits("/violated") == 0


@in_firefox
def test_a_response_goes_on_when_the_extension_is_turned_off_in_its_middle(browser, site):
    is_off = threading.Event()

    def pieces():
        yield b"one"
        is_off.wait(60)
        yield b"two"

    def turn(verb):
        browser.driver.in_chrome(
            f"return AddonManager.getAddonByID(arguments[0]).then((found) => found.{verb}())",
            extension_id(browser.family),
        )

    site["/"], site["/stream"] = READER, lambda _: Answer(pieces(), "application/octet-stream")
    browser.visit(site.url(), "Reading")
    assert browser.evaluate("fetch('/stream').then(({body}) => next((window.reader = body.getReader())))") == "one"
    turn("disable")
    try:
        wait_for(lambda: not browser.host())
        is_off.set()
        assert browser.evaluate("next(reader)") == "two"
    finally:
        turn("enable")
    wait_for(browser.host)
    browser.flush()
