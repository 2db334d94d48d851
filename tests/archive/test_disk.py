import shutil

import pytest

from revoir.model import limits
from tests.support.archives import record_page
from tests.support.command import wait_for
from tests.support.servers.service import background_work, pace_chores


@pytest.mark.parametrize("queue", ["index_queue", "compact_queue"])
def test_background_work_waits_while_the_disk_is_at_its_reserve(user, archive, monkeypatch, queue):
    record_page(user, "https://a.test/", "<p>" + "ferns " * 500)
    real, looks, free = shutil.disk_usage, [], limits.DISK_RESERVE_BYTES - 1

    def disk_usage(path):
        looks.append(path)
        return real(path)._replace(free=free)

    def queued():
        return archive.database.value(f"SELECT count(*) FROM {queue}")

    monkeypatch.setattr(shutil, "disk_usage", disk_usage)
    pace_chores(monkeypatch, 0)
    before = queued()
    with background_work(user):
        wait_for(lambda: len(looks) > 8)
        assert queued() == before > 0
        free = 2 * limits.DISK_RESERVE_BYTES
        wait_for(lambda: not queued())
