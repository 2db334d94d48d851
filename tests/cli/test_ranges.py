import pytest

from revoir.model.moments import SECOND, exact_stamp, now
from tests.support.archives import record_page


def left(archive):
    return sorted(page.url.removeprefix("https://a.test/") for page in archive.pages.list())


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("2025-11-02 14:00 to 15:00", ["20251102160000", "20251105120000", "20251106120000"]),
        ("2 Nov 2025 9am-5pm", ["20251105120000", "20251106120000"]),
        ("2-5 Nov 2025", ["20251106120000"]),
    ],
)
def test_forget_takes_just_the_range_that_was_typed(user, archive, revoir, typed, kept):
    for when in ("20251102143000", "20251102160000", "20251105120000", "20251106120000"):
        record_page(user, f"https://a.test/{when}", f"<p>{when}", when)
    revoir("forget", "--during", typed, "--yes")
    assert left(archive) == kept


@pytest.mark.parametrize("typed", ["last hour", "1 hour ago", "30 min ago"])
def test_a_recent_range_runs_up_to_now(user, archive, revoir, typed):
    for minutes in (1, 61):
        record_page(user, f"https://a.test/{minutes}", f"<p>{minutes}", exact_stamp(now() - minutes * 60 * SECOND))
    revoir("forget", "--during", typed, "--yes")
    assert left(archive) == ["61"]


@pytest.mark.parametrize("typed", ["1h", "1430", "Nov '26"])
def test_a_range_with_two_readings_is_refused(revoir, typed):
    assert b"ambiguous" in revoir("forget", "--during", typed, "--yes", expect=2).stderr
