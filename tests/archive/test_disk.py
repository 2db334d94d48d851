import shutil

import pytest

from revoir.archive.bodies import compact_background
from revoir.model import limits
from revoir.search import background
from tests.support.archives import record_page
from tests.support.command import wait_for


@pytest.mark.parametrize(
    ("module", "running", "queue"),
    [
        (background, background.indexing, "index_queue"),
        (compact_background, compact_background.compacting, "compact_queue"),
    ],
)
def test_background_work_waits_while_the_disk_is_at_its_reserve(user, archive, monkeypatch, module, running, queue):
    record_page(user, "https://a.test/", "<p>" + "ferns " * 500)
    real, looks, free = shutil.disk_usage, [], limits.DISK_RESERVE_BYTES - 1

    def disk_usage(path):
        looks.append(path)
        return real(path)._replace(free=free)

    def queued():
        return archive.database.value(f"SELECT count(*) FROM {queue}")

    monkeypatch.setattr(shutil, "disk_usage", disk_usage)
    monkeypatch.setattr(module, "_POLL_SECONDS", 0.01)
    monkeypatch.setattr(compact_background, "_SETTLED_MICROSECONDS", 0)
    before = queued()
    with running(archive):
        wait_for(lambda: len(looks) > 3)
        assert queued() == before > 0
        free = 2 * limits.DISK_RESERVE_BYTES
        wait_for(lambda: not queued())
