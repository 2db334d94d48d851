"""No single item, and no listener, can hold up or end the writer."""

import os

import pytest

from revoir.model.gaps import Cause
from revoir.model.http.body import CHUNK_BYTES, Body
from revoir.model.values import Via, Visit
from revoir.record.recorder import Recorder
from tests.support.archives import at, exchange, record_exchanges
from tests.support.command import wait_for
from tests.support.damage import spoil_headers_of

STYLE, LATER = "https://a.test/s.css", "https://a.test/later.css"


def test_a_304_for_damaged_headers_is_one_gap(user, archive):
    record_exchanges(user, exchange(STYLE, "p{}", headers={"ETag": '"1"'}))
    spoil_headers_of(user, STYLE)
    record_exchanges(user, exchange(STYLE, None, "2027", headers={"ETag": '"1"'}, status=304), exchange(LATER, "b{}"))
    assert archive.exchanges.last(STYLE).error.cause is Cause.NO_EARLIER_COPY
    assert archive.bodies.read(archive.exchanges.last(LATER).body.id) == b"b{}"


@pytest.mark.parametrize("error", [OSError, ValueError])
def test_a_body_that_cannot_be_read_holds_up_nothing(user, archive, error):
    class Unreadable(Body):
        def chunks(self):
            raise error

    bad = exchange("https://a.test/bad.png")
    object.__setattr__(bad, "body", Unreadable(bytes(CHUNK_BYTES + 1)))
    with Recorder(user) as recorder:
        recorder.exchange(bad)
        recorder.exchange(exchange(LATER, "b{}"))
        wait_for(lambda: recorder.is_idle, 20)
        assert recorder.problem is None
    assert archive.exchanges.last(LATER).body
    assert archive.exchanges.last(bad.request.url).error.cause is Cause.FAULT


def test_a_notice_that_meets_a_closed_pipe(user, archive):
    reading, writing = os.pipe()
    os.close(reading)
    with Recorder(user, lambda message: os.write(writing, message.encode())) as recorder:
        with archive.database.transaction():
            recorder.visit(visit := Visit("https://a.test/", at("2026"), Via.BROWSER))
            wait_for(lambda: recorder.problem)
        wait_for(lambda: archive.visits.page_of(visit.uid), 20)
    os.close(writing)
