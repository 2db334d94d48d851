from contextlib import closing

import pytest

from revoir.archive.archive import Archive
from revoir.archive.check.verify import verify
from revoir.model.values import Provenance, Role, Via, Visit
from revoir.record import burst
from revoir.record.intake.writes import Intake, Write
from revoir.record.privacy.filter import PrivacyFilter
from revoir.record.privacy.hindsight import Hindsight
from revoir.record.recorder import Recorder
from tests.support.archives import exchange, record_page
from tests.support.command import Revoir, wait_for


@pytest.fixture(autouse=True)
def always_a_burst(monkeypatch):
    monkeypatch.setattr(burst, "_BURST_WRITES", 0)
    monkeypatch.setattr(burst, "_LINGER_SECONDS", 600)


def page(user, archive, url, text):
    intake = Intake(PrivacyFilter(archive.secrets), Hindsight(archive, lambda work: work()))
    visit = Visit(url, 1, Via.PROXY, "A title")
    source = intake.exchange(exchange(url, text), visit, Role.SOURCE, user.settings())
    return [intake.visit(visit, Provenance("me", "here")), source]


def sources(archive):
    stored = (archive.visits.source(visit_id) for (visit_id,) in archive.database.run("SELECT id FROM visits"))
    return [(source.url, archive.bodies.read(source.body.id)) for source in stored]


@pytest.mark.parametrize("is_encrypted", [False, True])
def test_the_second_process_stores_new_and_known_bodies(user, monkeypatch, is_encrypted):
    record_page(user, "https://a.test/", "known")
    if is_encrypted:
        monkeypatch.setenv("REVOIR_PASSPHRASE", "a long passphrase")
        Revoir(user.home)("encrypt")
    with Archive.open(user.archive_path) as archive, closing(burst.BurstWriter(archive)) as writer:
        monkeypatch.delenv("REVOIR_PASSPHRASE", raising=False)
        writes = page(user, archive, "https://b.test/", "known") + page(user, archive, "https://c.test/", "new")
        wait_for(lambda: writer.stores(writes))
        assert sources(archive)[1:] == [("https://b.test/", b"known"), ("https://c.test/", b"new")]
        assert [one.title for one in archive.pages.list()][-1] == "A title"
        assert not list(verify(archive))


def test_what_it_cannot_store_is_left_to_the_caller(user, archive, monkeypatch):
    with closing(burst.BurstWriter(archive)) as writer:
        wait_for(lambda: writer.stores([]))
        writes = page(user, archive, "https://a.test/", "text")
        assert not writer.stores([*writes, Write(lambda *_: None)])
        with archive.write():
            assert not writer.stores(writes), "the archive is locked"
        with monkeypatch.context() as patch:
            patch.setattr(archive.bodies, "held", set)
            assert not writer.stores(writes), "the body was purged on the way"
        assert sources(archive) == []
        assert writer.stores(writes)


def test_nothing_is_lost_when_it_is_killed(user, archive):
    with Recorder(user) as recorder:
        standby, urls = recorder._writer._burst._standby, [f"https://a.test/{number}" for number in range(300)]
        for number, url in enumerate(urls):
            recorder.visit(visit := Visit(url, number, Via.PROXY))
            recorder.exchange(exchange(url, url), visit, Role.SOURCE)
            if number == 0:
                wait_for(lambda: standby.is_ready)
            elif number == 100:
                recorder.flush()
            elif number == 200:
                standby._ready.kill()
    assert sources(archive) == [(url, url.encode()) for url in urls]
    assert not list(verify(archive))
