"""Deleting, checking, settings and users, as a script does them."""

import json

import pytest

from revoir.api.base import as_json
from revoir.api.library import Library
from revoir.api.upkeep.retention import PurgeReport
from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.model.errors import BadInputError
from revoir.model.values import Role, Via, Visit
from tests.support.archives import at, exchange, record_exchanges, record_page
from tests.support.traces import all_bytes


@pytest.fixture
def library(user):
    """Its own connection cannot write, so each test also shows that the service does."""
    with Library(user) as opened:
        opened._archive.database.run("PRAGMA query_only = ON")
        yield opened


def urls(user):
    with Archive.open(user.archive_path) as archive:
        return sorted(page.url for page in archive.pages.list())


def test_forget_deletes_what_its_plan_showed_and_no_more(user, library):
    record_page(user, "https://a.test/marker", "marker")
    plan = library.plan_forget("a.test")
    assert plan.urls == ["https://a.test/marker"] and "1 visit to 1 page" in plan.summary
    record_page(user, "https://a.test/later")
    assert library.forget(plan) == ""
    assert urls(user) == ["https://a.test/later"] and b"marker" not in all_bytes(user)
    assert not library.plan_forget("b.test") and not library.finish_forget()


def test_a_plan_is_refused_by_another_archive(user, library):
    library.add_user("ann")
    for each in (user, ann := User(user.home, "ann")):
        record_page(each, "https://a.test/")
    with Library(ann) as other:
        with pytest.raises(BadInputError, match="another archive"):
            other.forget(library.plan_forget("a.test"))
        with pytest.raises(BadInputError, match="another archive"):
            other.thin(library.plan_thin("a.test"))
    assert urls(ann) == ["https://a.test/"]


def test_purge_deletes_no_url_that_its_plan_did_not_name(user, library):
    library.add_user("ann")
    for each in (user, ann := User(user.home, "ann")):
        record_exchanges(each, exchange(f"https://{each.name}.test/", "loose", "2020"))
    with Library(ann) as other:
        assert other.purge(library.plan_purge(free="1 GB")).urls == 0
        assert other.purge(other.plan_purge(free="1 GB")).urls == 1


def test_purge_spares_what_came_after_its_plan(user, library, revoir):
    for name in "ab":
        record_page(user, f"https://{name}.test/", name, "2020")
    record_exchanges(user, exchange("https://loose.test/", "old", "2020"))
    plan = library.plan_purge(free="1 GB")
    assert as_json(PurgeReport.of([plan])) == json.loads(revoir("purge", "--free", "1GB", "--dry-run", "--json").stdout)
    record_page(user, "https://b.test/", "b", "2021")
    record_exchanges(user, exchange("https://loose.test/", "new", "2021"))
    assert (purged := library.purge(plan)).urls == 2 and purged.spared == 1
    left = {each.url: each.visits for each in library.plan_purge_ranking()[0].candidates}
    assert left == {"https://b.test/": 2, "https://loose.test/": 1}
    with pytest.raises(BadInputError, match="no quota"):
        library.plan_purge()


def test_thin_saves_its_policy_and_deletes_the_planned_visits(user, library):
    for hour in range(3):
        record_page(user, "https://a.test/", f"at {hour}", f"2020-06-03 1{hour}:00")
    plan = library.plan_thin("a.test", "weekly")
    assert plan.deletes.thinned == "2 visits" and library.thinning() == []
    assert library.thin(plan).visits == 2 and library.thinning() == ["a.test weekly"]
    library.thin(library.plan_thin("a.test", remove=True))
    assert library.thinning() == []


def test_redact_replaces_what_it_found(user, library, archive):
    secret, visit = "Zq8xV2mK9pL4wR7tY1nB6cD3", Visit("https://a.test/", at("2026"), Via.BROWSER)
    record_page(user, visit.url, uid=visit.uid)
    with archive.write() as writer:  # As an earlier Revoir stored it.
        body = json.dumps({"access_token": secret})
        writer.exchange(exchange("https://a.test/api", body, content_type="application/json"), visit.uid, Role.EXTRA)
    plan = library.plan_redact()
    assert [(page.url, page.secrets[0].name) for page in plan.pages] == [(visit.url, "access_token")]
    assert library.redact(plan).pages == plan.pages
    assert secret.lower().encode() not in all_bytes(user) and not library.plan_redact().pages


def test_verify_finds_what_repair_mends(user, library, archive):
    record_page(user, "https://a.test/", "<p>" + "hello " * 500)
    assert (done := library.compact()).is_released and done.after_bytes <= done.before_bytes
    archive.database.run("UPDATE pages SET visits = 7")
    assert [damage.pages for damage in library.verify().damage] == [["https://a.test/"]]
    assert library.repair() == [] and library.salvage() == []
    assert library.verify().damage == []


def test_a_locked_archive_has_a_status(user, library, revoir):
    record_page(user, "https://a.test/")
    with pytest.raises(BadInputError, match="empty"):
        library.encrypt("")
    assert not library.encrypt("correct horse").in_keyring
    assert library.verify().is_encrypted and library.status().state == "no-recorder"
    status = json.loads(revoir("status", "--json").stdout)
    assert status["state"] == "stopped" and "locked" in status["problem"] and status["disk_bytes"] > 0


def test_settings(user, library, archive):
    record_page(user, "https://a.test/")
    library.change_settings({"person": "Ann", "quota": "2 GB"})
    library.change_settings(library.config_changes("media_limits.Example.org", "5 MB"))
    assert (library.config("quota"), library.config("media_limits.example.org")) == ("2 GB", 5_000_000)
    assert archive.database.run("SELECT person FROM provenances") == [("Ann",)]
    assert not library.plan_settings({"purge": "automatic"}) and library.plan_settings({"thinning": "a.test weekly"})
    assert "Not recording" in library.exclude(["bank.test"])[0] and "bank.test" in library.exclusions()
    library.pause()
    assert library.status().state == "paused"
    library.resume()
    assert not library.config("paused")
    assert library.token() == library.token() != library.token(replace=True) != library.token(proxy=True)
    with pytest.raises(BadInputError, match="no setting"):
        library.config("quota.example.org")


def test_users_and_the_common_archive(user, library):
    assert library.add_user("ann").token == User(user.home, "ann").token()
    library.add_common_sites(["a.test", "b.test"])
    library.remove_common_sites(["b.test"])
    library.join_common()
    assert as_json(library.common()) == {"members": ["default"], "sites": ["a.test"]}
    assert [(each.name, each.common) for each in library.users()] == [("ann", False), ("default", True)]
    assert library.plan_leave_common() == 0
    library.leave_common()
    library.remove_user(library.plan_remove_user("ann"))
    assert [(each.name, each.common) for each in library.users()] == [("default", False)]
