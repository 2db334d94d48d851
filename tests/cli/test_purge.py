import random

import pytest
from click.testing import CliRunner

from revoir.archive.purge import used_bytes
from revoir.archive.purge_ledger import Overhead
from revoir.cli.purge import purge
from revoir.model.values import Role, Via, Visit
from revoir.record.recorder import Recorder
from revoir.record.room import Room
from revoir.search.indexer import catch_up
from tests.support.archives import at, exchange, record_page
from tests.support.command import Revoir


def test_purge_deletes_only_what_was_asked_for_and_confirmed(user, archive):
    for number in range(3):
        record_page(user, f"https://a.test/{number}", random.Random(number).randbytes(50_000), f"201{number}")
    revoir = Revoir(user.home)
    assert b"--free" in revoir("purge", "--yes", expect=2).stderr
    assert b"--yes" in revoir("purge", "--free", "1MB", expect=2).stderr
    assert [row["url"][-1] for row in revoir.json("purge", "--dry-run")["order"]] == ["0", "1", "2"]
    assert len(archive.pages.ids()) == 3
    assert revoir.json("purge", "--where", "url contains /2", "--yes")["purged"] == 1
    assert b"https://a.test/0" in revoir("purge", "--free", "10kB", "--yes").stdout
    assert archive.pages.ids() == [2]


def test_thin_has_a_dry_run_and_keeps_its_policy(user, archive):
    for hour in (10, 11, 12):
        record_page(user, "https://a.test/", f"<p>{hour}", f"20200101{hour}")
    revoir = Revoir(user.home)
    assert b"deletes 2 visits" in revoir("thin", "a.test", "--dry-run").stderr
    assert user.settings().thinning == ()
    assert b"Deleted 2 visits" in revoir("thin", "a.test", "all today, then daily", "--yes").stderr
    assert user.settings().thinning == ("a.test all today, then daily",)
    revoir("thin", "a.test", "--remove")
    assert user.settings().thinning == ()


@pytest.mark.parametrize("how", ["manual", "automatic"])
def test_purging_to_the_quota_spares_what_fits_when_rows_and_index_outweigh_the_bodies(user, archive, revoir, how):
    with Recorder(user) as recorder:
        for number in range(200):
            visit = Visit(f"https://a.test/{number}", at("2020") + number, Via.BROWSER)
            words = random.Random(number).randbytes(3000).hex(" ", 3)
            recorder.visit(visit)
            recorder.exchange(exchange(visit.url, words, content_type="text/plain"), visit, Role.SOURCE)
    catch_up(archive)
    quota = used_bytes(archive) // 3
    assert archive.bodies.stored_bytes() < quota
    user.change_settings(quota=f"{quota} B", purge=how)
    if how == "manual":
        revoir("purge", "--yes")
    else:
        Room(archive, user, print).purge_if_due()
    assert 0.7 * quota < used_bytes(archive) < quota


def test_it_goes_on_when_the_estimate_left_it_over_the_quota(user, archive, monkeypatch):
    for number in range(8):
        record_page(user, f"https://a.test/{number}", random.Random(number).randbytes(300_000), f"201{number}")
    user.change_settings(quota="2 MB")
    monkeypatch.setattr(Overhead, "of", lambda *_: 10**9)
    said = CliRunner().invoke(purge, ["--yes"], obj=user, catch_exceptions=False).output
    assert "still over" in said
    assert 1_700_000 < used_bytes(archive) < 2_000_000
