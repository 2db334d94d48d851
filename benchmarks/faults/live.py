"""`kill -9` of the real `revoir browse` and `revoir serve`. An age runs from when the origin sent the bytes."""

import http.client
import itertools
import os
import random
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.faults.child import Child, call, command, lift_cap, verified
from benchmarks.faults.served import Served
from revoir.archive.archive import Archive
from revoir.record.recorder import Recorder
from tests.support.browser import browser_script
from tests.support.command import wait_for
from tests.support.manager import NAVIGATION
from tests.support.site import Answer, Site

_PAGE = Path(__file__).with_name("live.html").read_text()
_STREAM_TICKS = 50


class Origin(Site):
    """Notes when it sent each answer, and each line of a stream."""

    def __init__(self):
        super().__init__()
        self.sent = []
        self["/"] = lambda asked: self._answer(asked, _PAGE, "text/html")
        self["/part"] = lambda asked: self._answer(asked, f"/* {asked.path} */", "text/css")
        self["/slow"] = lambda _: time.sleep(1.5) or Answer("", "text/css")  # Keeps the page loading.
        self["/events"] = lambda asked: Answer(self._lines(asked), "text/event-stream")
        self["/poll"] = lambda asked: Answer(self._lines(asked), "application/x-ndjson")

    def _answer(self, asked, body, content_type):
        self.sent.append((time.monotonic(), "answers", self.url(asked.path), body.encode()))
        return Answer(body, content_type)

    def _lines(self, asked):
        for number in range(_STREAM_TICKS):
            time.sleep(0.05)
            self.sent.append((time.monotonic(), "streams", self.url(asked.path), line := b"data: %d\n\n" % number))
            yield line


def kill_browsing(folder, count, seed):
    """Gives the age in seconds of the oldest answer that was lost, and of the oldest line of a stream."""
    chance, oldest = random.Random(seed), {"answers": 0, "streams": 0}
    for number in range(count):
        home = folder / str(number)
        with Origin() as origin:
            child = Child(home, _browse, origin.url("/?0"))
            # The first page may load before recording begins, and is then collected afterwards.
            wait_for(lambda: origin.hits("/?1") or not child.process.is_alive())  # noqa: B023
            time.sleep(chance.uniform(0, 5))
            _kill(child, origin, home, oldest)
    return oldest


def _browse(user, url):
    lift_cap()  # The browser would inherit it.
    user.change_settings(introduced=True)
    os.environ["REVOIR_BROWSER"] = str(browser_script(user.home, "--headless"))
    command(user, "browse", url)


def kill_proxy(folder, count, seed):
    """As `kill_browsing`, while one client reads event streams and four fetch pages, every other time flat out."""
    chance, oldest = random.Random(seed), {"answers": 0, "streams": 0}
    for number in range(count):
        home = folder / str(number // 3)
        with Origin() as origin:
            served, numbers = Served(home).__enter__(), itertools.count()
            paths, pause = ("/events", *["/"] * 4), 0 if number % 2 else 0.02
            clients = [
                threading.Thread(target=_fetch, args=(served, origin.url(path), numbers, pause)) for path in paths
            ]
            for client in clients:
                client.start()
            time.sleep(chance.uniform(0, 4))
            _kill(served.child, origin, home, oldest)
            for client in clients:
                client.join()
    return oldest


def _fetch(served, url, numbers, pause):
    with suppress(OSError, http.client.HTTPException):
        for number in numbers:
            served.fetch(f"{url}?{number}", *map(": ".join, NAVIGATION.items()) if url.endswith("/") else ())
            time.sleep(pause)


def _kill(child, origin, home, oldest):
    killed = time.monotonic()
    child.process.kill()
    ended = child.end()
    assert ended.code == -signal.SIGKILL, ended.output
    verified(home)
    for sent, kind, *_ in call(home, _lost, origin.sent[:]):
        oldest[kind] = max(oldest[kind], killed - sent)
    verified(home)


def _lost(user, sent):
    with Recorder(user):  # The next start joins the pieces of streams.
        pass
    with Archive.open(user.archive_path) as archive:
        stored = {url: archive.exchanges.last(url) for _, _, url, _ in sent}
        bodies = {url: archive.bodies.read(one.body.id) for url, one in stored.items() if one and one.body}
    return [one for one in sent if one[3] not in bodies.get(one[2], b"")]
