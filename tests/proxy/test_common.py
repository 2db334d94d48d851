import os
import subprocess

import pytest

from revoir.archive.archive import Archive
from revoir.archive.crypto.encryption import is_encrypted, unlock
from revoir.home.group import Group, change_group
from revoir.home.user import COMMON, User
from revoir.home.users import add_user
from revoir.model.addresses.urls import lookup_key
from revoir.model.moments import BEGINNING, END
from tests.support.command import Revoir, wait_for
from tests.support.servers.household import household
from tests.support.servers.service import pace_chores
from tests.support.servers.site import Answer, Site


@pytest.fixture
def people(user):
    change_group(user.home, lambda _: Group(frozenset({"ann", "bob"}), frozenset({"127.0.0.1"})))
    return [add_user(user.home, name) for name in ("ann", "bob", "eve")]


def common_visits(user):
    with Archive.open(User(user.home, COMMON).archive_path) as common:
        return [visit.url for visit in common.visits.in_order(BEGINNING, END, 100)]


def is_in_common_files(user, text):
    """In another process: closing a file here would drop SQLite's locks on it."""
    return subprocess.run(["grep", "-rq", text, User(user.home, COMMON).folder]).returncode == 0


def test_members_see_a_page_as_another_saw_it_and_others_do_not(people):
    ann, bob, eve = people
    large = os.urandom(9 << 20)
    with Site() as site, household(ann) as house:
        site["/"], site["/large.png"], site["/mine.png"] = "<title>Ferns</title>", large, b"mine"
        image = {"Sec-Fetch-Dest": "image", "Referer": site.url()}
        house.fetch(ann, site.url())
        house.fetch(ann, site.url("/large.png"), image)
        house.fetch(ann, site.url("/mine.png"), image | {"Cookie": "a=b"})
        house.flush("ann", COMMON)
        site["/"] = "changed"

        def read(user, path):
            return house.fetch(user, site.url(path), suffix="+common")

        assert (read(bob, "/").text, read(bob, "/large.png").body == large) == ("<title>Ferns</title>", True)
        assert (read(bob, "/mine.png").status, read(eve, "/").status, site.hits("/")) == (404, 403, 1)
        assert "Ferns" in house.common_client(bob).get("/").text
        assert "Ferns" not in house.client(bob).get("/").text
        assert house.common_client(eve).get("/").status == 403
        assert house.common_client(bob).post("/status/paused", "paused=true").status == 403
        assert house.fetch(User(ann.home, COMMON), site.url()).status == 407

        assert house.fetch(bob, "http://#date=2001#", suffix="+common").status == 200
        assert (read(bob, "/").status, read(ann, "/").status) == (404, 200)
        assert house.fetch(bob, site.url()).text == "changed"


def test_only_what_is_public_listed_and_recorded_goes_in(people):
    ann, bob, eve = people
    with Site() as site, Site("localhost") as unlisted, household(ann) as house:
        site["/"] = unlisted["/"] = "public"
        site["/sets"] = Answer("x", headers={"Set-Cookie": "a=b"})
        site["/private"] = Answer("x", headers={"Cache-Control": "private"})
        for url in (site.url("/sets"), site.url("/private"), site.url("/?token=x"), unlisted.url()):
            house.fetch(ann, url)
        house.fetch(ann, site.url("/?cookie"), {"Cookie": "a=b"})
        house.fetch(eve, site.url("/?outsider"))
        bob.change_settings(paused=True)
        house.fetch(bob, site.url("/?paused"))
        bob.change_settings(paused=False, excluded=["127.0.0.1"])
        house.fetch(bob, site.url("/?excluded"))
        house.fetch(ann, site.url())
    assert common_visits(ann) == [site.url()]


def test_a_page_in_the_members_cache_is_still_shared_whole(people):
    ann, bob, _ = people
    with Site() as site, household(ann) as house:
        site["/"] = Answer("ferns", headers={"ETag": '"1"'})
        house.fetch(ann, site.url(), {"Cookie": "a=b"})
        house.flush("ann")
        house.fetch(ann, site.url(), {"If-None-Match": '"1"'})
        house.flush("ann", COMMON)
        assert house.fetch(bob, site.url(), suffix="+common").text == "ferns"


def test_forgetting_a_purged_page_takes_back_its_copy(people, revoir, monkeypatch):
    pace_chores(monkeypatch, 3600)
    ann, bob, _ = people
    with Site() as site, household(ann) as house:
        site["/"], url = "ferns", site.url("/?purged-marker")
        house.fetch(ann, url)
        house.fetch(bob, site.url())
        house.flush("ann", "bob", COMMON)
        revoir("--user", "ann", "purge", "--free", "1GB", "--yes")
        assert "1 purged visit in the common archive" in house.client(ann).post("/forget", f"address={url}").text
        revoir("--user", "ann", "forget", site.url(), input=b"y\n", expect=1)
        assert is_in_common_files(ann, "purged-marker")
        revoir("--user", "ann", "forget", url, input=b"y\n")
        assert common_visits(ann) == [site.url()]
        assert not is_in_common_files(ann, "purged-marker")


def test_redacting_an_address_takes_back_its_copy(people, revoir):
    ann, token = people[0], "c4x9zq-0f3a9c1e7b5d42689a7c3e1f5b9d0a24"
    with Site() as site, household(ann) as house:
        site["/"] = site["/old"] = "ferns"
        house.fetch(ann, site.url())
        house.fetch(ann, site.url("/old"))
        house.flush("ann", COMMON)
    secret = site.url(f"/reset/MQ/{token}/")
    for user in (ann, User(ann.home, COMMON)):  # As a filter that did not know this form left it.
        with Archive.open(user.archive_path) as archive:
            for table in ("urls", "pages"):
                sql = f"UPDATE {table} SET url = ?, key = ? WHERE url = ?"
                archive.database.run(sql, (secret, lookup_key(secret), site.url("/old")))
    revoir("--user", "ann", "redact", "--yes")
    assert common_visits(ann) == [site.url()]
    assert not is_in_common_files(ann, token)


def test_a_members_copies_go_when_they_forget_leave_or_are_removed(people, revoir):
    ann, bob, _ = people
    with Site() as site, household(ann) as house:
        site["/"] = "ferns"
        for user, query in ((ann, "forgotten-marker"), (ann, "kept"), (bob, "bobs")):
            house.fetch(user, site.url(f"/?{query}"))
        house.flush("ann", "bob", COMMON)
        assert is_in_common_files(ann, "forgotten-marker")
        revoir("--user", "ann", "forget", site.url("/?forgotten-marker"), "--yes")
        assert common_visits(ann) == [site.url("/?kept"), site.url("/?bobs")]
        assert not is_in_common_files(ann, "forgotten-marker")
        assert house.client(ann).post("/account/common", "choice=leave").status == 303
        assert (common_visits(ann), house.common_client(ann).get("/").status) == ([site.url("/?bobs")], 403)
        revoir("users", "remove", "bob", "--yes")
    assert (common_visits(ann), revoir.json("common")["members"]) == ([], [])


def test_purged_and_thinned_visits_leave_the_common_archive_by_the_next_upkeep(people, revoir, monkeypatch):
    ann, bob, _ = people
    with Site() as site:
        site["/"] = "ferns"
        with household(ann) as house:
            for user, query in ((ann, "purged-marker"), (ann, "often"), (ann, "often"), (bob, "bobs")):
                house.fetch(user, site.url(f"/?{query}"))
        revoir("--user", "ann", "purge", "--where", "url contains purged", "--yes")
        revoir("--user", "ann", "compact")
        assert common_visits(ann) == [site.url("/?often")] * 2 + [site.url("/?bobs")]
        assert not is_in_common_files(ann, "purged-marker")
        revoir("--user", "ann", "thin", "127.0.0.1", "weekly", "--yes")
        pace_chores(monkeypatch, 0)
        with household(ann):
            wait_for(lambda: len(common_visits(ann)) == 2)


def test_an_encrypted_archive_is_shared_only_with_consent(people, monkeypatch):
    ann, _, eve = people
    monkeypatch.setenv("REVOIR_PASSPHRASE", "a long passphrase")
    revoir = Revoir(ann.home)
    assert b"plain text" in revoir("--user", "ann", "encrypt", expect=2).stderr
    assert not is_encrypted(ann.archive_path)
    revoir("--user", "eve", "encrypt")
    assert b"plain text" in revoir("--user", "eve", "common", "join", expect=2).stderr
    assert "eve" not in revoir.json("common")["members"]

    unlock(eve.archive_path)
    change_group(eve.home, lambda group: Group(frozenset({"eve"}), group.sites))  # As an earlier release allowed.
    with Site() as site, household(eve) as house:
        site["/"] = "ferns"
        house.fetch(eve, site.url("/?unasked"))
        house.flush("eve")
        revoir("--user", "eve", "common", "join", "--in-plain-text")
        house.fetch(eve, site.url("/?agreed"))
    assert common_visits(eve) == [site.url("/?agreed")]


def test_a_listed_path_does_not_share_the_rest_of_its_site(people, revoir):
    ann, *_ = people
    with Site() as site, household(ann) as house:
        site["/docs/a"] = site["/mine"] = "ferns"
        revoir("common", "remove", "127.0.0.1")
        revoir("common", "add", site.url("/docs"))
        for path in ("/mine", "/docs/a"):
            house.fetch(ann, site.url(path))
    assert common_visits(ann) == [site.url("/docs/a")]
