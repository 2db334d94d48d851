import threading

from revoir.model.values import Via, Visit
from revoir.search import background


def test_indexing_gives_way_to_a_burst_but_not_to_reading(archive, monkeypatch):
    monkeypatch.setattr(background, "_SLICE_SECONDS", 0)

    def record(count):
        with archive.write() as writer:
            for number in range(count):
                writer.visit(Visit(f"https://a.test/{number}", number, Via.PROXY))

    record(100)
    pace = background._Pace(archive, threading.Event())
    assert pace.new_jobs() == 100
    assert pace.may_go_on(), "a backlog is no burst"
    record(3)
    assert pace.may_go_on()
    record(100)
    assert not pace.may_go_on()
