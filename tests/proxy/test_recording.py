import asyncio
import gzip
import random
import threading
from contextlib import closing

import brotli
import pytest

from revoir.archive.check.verify import verify
from revoir.model import limits
from revoir.model.gaps import Cause, Gap
from revoir.model.moments import LATEST
from revoir.model.values import Request, Role, Via, Visit
from revoir.protocol import outbox
from revoir.proxy.recording.traffic import Recording
from revoir.record.backlog import PAUSED
from revoir.record.intake.quota import Room
from revoir.record.recorder import Recorder
from revoir.replay.resolver import Resolver
from tests.support.archives import at, everything_stored
from tests.support.command import wait_for

A = "https://a.test/"
PAGE = {"Sec-Fetch-Dest": "document"}
IMAGE = {"Sec-Fetch-Dest": "image", "Referer": A}


class Relay:
    """Stands where the proxy does, with a clock of its own."""

    def __init__(self, recorder, archive):
        self.now, self.archive, self.resolver = at("2026"), archive, Resolver(archive)
        self.recording = Recording(recorder, archive, lambda: self.now)

    def begin(self, url, asked=(), method="GET"):
        self.now += 1000
        return self.recording.begin("127.0.0.1", Request(url, method, tuple(dict(asked).items())))

    def get(self, url, body=b"", asked=(), answer=(), *, status=200, error=None, sent=b""):
        tee = self.begin(url, asked, "POST" if sent else "GET")
        for start in range(0, len(sent), 100_000):
            tee.request_data(sent[start : start + 100_000])
        tee.response(status, tuple(({"Content-Type": "text/html"} | dict(answer)).items()))
        for start in range(0, len(body), 100_000):
            tee.response_data(body[start : start + 100_000])
        tee.end(error)
        self.recording.flush()
        return tee

    def view(self, source, **images):
        self.now += 60_000_000
        self.get(A, source, PAGE)
        for name, body in images.items():
            self.get(A + name, body, IMAGE, {"Content-Type": "image/png"})
        return self.resolver.page(A, LATEST)

    def stored(self, url, asked=(), sent=None, visit=None):
        request = Request(url, "POST" if sent else "GET", tuple(dict(asked).items()), sent)
        exchange = self.resolver.resolve(request, LATEST, visit).exchange
        return exchange.body and self.archive.bodies.read(exchange.body.id), exchange.error and str(exchange.error)


@pytest.fixture
def relay(user, archive):
    faults = []
    with Recorder(user, faults.append) as recorder:
        yield (relay := Relay(recorder, archive))
        relay.recording.close()
    assert not faults
    assert not list(verify(archive))


def test_bodies_are_stored_decoded_or_as_gaps_with_a_cause(relay):
    large = random.Random(1).randbytes(5 * limits.MIB)
    relay.get(A + "large", gzip.compress(large, 1), answer={"Content-Encoding": "gzip"})
    relay.get(A + "stacked", brotli.compress(gzip.compress(b"text")), answer={"Content-Encoding": "gzip, br"})
    relay.get(A + "false", b"not compressed", answer={"Content-Encoding": "gzip"})
    relay.get(A + "cut", b"half", error=Gap(Cause.BROKE_OFF))
    relay.get(A + "bomb", brotli.compress(bytes(65 * limits.MIB), quality=1), answer={"Content-Encoding": "br"})
    assert relay.stored(A + "large") == (large, None)
    assert relay.stored(A + "stacked") == (b"text", None)
    assert relay.stored(A + "false") == (None, "the body is not valid gzip")
    assert relay.stored(A + "cut") == (b"half", "the origin broke off its answer")
    assert relay.stored(A + "bomb") == (None, "not kept: the body expands past 64 MiB and 200 times its size")


@pytest.mark.parametrize("title", ["", "Tides"])
@pytest.mark.parametrize("size", [10, limits.MIB], ids=["decoded at once", "decoded later"])
def test_a_compressed_page_that_comes_whole_has_its_visit_before_its_components(relay, size, title):
    page, decoding = f"<title>{title}</title>".encode().ljust(size), threading.Event()
    relay.recording.later(decoding.wait)
    answers = (
        (A, PAGE, (("Content-Type", "text/html"), ("Content-Encoding", "gzip")), gzip.compress(page)),
        (A + "image", IMAGE, (("Content-Type", "image/png"),), b"image"),
    )
    for url, asked, headers, body in answers:
        tee = relay.begin(url, asked)
        tee.response(200, headers, is_whole=True)
        tee.response_data(body)
        tee.end()
    decoding.set()
    relay.recording.flush()
    visit = relay.resolver.page(A, LATEST)
    assert (visit.title or "") == title
    assert set(relay.archive.visits.loaded_urls(visit.id)) == {A, A + "image"}
    assert relay.stored(A, visit=visit) == (page, None)


@pytest.mark.parametrize("size", [10, limits.MIB, limits.MIB + 1, 3 * limits.MIB])
def test_each_request_body_gets_its_own_answer(relay, size):
    for page in (b"1", b"2"):
        relay.get(A, b"answer " + page, sent=b"page=".ljust(size - 1, b"0") + page)
    assert relay.stored(A, sent=b"page=".ljust(size - 1, b"0") + b"1") == (b"answer 1", None)


def test_credentials_and_excluded_pages_leave_no_trace(relay, user):
    relay.get(A, b"in", PAGE | {"Cookie": "id=hunter2", "Proxy-Authorization": "hunter2"}, sent=b"password=hunter2")
    assert relay.begin(A + "hunter2", IMAGE | {"Referer": "https://lastpass.com/"}) is None
    relay.get(A + "link", b"out", PAGE | {"Referer": "https://lastpass.com/hunter2"})
    assert b"hunter2" not in everything_stored(user)


def test_variants_are_replayed_to_the_matching_request(relay):
    variants = [({"Accept-Language": "fr"}, b"Salut"), ({"Accept-Language": "en"}, b"Hi"), ({"X-Theme": "x"}, b"Dark")]
    for asked, body in variants:
        relay.get(A, body, asked, {"Vary": "Accept-Language, X-Theme"})
    assert [relay.stored(A, asked)[0] for asked, _ in variants] == [body for _, body in variants]


def test_validators_go_on_only_if_the_archive_has_that_body(relay):
    asked = PAGE | {"If-None-Match": '"1"', "Accept-Language": "fr"}
    tee = relay.get(A, b"<title>Salut</title>", asked, {"ETag": '"1"', "Vary": "Accept-Language"})
    assert "If-None-Match" not in dict(tee.upstream_headers)
    assert dict(relay.get(A, b"", asked, {"ETag": '"1"'}, status=304).upstream_headers) == asked
    first, second = relay.archive.visits.of_page(relay.resolver.page(A, LATEST).page_id)
    assert (second.title, second.version_id) == ("Salut", first.version_id)
    assert "If-None-Match" not in dict(relay.begin(A, asked | {"Accept-Language": "en"}).upstream_headers)
    assert "If-None-Match" in dict(relay.begin(A + "new", {"If-None-Match": "*"}, "PUT").upstream_headers)


def test_the_clients_cache_makes_no_version_and_a_changed_image_does(relay):
    first = relay.view(b"page", one=b"1", two=b"2")
    cached = relay.view(b"page")
    changed = relay.view(b"page", two=b"3")
    visits = [first, cached, changed, relay.view(b"page"), relay.view(b"page", two=b"2")]
    old, new = first.version_id, changed.version_id
    assert old != new
    assert [visit.version_id for visit in visits] == [old, old, new, new, old]
    assert [relay.stored(A + "two", visit=visit)[0] for visit in visits] == [b"2", b"2", b"3", b"3", b"2"]
    assert relay.resolver.resolve(Request(A + "one"), LATEST, cached).borrowed
    edited = relay.view(b"edited")
    assert relay.view(b"edited", one=b"1", two=b"2").version_id == edited.version_id != old
    assert relay.view(b"edited", one=b"4").version_id != edited.version_id


def test_titles_and_redirects(relay):
    relay.get("http://a.test/", b"moved", PAGE, {"Location": A}, status=301)
    relay.get(A, '<meta charset="shift_jis"><!-- </title> --><title>設定 &amp; <b></title>'.encode("sjis"), PAGE)
    visit = relay.resolver.page("http://a.test/", LATEST)
    assert (visit.url, visit.title) == (A, "設定 & <b>")
    assert [one.role for one in relay.archive.visits.components(visit.id)] == [Role.EXTRA, Role.SOURCE]


def test_media_past_the_limit_is_a_gap(relay, monkeypatch):
    monkeypatch.setattr(limits, "MEDIA_BYTES_PER_VISIT", 250_000)
    relay.view(b"page")
    for name, size in (("large", 300_000), ("first", 200_000), ("second", 200_000)):
        relay.get(A + name, bytes(size), {"Sec-Fetch-Dest": "video", "Referer": A})
    gap = (None, "not kept: over 250 kB of audio and video in one visit")
    assert [relay.stored(A + name) for name in ("large", "first", "second")] == [gap, (bytes(200_000), None), gap]


def test_open_streams_are_stored_at_shutdown(relay):
    for name, content_type in (("events", "text/event-stream"), ("file", "application/zip")):
        tee = relay.begin(A + name)
        tee.response(200, (("Content-Type", content_type),))
        tee.response_data(b"data: 1\n\n")
    relay.recording.close()
    relay.recording.recorder.flush()
    assert relay.stored(A + "events") == (b"data: 1\n\n", None)
    assert relay.stored(A + "file") == (b"data: 1\n\n", "aborted: Revoir was stopped")


@pytest.mark.parametrize("before", [0, 8170, 8190, 50_000])
def test_a_title_is_found_wherever_the_head_is_cut(relay, before):
    source = f"<meta charset=utf-8><!--{'x' * before}--><title>Été à Nîmes</title>".encode()
    assert relay.view(source).title == "Été à Nîmes"


def test_requests_are_held_back_only_while_a_working_archive_is_behind(user, archive, monkeypatch):
    may_store = threading.Event()
    monkeypatch.setattr(outbox, "_BEHIND_BYTES", 1000)
    monkeypatch.setattr(Room, "require", lambda *_: may_store.wait(60))

    async def is_held(recording):
        pacing = asyncio.create_task(recording.pace())
        await asyncio.sleep(0)
        held = not pacing.done()
        await pacing  # It ends even if the writer never does.
        return held

    with Recorder(user) as recorder, closing(Recording(recorder, archive)) as recording:
        assert not asyncio.run(is_held(recording))
        with archive.database.transaction():
            recorder.visit(Visit(A, at("2026"), Via.PROXY))
            assert asyncio.run(is_held(recording))
            may_store.set()
            wait_for(lambda: recorder.problem)
            assert not asyncio.run(is_held(recording))
        wait_for(lambda: recorder.is_idle)
        assert archive.pages.spellings(A)


@pytest.mark.parametrize("encoding", [{}, {"Content-Encoding": "identity"}])
def test_a_stream_is_kept_only_up_to_a_pause(relay, user, encoding):
    tee = relay.begin(A)
    tee.response(200, tuple(({"Content-Type": "text/event-stream"} | encoding).items()))
    for text, is_paused in ((b"before", False), (b"hunter2", True), (b"after", False)):
        user.change_settings(paused=is_paused)
        tee.response_data(text)
    tee.end("aborted by the client")
    relay.recording.flush()
    assert relay.stored(A) == (b"before", str(PAUSED))
