from contextlib import closing

from revoir.home.standby import Standby
from tests.support.command import wait_for

MODULE = "revoir.search.extractor_child"
REQUEST = (b"<p>Text", "text/html")


def test_the_child_ends_with_the_burst_and_the_next_starts_another():
    with closing(Standby(MODULE, 10, linger_seconds=1)) as standby:
        standby.count(9)
        assert standby._keeper is None
        assert standby.ask(REQUEST, {}) is None
        for _ in range(2):
            assert wait_for(lambda: standby.count(10) or standby.ask(REQUEST, {}))[0] == "Text"
            wait_for(lambda: not standby._keeper.is_alive())
            assert standby.ask(REQUEST, {}) is None


def test_a_child_that_does_not_start_is_tried_once_in_a_burst():
    with closing(Standby("revoir.no_such_module", 1, linger_seconds=600)) as standby:
        standby.count(1)
        failed, keeper = wait_for(lambda: standby._started), standby._keeper
        wait_for(lambda: not failed.is_running)
        for _ in range(3):
            standby.count(1)
            assert standby.ask(REQUEST, {}) is None
        assert (standby._started, standby._keeper) == (failed, keeper)


def test_closing_ends_a_child_that_is_still_starting(tmp_path, monkeypatch):
    (tmp_path / "hangs.py").write_text("import time; time.sleep(9999)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with closing(Standby("hangs", 1, linger_seconds=600)) as standby:
        standby.count(1)
        child = wait_for(lambda: standby._started)
    assert not child.is_running
