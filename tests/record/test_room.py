import random
import shutil

import pytest

from revoir.archive.statistics.space import used_bytes
from revoir.model import limits
from revoir.model.http.body import CHUNK_BYTES, Body
from revoir.protocol.control import user_status
from revoir.record.recorder import Recorder
from tests.support.archives import exchange, record_page
from tests.support.command import wait_for


def fill(user, pages):
    for number in range(pages):
        record_page(user, f"https://a.test/{number}", random.Random(number).randbytes(400_000), str(2000 + number))


def urls(archive, table="pages"):
    return [url for (url,) in archive.database.run(f"SELECT url FROM {table} ORDER BY id")]


@pytest.fixture
def disk(monkeypatch):
    """Sets the free space that the disk reports."""
    real = shutil.disk_usage

    def leave(free):
        monkeypatch.setattr(shutil, "disk_usage", lambda path: real(path)._replace(free=free))

    return leave


def test_a_manual_quota_stops_recording_deletes_nothing_and_resumes(user, archive):
    fill(user, 3)
    told = []
    with Recorder(user, told.append) as recorder:
        user.change_settings(quota="1 MB")
        wait_for(lambda: told)
        assert "quota of 1.0 MB" in told[0] and "quota" in user_status(user).problem
        recorder.exchange(exchange("https://b.test/refused"))
        user.change_settings(quota="none")
        wait_for(lambda: "Recording has resumed." in told)
        recorder.exchange(exchange("https://b.test/kept"))
    assert urls(archive, "urls")[3:] == ["https://b.test/kept"] and len(urls(archive)) == 3


def test_an_automatic_purge_takes_the_oldest_and_spares_the_pinned(user, archive):
    fill(user, 1)
    archive.annotations.pin(archive.pages.ids())
    user.change_settings(quota="2 MB", purge="automatic")
    fill(user, 8)
    assert used_bytes(archive) < 2_000_000
    assert {"https://a.test/0", "https://a.test/7"} <= set(urls(archive)) and "https://a.test/1" not in urls(archive)


def test_a_purge_that_cannot_help_deletes_nothing(user, archive):
    fill(user, 4)
    archive.annotations.pin(sorted(archive.pages.ids())[:3])
    user.change_settings(quota="1 MB", purge="automatic")
    with Recorder(user) as recorder:
        assert "pinned" in wait_for(lambda: recorder.problem)
    assert len(urls(archive)) == 4


def test_a_body_larger_than_the_quota_is_a_gap_and_purges_nothing(user, archive):
    fill(user, 1)
    user.change_settings(quota="2 MB", purge="automatic")
    record_page(user, "https://a.test/huge", random.Random(0).randbytes(3_000_000))
    assert archive.database.run("SELECT error FROM pages ORDER BY id") == [
        (None,),
        ("over-quota",),
    ]


def test_recording_stops_short_of_a_full_disk_and_what_was_accepted_waits(user, archive, disk):
    with Recorder(user) as recorder:
        disk(limits.DISK_RESERVE_BYTES + 500_000)
        recorder.exchange(exchange("https://a.test/waits", bytes(400_000)))
        assert "disk is nearly full" in wait_for(lambda: recorder.problem)
        assert urls(archive, "urls") == []
        with pytest.raises(OSError, match="nearly full"):
            Body(bytes(CHUNK_BYTES + 1))
        disk(2 * limits.DISK_RESERVE_BYTES)
        wait_for(lambda: not recorder.problem)
    assert urls(archive, "urls") == ["https://a.test/waits"]


def test_thinning_runs_in_the_background_for_its_site_alone(user, archive):
    for url in ("https://a.test/", "https://a.test/pinned", "https://b.test/"):
        for hour in (10, 11, 12):
            record_page(user, url, f"<p>{hour}", f"20200101{hour}")
    archive.annotations.pin([2])
    with Recorder(user):
        user.change_settings(thinning="a.test")
        wait_for(lambda: archive.database.run("SELECT visits FROM pages ORDER BY id") == [(1,), (3,), (3,)])
