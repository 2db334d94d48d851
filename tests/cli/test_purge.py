import random

from tests.support.archives import record_page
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
