import os
import subprocess

import pytest

from revoir.home.error_log import ErrorLog
from revoir.home.users import add_user
from tests.support.command import Revoir
from tests.support.servers.household import household
from tests.support.servers.manager import NAVIGATION
from tests.support.servers.raw_origin import read_all
from tests.support.servers.site import Site


@pytest.fixture
def house(user):
    with household(user) as running:
        yield running


@pytest.fixture
def bob(house, user):
    """Added while the server runs."""
    return add_user(user.home, "bob")


def sign_in(client, name, token):
    headers = {"Origin": client.origin, "Content-Type": "application/x-www-form-urlencoded"}
    return client.send("/sign-in", headers, "POST", f"name={name}&token={token}&next=/sites")


def test_pages_errors_and_modes_are_each_users_own(house, user, bob):
    with Site() as site:
        site["/"] = "<title>Ferns</title>"
        house.fetch(bob, site.url())
        ErrorLog(bob).add(["Mishap"])
        for path, secret in (("/", "Ferns"), ("/status", "Mishap")):
            assert [secret in house.client(each).get(path).text for each in (bob, user)] == [True, False]
        assert house.fetch(user, site.url(), suffix="+past").status == 404
        assert house.client(bob).post("/past", "moment=2001").status == 303
        assert [house.fetch(each, site.url()).status for each in (bob, user)] == [404, 200]


def test_only_the_owner_starts_browsers_on_the_server(house, user, bob):
    for path in ("/window", "/sequence", "/record"):
        assert [house.client(each).post(path, "").status for each in (bob, user)] == [403, 400]


def test_a_damaged_archive_or_token_troubles_only_its_owner(user):
    ann, bob = add_user(user.home, "ann"), add_user(user.home, "bob")
    (ann.folder / "token").write_bytes(b"\xff")
    user.archive_path.write_bytes(b"not a database" * 100)
    with Site() as site, household(user) as house:
        assert [house.client(each).get("/").status for each in (user, bob)] == [503, 200]
        assert [house.fetch(each, site.url()).status for each in (user, bob)] == [503, 404]


def test_a_locked_archive_troubles_only_its_owner(user):
    bob = add_user(user.home, "bob")
    Revoir(user.home, REVOIR_PASSPHRASE="a long passphrase")("--user", "bob", "encrypt")
    with household(user) as house:
        refusal = house.client(bob).get("/")
        assert (refusal.status, "passphrase" in refusal.text, house.client(user).get("/").status) == (503, True, 200)


def test_a_browser_signs_in_with_name_and_token_until_that_is_replaced(house, user, bob):
    client = house.client(bob)
    assert 'name="token"' in client.send("/sites", NAVIGATION).text
    assert sign_in(client, "bob", user.token()).status == sign_in(client, "nobody", bob.token()).status == 401
    reply = sign_in(client, "Bob", bob.token())
    cookie = reply.headers["Set-Cookie"].partition(";")[0]
    assert reply.headers["Location"] == "/sites"
    assert "<strong>bob</strong>" in client.send("/account", {"Cookie": cookie}).text
    assert client.send("/", {"Cookie": cookie.replace("=bob.", "=default.")}).status == 401
    bob.replace_token()
    assert client.send("/", {"Cookie": cookie}).status == client.get("/").status == 401
    assert house.client(bob).get("/").status == 200


@pytest.mark.skipif(os.geteuid() != 0, reason="acting as another account takes root")
def test_a_cookie_is_for_the_account_that_signed_in(house, bob):
    origin = house.client(bob).origin

    def curl(uid, *arguments):
        return subprocess.check_output(["curl", "-qsi", "--noproxy", "*", *arguments], user=uid, cwd="/", text=True)

    head = curl(65534, "-H", f"Origin: {origin}", "-d", f"name=bob&token={bob.token()}", f"{origin}/sign-in")
    cookie = head.partition("Set-Cookie: ")[2].partition(";")[0]
    assert [curl(uid, "-b", cookie, origin).split()[1] for uid in (65534, 65533)] == ["200", "401"]


def test_a_new_token_cuts_a_tunnel_that_is_not_decrypted(house, user):
    user.change_settings(excluded=["127.0.0.1"])
    with Site() as site, house.proxy.tunnel(f"127.0.0.1:{site.port}") as tunnel:
        user.replace_token()
        assert read_all(tunnel) == b""


def test_a_user_is_removed_and_added_anew_while_served(house, user, bob, revoir):
    with Site() as site:
        site["/"] = "<title>Ferns</title>"
        house.fetch(bob, site.url())
        client = house.client(bob)
        assert "Ferns" in client.get("/").text
        revoir("users", "remove", "bob", "--yes")
        assert client.get("/").status == 401
        assert [folder.name for folder in user.home.glob("users/*")] == ["default"]
        reply = house.client(add_user(user.home, "bob")).get("/")
        assert (reply.status, "Ferns" in reply.text) == (200, False)
