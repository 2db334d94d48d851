"""`kill -9` of the real commands that record, and of the service. An age runs from when the origin sent the bytes."""

import itertools
import os
import random
import signal
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.faults.child import Child, call, command, verified
from benchmarks.faults.kills import Victim, kill
from benchmarks.faults.served import Served
from benchmarks.processes import until_let_go, working_service
from revoir.archive.archive import Archive
from revoir.record.recorder import Recorder
from tests.support.browsers.browser import browser_script
from tests.support.command import wait_for
from tests.support.servers.manager import NAVIGATION
from tests.support.servers.site import Answer, Site

_PAGE = Path(__file__).with_name("live.html").read_text()
_STREAM_TICKS = 50
_SAVED_PAGES = 2
_CRAWLED_PAGES = 10


class Origin(Site):
    """Notes when it sent each answer, and each line of a stream."""

    def __init__(self):
        super().__init__()
        self.sent = []
        self["/"] = lambda asked: self._answer(asked, _PAGE, "text/html")
        self["/part"] = lambda asked: self._answer(asked, f"/* {asked.path} */", "text/css")
        self["/still"] = lambda asked: self._answer(asked, self._still(asked.path), "text/html")
        self["/list/"] = lambda asked: self._answer(asked, self._links(), "text/html")
        self["/list/item"] = lambda asked: self._answer(asked, f"<p>item {asked.path}", "text/html")
        self["/slow"] = lambda _: time.sleep(1.5) or Answer("", "text/css")  # Keeps the page loading.
        self["/events"] = lambda asked: Answer(self._lines(asked), "text/event-stream")
        self["/poll"] = lambda asked: Answer(self._lines(asked), "application/x-ndjson")

    @staticmethod
    def _still(path):
        name = path.partition("?")[2]
        styles = "".join(f'<link rel=stylesheet href="part?still-{name}-{number}">' for number in range(10))
        return f'<link rel=icon href="data:,">{styles}<p>A fern at rest, {name}'

    @staticmethod
    def _links():
        return "<p>index" + "".join(f"<a href=item?{number}></a>" for number in range(_CRAWLED_PAGES))

    def _answer(self, asked, body, content_type):
        self.sent.append((time.monotonic(), "answers", self.url(asked.path), body.encode()))
        return Answer(body, content_type)

    def _lines(self, asked):
        for number in range(_STREAM_TICKS):
            time.sleep(0.05)
            self.sent.append((time.monotonic(), "streams", self.url(asked.path), line := b"data: %d\n\n" % number))
            yield line


# Each source starts a command, and gives its child once it records, and `finish`. That lets the command end in good
# order, and gives what must then be stored.


@contextmanager
def browsing(home, origin):
    def finish():
        page = next(number for number in itertools.count(1) if not origin.hits(f"/?{number}"))
        wait_for(lambda: origin.hits(f"/?{page}"))
        sent = list(itertools.takewhile(lambda one: one[2] != origin.url(f"/?{page}"), origin.sent))
        child.process.terminate()
        return sent

    child = Child(home, _with_browser, "browse", origin.url("/?0"))
    with _ending(child):
        # The first page may load before recording begins, and is then collected afterwards.
        wait_for(lambda: origin.hits("/?1") or not child.process.is_alive())
        yield child, finish


@contextmanager
def proxying(home, origin, pause=0.02):
    """One client reads event streams, and four fetch pages."""

    def fetch(url):
        while not is_over.is_set():
            served.fetch(f"{url}?{next(numbers)}", *map(": ".join, NAVIGATION.items()) if url.endswith("/") else ())
            time.sleep(pause)

    def finish():
        is_over.set()
        for client in clients:
            client.result()
        served.child.process.terminate()
        return origin.sent

    served, numbers, is_over = Served(home).__enter__(), itertools.count(), threading.Event()
    with ThreadPoolExecutor() as pool, _ending(served.child):  # Its clients then fail, and so end.
        clients = [pool.submit(fetch, origin.url(path)) for path in ("/events", *["/"] * 4)]
        yield served.child, finish


@contextmanager
def saving(home, origin):
    urls = (origin.url(f"/still?{number}") for number in range(_SAVED_PAGES))
    with _until_it_ends(Child(home, _with_browser, "save", *urls), origin) as source:
        yield source


@contextmanager
def crawling(home, origin):
    child = Child(home, command, "rules", "try", origin.url("/list/*"), "p", origin.url("/list/"), "p")
    with _until_it_ends(child, origin) as source:
        yield source


def _with_browser(user, *arguments):
    user.change_settings(introduced=True)
    with tempfile.TemporaryDirectory(dir=user.home) as folder:
        os.environ["REVOIR_BROWSER"] = str(browser_script(folder, "--headless"))
        command(user, *arguments)


@contextmanager
def _ending(child):
    try:
        yield
    finally:
        child.process.kill()


@contextmanager
def _until_it_ends(child, origin):
    with _ending(child):
        wait_for(lambda: len(origin.sent) > 1 or not child.process.is_alive())
        yield child, lambda: origin.sent


# With the seconds within which the kill comes.
SOURCES = {
    "browse": (browsing, 3),
    "proxy": (proxying, 3),
    "busy-proxy": (partial(proxying, pause=0), 3),
    "save": (saving, 2),
    "crawl": (crawling, 1.5),
}


def kill_source(folder, name, victim, count, seed):
    """Gives the age in seconds of the oldest answer that was lost, and of the oldest line of a stream.

    If only the service is killed, nothing may be lost, and the command must end as if nothing had happened.
    """
    (source, seconds), chance, oldest = SOURCES[name], random.Random(seed), {"answers": 0, "streams": 0}
    for number in range(count):
        home = folder / str(number if name == "browse" else number // 3)  # A browser would bring its old tabs back.
        with Origin() as origin, source(home, origin) as (child, finish):
            wait_for(lambda: working_service(home))  # noqa: B023
            time.sleep(chance.uniform(0, seconds))
            killed = kill(victim, child, home)
            sent = finish() if victim is Victim.SERVICE else origin.sent
            ended = child.end()
            assert ended.code == (0 if victim is Victim.SERVICE else -signal.SIGKILL), ended.output
        until_let_go(home)
        verified(home)
        if victim is Victim.SERVICE:
            assert not (faulty := call(home, not_stored_once, sent[:])), faulty
            continue
        for when, kind, *_ in call(home, _lost, sent[:]):
            oldest[kind] = max(oldest[kind], killed - when)
        verified(home)
    return oldest


def not_stored_once(user, sent):
    """The URLs that are missing, cut short, marked as gaps or doubled."""
    sql = "SELECT url, count(*), count(error) FROM exchanges JOIN urls ON urls.id = url_id GROUP BY url"
    with Archive.open(user.archive_path) as archive:
        whole = {url for url, count, gaps in archive.database.run(sql) if (count, gaps) == (1, 0)}
    return ({url for _, _, url, _ in sent} - whole) | {url for _, _, url, _ in _missing(user, sent)}


def _lost(user, sent):
    with Recorder(user):  # The next start joins the pieces of streams.
        pass
    return _missing(user, sent)


def _missing(user, sent):
    with Archive.open(user.archive_path) as archive:
        stored = {url: archive.exchanges.last(url) for _, _, url, _ in sent}
        bodies = {url: archive.bodies.read(one.body.id) for url, one in stored.items() if one and one.body}
    return [one for one in sent if one[3] not in bodies.get(one[2], b"")]
