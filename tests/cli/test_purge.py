import json
import random

import pytest
from click.testing import CliRunner

from revoir.archive.removal.purge import Overhead, plan, ranking
from revoir.archive.removal.purge import purge as purge_pages
from revoir.archive.statistics.space import used_bytes
from revoir.cli.removal import purge
from revoir.model.moments import DAY, exact_stamp, now
from revoir.model.retention.purge import Weights
from revoir.model.values import Role, Via, Visit
from revoir.protocol.calls import Job
from revoir.record.intake.quota import Room
from revoir.record.recorder import Recorder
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
        Room(Job(user, archive)).purge_if_due()
    assert 0.7 * quota < used_bytes(archive) < quota


def test_it_goes_on_when_the_estimate_left_it_over_the_quota(user, archive, monkeypatch):
    for number in range(8):
        record_page(user, f"https://a.test/{number}", random.Random(number).randbytes(300_000), f"201{number}")
    user.change_settings(quota="2 MB")
    monkeypatch.setattr(Overhead, "rows", lambda *_: 10**9)
    said = CliRunner().invoke(purge, ["--yes"], obj=user, catch_exceptions=False).output
    assert "still over" in said
    assert 1_700_000 < used_bytes(archive) < 2_000_000


def urls(archive):
    return sorted(page.url for page in archive.pages.list())


@pytest.mark.parametrize(
    ("test", "left"),
    [("more than 30 days ago", "new"), ("older than a month", "new"), ("less than 30 days ago", "old")],
)
def test_an_age_purges_the_pages_that_it_says(user, archive, revoir, test, left):
    for name, days in (("old", 100), ("new", 1)):
        record_page(user, f"https://a.test/{name}", f"<p>{name}", exact_stamp(now() - days * DAY))
    revoir("purge", "--where", f"last_visit {test}", "--yes")
    assert urls(archive) == [f"https://a.test/{left}"]


def test_the_first_line_says_what_was_understood_and_how_much_goes(user, archive):
    record_page(user, "https://a.test/", "<p>Old", "2001")
    revoir, arguments = Revoir(user.home, TZ="JST-9"), ("purge", "--where", "last_visit < June 2002", "--dry-run")
    first = revoir(*arguments).stdout.decode().splitlines()[0]
    assert first.startswith(
        "Purging the pages where the last visit was before Saturday 1 June 2002 00:00:00 UTC+09:00. "
        "That deletes 1 URL (1 visit, "
    )
    as_json = revoir(*arguments, "--json")
    assert (as_json.stderr.decode().splitlines()[0], len(json.loads(as_json.stdout)["order"])) == (first, 1)


def test_an_amount_to_free_counts_the_rows_of_pages_that_have_no_bodies(user, archive, revoir):
    with Recorder(user) as recorder:
        for number in range(2000):
            recorder.visit(Visit(f"https://a.test/{number}", at("2020") + number, Via.BROWSER))
    assert len(revoir.json("purge", "--free", "1 B", "--dry-run")["order"]) == 1
    before = used_bytes(archive)
    revoir("purge", "--free", "200 kB", "--yes")
    assert 50_000 < before - used_bytes(archive) < 300_000


def test_a_page_that_is_visited_after_the_preview_stays(user, archive):
    for name in "ab":
        record_page(user, f"https://a.test/{name}", "<p>Old", "2001")
    previewed = plan(archive, ranking(archive, Weights()))
    record_page(user, "https://a.test/a", "<p>New", "2020")
    purge_pages(archive, previewed.candidates)
    assert urls(archive) == ["https://a.test/a"]


def test_config_previews_a_thinning_policy_before_it_saves_it(user, archive, revoir):
    for hour in (10, 11, 12):
        record_page(user, "https://a.test/", f"<p>{hour}", f"20200101{hour}")
    asked = revoir("config", "thinning", "a.test daily", expect=2)
    assert asked.stdout.decode().splitlines()[0] == (
        "Thinning the site a.test with its subdomains, to keep one visit every day for ever. "
        "That deletes 2 visits now, and more as they age."
    )
    assert b"--yes" in asked.stderr and user.settings().thinning == ()
    revoir("config", "thinning", "a.test daily", "--yes")
    assert user.settings().thinning == ("a.test daily",)


def test_a_policy_for_minutes_or_months_deletes_nothing(user, archive, revoir):
    for age in (DAY, DAY + 1, DAY + 2):
        record_page(user, "https://a.test/", f"<p>{age}", now() - age)
    for typed in (("thin", "a.test", "all for 6m, daily"), ("config", "thinning", "a.test all for 6m, daily")):
        assert "“6 minutes” or “6 months”" in revoir(*typed, "--yes", expect=2).stderr.decode()
    assert (user.settings().thinning, [page.visits for page in archive.pages.list()]) == ((), [3])
    (user.folder / "settings.toml").write_text('thinning = ["a.test all for 6m, daily"]')
    revoir("thin", "b.test", "--yes")
    revoir("thin", "a.test", "--remove")
    assert len(user.settings().thinning) == 1


def test_removing_a_policy_asks_if_a_harsher_one_takes_over(user, archive, revoir):
    for hour in (10, 11, 12):
        record_page(user, "https://a.test/x", f"<p>{hour}", f"20200101{hour}")
    user.change_settings(thinning=["a.test daily", "a.test/x all"])
    assert b"deletes 2 visits" in revoir("thin", "a.test/x", "--remove", expect=2).stdout
    assert len(user.settings().thinning) == 2


def test_config_asks_before_an_automatic_purge_would_begin(user, archive, revoir):
    for number in range(6):
        record_page(user, f"https://a.test/{number}", random.Random(number).randbytes(300_000), f"201{number}")
    revoir("config", "quota", "1,5 GB")
    revoir("config", "purge", "automatic")
    asked = revoir("config", "quota", "1,5 MB", expect=2)
    assert asked.stdout.startswith(b"An automatic purge at a quota of 1.5 MB deletes ")
    assert b"https://a.test/0" in asked.stdout and user.settings().quota == "1,5 GB"


def test_the_index_of_long_texts_is_not_put_down_to_a_small_page(user, archive, revoir):
    for number in range(3):
        record_page(
            user, f"https://a.test/{number}", "<p>" + random.Random(number).randbytes(90_000).hex(" ", 3), "2001"
        )
    record_page(user, "https://a.test/small", "<p>Small", "2002")
    catch_up(archive)
    *long, small = revoir.json("purge", "--dry-run")["order"]
    assert small["row_bytes"] < 5000 and all(page["row_bytes"] > 100_000 for page in long)
