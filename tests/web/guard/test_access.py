import re
from base64 import b64encode

import pytest

from revoir.home.user import User
from revoir.web.guard.sign_in import running_link
from revoir.web.server import Manager
from tests.support.archives import record_page
from tests.support.servers.manager import NAVIGATION, Client

EXAMPLES = {
    "scope": "1",
    "visit": "1",
    "page": "1",
    "kind": "image",
    "mark": "pin",
    "exchange": "1",
    "number": "1",
    "moment": "last",
    "url": "https://a.test/",
    "name": "viewer.js",
}


def every_route(manager):
    for route in manager.app.router.routes():
        template = route.resource.canonical
        yield route.method, template.format(**EXAMPLES, shown="1" if "renderings" in template else "source")


def basic(name, token):
    return {"Authorization": "Basic " + b64encode(f"{name}:{token}".encode()).decode()}


def test_every_route_checks_host_credential_and_site(user, manager, client):
    record_page(user, "https://a.test/", "<p>Private", rendering="<p>Private", title="Private", thumbnail=b"Private")
    cookie = client.cookie_from(manager.link())
    refused = [
        (401, {}),
        (401, {"Authorization": "Bearer wrong"}),
        (401, {"Authorization": "Bearer é"}),
        (401, {"Authorization": "Basic é"}),
        (401, basic("other", user.token())),
        (401, {"Cookie": f"revoir-{manager.port}={user.token()}"}),
        (403, client.bearer | {"Host": f"rebound.test:{manager.port}"}),
        (403, client.bearer | {"Host": "127.0.0.1:1"}),
        (403, cookie | {"Sec-Fetch-Site": "cross-site"}),
        (403, cookie | NAVIGATION | {"Sec-Fetch-Site": "same-site"}),
        (403, cookie | {"Origin": "http://127.0.0.1:1"}),
        (403, basic("default", user.token()) | {"Origin": "null"}),
        (403, cookie | {"Referer": f"{client.origin}1/"}),
    ]
    routes = list(every_route(manager))
    assert len(routes) > 20
    for method, path in routes:
        cookie |= client.cookie_from(manager.link())  # One of the routes signs out.
        for status, headers in refused:
            reply = client.send(path, headers, method)
            assert (reply.status, b"Private" in reply.body) == (status, False), (method, path, headers)
            assert reply.headers["X-Revoir"]
        if method == "POST":
            assert client.send(path, cookie, method).status == 403
        for credential in (cookie | {"Origin": client.origin}, client.bearer, basic("default", user.token())):
            reply = client.send(path, credential, method)
            assert reply.status in (200, 302, 303, 400, 404), (method, path)
            assert reply.headers["X-Revoir"]
            assert reply.headers["Cache-Control"] == "no-store"
            assert reply.headers["Cross-Origin-Resource-Policy"] == reply.headers["Referrer-Policy"] == "same-origin"
            assert "frame-ancestors 'self'" in reply.headers["Content-Security-Policy"]


def test_the_link_and_cookie_hold_no_token_and_end_with_the_run(user):
    with Manager(user, port=0) as manager:
        client, link = Client(manager.port, user.token()), manager.link("/visits/1")
        reply, cookie = client.send(link), client.cookie_from(link)
        assert (reply.status, reply.headers["Location"]) == (303, "/visits/1")
        assert re.search("HttpOnly.*SameSite=Strict", reply.headers["Set-Cookie"])
        assert user.token() not in link + str(cookie)
        assert client.send("/", cookie).status == 200
    with Manager(user, port=manager.port):
        assert client.send("/", cookie).status == client.send(link).status == 401


def test_signing_out_ends_the_cookie_and_the_links_also_after_a_restart(user):
    def by_token():
        reply = client.send("/sign-in", form, "POST", f"name=default&token={user.token()}")
        return {"Cookie": reply.headers["Set-Cookie"].partition(";")[0]}

    def statuses():
        return {client.send(*each).status for each in (("/", cookie), ("/", copied), (link,), (unused,))}

    with Manager(user, port=0) as manager:
        client, link, unused = Client(manager.port, user.token()), manager.link(), running_link(user)
        form = {"Origin": client.origin, "Content-Type": "application/x-www-form-urlencoded"}
        cookie, copied, phone = by_token(), client.cookie_from(link), by_token()
        assert client.send("/account/sign-out", cookie | form, "POST").status == 303
        for fresh in (phone, by_token(), client.cookie_from(running_link(user)), client.cookie_from(manager.link())):
            assert client.send("/", fresh).status == 200
        assert statuses() == {401}
    with Manager(user, port=manager.port):
        assert statuses() == {401}


@pytest.mark.parametrize("path", ["//b.test/", "/\\b.test", "https://b.test/", "/\t/b.test"])
def test_signing_in_never_leads_elsewhere(manager, client, path):
    assert client.send(manager.link(path)).headers["Location"] == "/"


def test_a_running_manager_gives_links_that_work_once(user):
    (user.folder / "manager-1.run").write_text("left by a crash")
    assert running_link(user) is None
    with Manager(user, port=0) as manager:
        client, link = Client(manager.port, user.token()), running_link(user)
        assert [client.send(link).status for _ in range(2)] == [303, 401]
        other = User(user.home, "other")
        assert running_link(other) is None
        assert Client(manager.port, other.token()).get("/").status == 401
    assert running_link(user) is None
