import threading

from revoir.archive import pace
from revoir.model.values import Via, Visit


def test_background_work_gives_way_to_a_burst_but_not_to_reading(archive, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(pace, "monotonic", lambda: clock[0])
    paced = pace.Pace(archive, threading.Event())

    def may_go_on(visits, seconds):
        with archive.write() as writer:
            for number in range(visits):
                writer.visit(Visit(f"https://a.test/{number}", number, Via.PROXY))
        clock[0] += seconds
        return paced.may_go_on()

    assert not may_go_on(100, 0.1)
    assert may_go_on(0, 0.1), "a backlog is no burst"
    assert may_go_on(3, 0.1)
    assert may_go_on(100, 10)
    assert not may_go_on(600, 1)
