import json

from revoir.home.proxy_password import proxy_password
from revoir.home.user import read_only_token
from revoir.home.users import add_user
from revoir.web.drafts import Draft
from revoir.web.reader import READERS
from tests.support.archives import record_page
from tests.support.servers.household import household
from tests.support.servers.manager import NAVIGATION, Client
from tests.support.servers.proxy import basic as proxy_login
from tests.support.servers.site import Site
from tests.web.guard.test_access import basic, every_route
from tests.web.guard.test_users import sign_in

URL = "https://a.test/"
REFUSED = {
    "/export/file",
    "/rules",
    "/rules/history",
    "/rules/marked",
    "/rules/same",
    "/rules/try",
    "/setup/revoir-ca.crt",
}


def test_it_opens_only_what_changes_nothing_and_shows_no_credential(user, manager, client, revoir):
    def state():
        files = [file for file in user.home.rglob("*") if file.is_file() and file.parent.name != "archive"]
        kept = {file: file.read_bytes() for file in files if file.suffix not in (".lock", ".log")}
        return kept, client.get(f"/api/v1/show?url={URL}").body

    record_page(user, URL, "<p>Private", rendering="<p>Private", title="Private", thumbnail=b"Private")
    token = revoir("token", "--read-only").stdout.decode().strip()
    reader, refused, before = Client(manager.port, token), set(), state()
    secrets = [user.token(), proxy_password(user.token()), "/sign-in?key="]
    for method, path in every_route(manager):
        for query in ("", f"?url={URL}", "?address=%23date%3D2001%23&moment=2001"):
            reply = reader.send(path + query, reader.bearer | NAVIGATION | {"Origin": reader.origin}, method)
            if method == "POST":
                assert reply.status == 403, path
            elif reply.status == 403:
                refused.add(path)
            assert "Set-Cookie" not in reply.headers
            assert [each for each in secrets if each.encode() in reply.body + bytes(reply.headers)] == [], path
    assert refused == REFUSED
    assert state() == before
    assert json.loads(reader.send("/api/v1/pages", basic("default", token)).body)["results"][0]["title"] == "Private"
    assert reader.send("/api/v1/pause", basic("default", token), "POST").status == 403
    assert reader.get("/%72ules").status == 403


def test_it_leaves_typed_text_for_its_author(user, manager, client):
    client.get("/")
    manager.app[READERS].held(user.name).drafts.hold(Draft("/", message="Kept for you"))
    assert "Kept for you" not in Client(manager.port, read_only_token(user.token())).navigate("/").text
    assert "Kept for you" in client.navigate("/").text


def test_it_is_no_sign_in_or_proxy_login_and_ends_with_the_token(user):
    bob = add_user(user.home, "bob")
    record_page(user, URL)
    token = read_only_token(bob.token())
    with Site() as site, household(user) as house:
        reader = Client(house.manager.port, token)
        assert json.loads(reader.get("/api/v1/pages").body) == {"results": [], "next": None}
        assert sign_in(reader, "bob", token).status == 401
        assert house.proxy.fetch(site.url(), proxy_login("bob", token)).status == 407
        bob.replace_token()
        assert reader.get("/api/v1/pages").status == 401
