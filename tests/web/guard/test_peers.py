"""The cookie counts only on connections of the account that signed in, by Linux's way of telling and by the others'."""

import os
import socket
import subprocess

import pytest

from revoir.system import peers

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="acting as another account takes root")


@pytest.fixture(params=[True, False], ids=["by owner", "by process"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(peers, "_LISTS_OWNERS", request.param)


def curl(*arguments, uid=None):
    return subprocess.check_output(["curl", "-qsi", "--noproxy", "*", *arguments], user=uid, cwd="/", text=True)


def status(client, cookie, uid=None):
    return int(curl("-b", cookie, client.origin, uid=uid).split()[1])


@as_root
def test_the_cookie_is_no_use_to_another_account(either_way, manager, client):
    cookie = client.cookie_from(manager.link())["Cookie"]
    assert [status(client, cookie, uid) for uid in (0, NOBODY, 0)] == [200, 401, 200]


@as_root
def test_a_browser_that_is_not_known_as_ours_can_sign_in_with_the_token(either_way, user, client):
    form = f"name={user.name}&token={user.token()}"
    head = curl("-H", f"Origin: {client.origin}", "-d", form, f"{client.origin}/sign-in", uid=NOBODY)
    assert status(client, head.partition("Set-Cookie: ")[2].partition(";")[0], NOBODY) == 200


def test_a_connection_is_looked_up_once(manager, client, monkeypatch):
    cookie, asked = client.cookie_from(manager.link())["Cookie"], []
    by_process = peers._by_process
    monkeypatch.setattr(peers, "_LISTS_OWNERS", False)
    monkeypatch.setattr(peers, "_by_process", lambda *ends: asked.append(ends) or by_process(*ends))
    answers = curl("-b", cookie, client.origin, client.origin)
    assert (answers.count("HTTP/1.1 200"), len(asked)) == (2, 1)


@pytest.mark.parametrize(("family", "host"), [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::ffff:127.0.0.1")])
def test_holding_the_accepted_end_is_not_making_the_connection(family, host):
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(family) as caller:
        caller.connect((host, listener.getsockname()[1]))
        accepted, theirs = listener.accept()
        with accepted:
            assert peers._by_process(listener.getsockname(), theirs) == ""
            caller.close()
            assert peers._by_process(listener.getsockname(), theirs) == "other"
