import os

import pytest

from revoir.archive.check.verify import verify
from revoir.model.http.body import CHUNK_BYTES
from revoir.model.values import Kind, Role, Via, Visit
from revoir.record.recorder import Recorder
from revoir.record.tap import open_visit
from tests.support.archives import exchange

URL = "https://a.test/"


def answer(visit, one, role):
    visit.store(one, visit.claim(one.request, one.kind, role))


@pytest.mark.parametrize("size", [10, 3 * CHUNK_BYTES])
def test_an_api_answer_is_stored_at_once_and_leaves_the_version_if_it_is_polling(user, archive, monkeypatch, size):
    monkeypatch.setattr(open_visit, "POLLING_SECONDS", 1000)
    with Recorder(user) as recorder:
        for time in (10, 20):
            visit = open_visit.TabVisit(recorder)
            visit.begin(Visit(URL, time, Via.BROWSER))
            answer(visit, exchange(URL, "<p>", time, kind=Kind.DOCUMENT), Role.SOURCE)
            answer(visit, exchange(URL + "once", "1", time + 1, kind=Kind.API), Role.COMPONENT)
            recorder.flush()
            assert archive.exchanges.first(URL + "once")
            poll = exchange(URL + "poll?access_token=s3cr3t", os.urandom(size), time + 2, kind=Kind.API)
            answer(visit, poll, Role.COMPONENT)
            visit.claim(poll.request, Kind.API, Role.COMPONENT)
    assert [page.versions for page in archive.pages.list()] == [1]
    roles = archive.database.run("SELECT role FROM components WHERE visit_id = 1 ORDER BY exchange_id")
    assert roles == [("source",), ("component",), ("extra",)]
    assert not list(verify(archive))
