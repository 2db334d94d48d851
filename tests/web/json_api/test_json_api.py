import json
import random
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest

import revoir as package
from revoir.home.users import add_user
from revoir.home.watching import handover_for
from revoir.web.json_api.routes import ENDPOINTS
from revoir.web.server import Manager
from tests.support.archives import exchange, record_exchanges, record_page
from tests.support.command import Revoir, wait_for
from tests.support.servers.household import household
from tests.support.servers.manager import NAVIGATION, Client
from tests.support.servers.site import Site

URL = "https://a.test/tides"


def record_some(user):
    for day, word in enumerate(("neap", "spring", "king"), 1):
        page = f"<title>Tides</title><p>The {word} tide.<script>alert(1)</script>"
        record_page(user, URL, page, f"2026010{day}", title="Tides", components={"https://a.test/a.css": "p {}"})
    for number in range(3):
        record_page(user, f"https://b{number}.test/", f"<p>A tide in café {number}", f"2026020{number + 1}")


@pytest.fixture
def api(user, client):
    record_some(user)
    return Api(client)


class Api:
    def __init__(self, client):
        self.client = client

    def get(self, path, status=200, **query):
        return self.read(self.client.get(f"/api/v1/{path}?{urlencode(query)}"), status)

    def post(self, path, status=200, **fields):
        return self.read(self.client.post(f"/api/v1/{path}", json.dumps(fields)), status)

    def urls(self, **query):
        return {row["url"] for row in self.get("pages", **query)["results"]}

    @staticmethod
    def read(reply, status):
        assert (reply.status, reply.headers.get_content_type()) == (status, "application/json"), reply.text
        value = json.loads(reply.body)
        assert status == 200 or value["error"]
        return value


LISTS = {
    "pages": ({"where": "visits > 0", "sort": "url"}, ["list", "--where", "visits > 0", "--sort", "url"]),
    "sites": ({}, ["sites"]),
    "search": ({"q": "tide", "at": "2026-02-02"}, ["search", "tide", "--at", "2026-02-02"]),
    "timeline": ({"url": URL}, ["timeline", URL]),
    "rules": ({}, ["rules", "list"]),
    "users": ({}, ["users"]),
    "exclusions": ({}, ["exclude"]),
    "thinning": ({}, ["thin"]),
}


def test_every_list_gives_page_by_page_what_its_command_prints(api, revoir, user):
    assert set(LISTS) == {each.path for each in ENDPOINTS if each.is_paged} - {"wrap"}
    add_user(user.home, "ann")
    user.change_settings(thinning=["c.test", "d.test"])
    with package.open(user.home) as archive:
        for name in "ab":
            archive.add_rule((URL, "p"), ("https://b0.test/", "p"), name=name)
    for path, (query, words) in LISTS.items():
        pages = [api.get(path, limit=1, **query)]
        while pages[-1]["next"]:
            pages.append(api.read(api.client.get(pages[-1]["next"]), 200))
        rows = [row for page in pages for row in page["results"]]
        is_text = path in ("exclusions", "thinning")
        printed = (
            revoir(*words).stdout.decode().splitlines() if is_text else json.loads(revoir(*words, "--json").stdout)
        )
        if path == "users":  # The files' size moves as the service opens and closes the archive.
            rows, printed = ([row | {"disk_bytes": 0} for row in each] for each in (rows, printed))
        assert rows == printed, path
        assert len(pages) == len(rows) > 1, path


def test_single_results_are_those_of_the_commands(api, revoir):
    for path in ("show", "diff"):
        assert api.get(path, url=URL) == json.loads(revoir(path, URL, "--json").stdout)
    assert api.get("trail", visit=3) == api.get("trail", visit=URL) == json.loads(revoir("trail", URL, "--json").stdout)
    assert api.get("text", url=URL, at="2026-01-02").strip() == "The spring tide."
    assert api.get("status")["state"] == "no-recorder"


def test_a_body_is_a_download_that_cannot_run(api):
    reply = api.client.navigate(f"/api/v1/body?url={URL}&at=2026-01-01")
    assert reply.body == b"<title>Tides</title><p>The neap tide.<script>alert(1)</script>"
    assert (reply.headers["Content-Type"], reply.headers["Content-Disposition"]) == (
        "application/octet-stream",
        "attachment",
    )
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in reply.headers["Content-Security-Policy"]


def test_a_remark_comes_with_its_own_response_alone(api, user):
    record_page(user, "https://c.test/", exchange("https://c.test/", "Down", "202603", status=503), "202603")
    assert "503" in json.loads(api.client.get("/api/v1/body?url=https://c.test/").headers["X-Revoir-Remarks"])[0]
    assert "X-Revoir-Remarks" not in api.client.get("/api/v1/body?url=https://b0.test/").headers


def test_errors_are_json_also_for_a_browser(api, client):
    for status, method, address, body in [
        (400, "GET", "pages?wher=visits", None),
        (400, "GET", "pages?limit=1&limit=2", None),
        (400, "GET", "pages?limit=0", None),
        (400, "GET", "pages?limit=1001", None),
        (400, "GET", f"pages?offset={2**64}", None),
        (400, "GET", "pages?where=", None),
        (400, "GET", "pages?sort=colour", None),
        (400, "GET", "search", None),
        (400, "GET", "trails?limit=null", None),
        (400, "POST", "purge", '{"where": null}'),
        (400, "GET", f"trail?visit={'9' * 5000}", None),
        (400, "GET", "rules?file=rules.toml", None),
        (400, "POST", "pause?now=1", None),
        (400, "POST", "pin", '{"where": "pinned", "where": "visits > 0"}'),
        (400, "POST", "pin", "[" * 100_000),
        (400, "POST", "pin", b"\xff"),
        (400, "POST", "pin", '{"pages": "\\ud800"}'),
        (400, "POST", "config", '{"changes": {"person": null}}'),
        (400, "POST", "save", '{"urls": ["file:///nothing"]}'),
        (404, "GET", "show?url=c.test", None),
        (404, "GET", "body?url=c.test", None),
        (404, "GET", "token", None),
        (405, "GET", "pause", None),
        (405, "DELETE", "pages", None),
        (413, "POST", "pin", " " * 5_000_000),
    ]:
        api.read(client.send(f"/api/v1/{address}", client.bearer | NAVIGATION, method, body), status)
    api.read(client.send("/api/v1/pin", client.bearer | {"Content-Encoding": "gzip"}, "POST", "not gzip"), 400)
    api.read(client.send("/api/v1/pages", NAVIGATION), 401)
    api.read(client.get("/api/v1/pages", {"Host": "rebound.test"}), 403)
    api.read(client.get("/api/v1/pages", NAVIGATION | {"Sec-Fetch-Site": "cross-site"}), 403)
    assert client.get("/api/v1/pause").headers["Allow"] == "POST"


def test_marking_and_settings(api, user):
    assert api.post("pin", pages=[URL]) == api.post("tag", pages=URL, tags=["sea"]) == {"pages": 1}
    assert api.post("note", page=URL, text="High") == api.get("note", page=URL) == {"note": "High"}
    api.post("filters", name="kept", where="pinned")
    assert api.urls(where=api.get("filters")["kept"]) == {URL}
    assert api.get("tags") == {"sea": 1}
    api.post("pause")
    assert api.get("config", name="paused") is True
    api.post("exclude", sites=["bank.test"])
    assert api.post("config", changes={"paused": False})["done"]
    assert (user.settings().paused, user.settings().excluded) == (False, ("bank.test",))


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("forget", {"address": "a.test"}),
        ("purge", {"where": "site = a.test"}),
        ("thin", {"target": "a.test", "policy": "monthly"}),
        ("config", {"changes": {"thinning": ["a.test monthly"]}}),
    ],
)
def test_deleting_needs_the_code_of_a_current_preview(api, user, path, fields):
    stale, settings = api.post(path, **fields), user.settings()
    record_page(user, URL, "<p>The ebb tide.", "20260104")
    preview = api.post(path, **fields)
    assert (preview["urls"], preview["done"]) == ([URL], False)
    for wrong in (stale["confirm"], "", True):
        api.post(path, 400, **fields, confirm=wrong)
    assert (len(api.get("show", url=URL)["visits"]), user.settings()) == (4, settings)
    assert api.post(path, **fields, confirm=preview["confirm"])["done"]
    if path == "config":  # The service thins when it next gets to it.
        assert user.settings().thinning == ("a.test monthly",)
    else:
        assert api.urls(where="visits > 2") == set()
    assert len(api.urls(where="site != a.test")) == 3


def test_a_note_that_came_after_the_preview_is_not_forgotten_unseen(api):
    stale = api.post("forget", address="a.test")
    api.post("note", page=URL, text="High")
    api.post("forget", 400, address="a.test", confirm=stale["confirm"])
    assert api.get("note", page=URL) == {"note": "High"}


def test_redacting_needs_it_too(api):
    preview = api.post("redact")
    assert (preview["urls"], preview["done"]) == ([], False)
    assert api.post("redact", confirm=preview["confirm"])["done"]


def test_other_users_have_their_own_archive_and_not_the_machine(user):
    record_some(user)
    with Manager(user, port=0, everyone=True) as manager:
        ann = Api(Client(manager.port, add_user(user.home, "ann").token()))
        assert ann.urls() == set()
        ann.get("users", 403)
        ann.get("service", 403)
        ann.post("save", 403, urls=[])


def test_the_common_archive_is_for_members_to_read_and_a_locked_one_says_so(user):
    ann, bob = add_user(user.home, "ann"), add_user(user.home, "bob")
    Revoir(user.home, REVOIR_PASSPHRASE="a long passphrase")("--user", "bob", "encrypt")
    with package.open(user.home, "ann") as archive:
        archive.join_common()
    with household(user) as house:
        assert Api(house.common_client(ann)).urls() == set()
        Api(house.common_client(ann)).post("pause", 403)
        Api(house.common_client(user)).get("pages", 403)
        assert "passphrase" in Api.read(house.client(bob).navigate("/api/v1/pages"), 503)["error"]


def test_rules_are_added_settled_and_removed(api, user):
    record_page(user, "https://c.test/", "<li>Alpha one<li>Quite another<li>A third thing")
    record_page(user, "https://d.test/", "<li>Alpha one<li>Zulu")
    sides = {"dependent": ["https://c.test/", "li"], "referenced": ["https://d.test/", "li"], "archive_only": True}
    assert "broken" in api.post("rules/add", 400, **sides | {"referenced": ["https://d.test/", "h1"]})["error"]
    added = api.post("rules/add", **sides)
    assert (added["state"], added["missing"]) == ("violated", ["Quite another", "A third thing"])
    [name] = [each["name"] for each in api.get("rules")["results"]]
    assert api.post("rules/check", name=name) == added
    assert api.post("rules/accept", name=name, item="A third thing")["missing"] == ["Quite another"]
    assert api.post("rules/same", name=name, item="Quite another", other="Zulu")["state"] == "holds"
    with package.open(user.home) as archive:
        archive.add_rule(("a.html", "p"), ("b.html", "p"), name=name)
    assert added["key"] in api.post("rules/remove", 400, name=name)["error"]
    api.post("rules/remove", name=added["key"])
    assert [each["archive_only"] for each in api.get("rules")["results"]] == [False]
    api.post("rules/check", 404, name=added["key"])


def test_wrap_and_the_rules_of_other_users_read_no_file_and_fetch_nothing(user, tmp_path):
    (file := tmp_path / "a.html").write_text("<p>Private")
    with Manager(user, port=0, everyone=True) as manager, Site() as site:
        record_some(other := add_user(user.home, "ann"))
        owner, ann = (Api(Client(manager.port, each.token())) for each in (user, other))
        assert [each["text"] for each in ann.get("wrap", url=URL, wrapper="title")["results"]] == ["Tides"]
        for page, status in ((str(file), 400), (file.as_uri(), 400), (site.url(), 404)):
            owner.get("wrap", status, url=page, wrapper="p")
            ann.post("rules/add", 400, dependent=[page, "p"], referenced=[page, "p"])
        kept = ann.post("rules/add", dependent=[site.url(), "p"], referenced=[URL, "p"], anyway=True)
        assert (kept["state"], site.received) == ("broken", [])
        owner.post("rules/check", 404, name=kept["key"])
        assert owner.post("rules/add", dependent=[str(file), "p"], referenced=[str(file), "p"])["state"] == "holds"


def test_rules_are_discovered_fixed_and_watched_but_files_are_for_the_owner(user, tmp_path):
    (folder := tmp_path / "site").mkdir()
    items = [f"<li>A study of {plant} in the wild</li>\n" for plant in ("ferns", "mosses", "oaks", "reeds", "lilies")]
    (folder / "mine.html").write_text(f"<ul>\n{''.join(items)}</ul>")
    other = "<li>Tides and their causes</li>\n<li>Clouds at night</li>\n<li>On gravel</li>\n"
    (whole := folder / "all.html").write_text(before := f"<ul>\n{''.join(items[:4])}{other}</ul>")
    with Manager(user, port=0, everyone=True) as manager:
        owner, ann = (Api(Client(manager.port, each.token())) for each in (user, add_user(user.home, "ann")))
        ann.post("rules/discover", 400, site=str(folder))
        found = owner.post("rules/discover", site=str(folder))["rules"][0]
        assert found["missing"] == ["A study of lilies in the wild"]
        sides = {side: [found[side]["page"], found[side]["wrapper"]] for side in ("dependent", "referenced")}
        key = owner.post("rules/add", **sides)["key"]
        ann.post("rules/fix", 404, name=key, apply=True)
        assert f"+{items[4]}" in owner.post("rules/fix", name=key)["patches"][0]["text"]
        assert whole.read_text() == before
        assert owner.post("rules/fix", name=key, apply=True)["is_complete"] and items[4] in whole.read_text()
        ann.post("rules/watch", 400, stop=True)
        owner.post("rules/watch", stop=True)
        assert ann.post("rules/watch", every="3h")["every"] == "3h" and not handover_for(user)
        assert owner.post("rules/watch", every="2h")["every"] == "2h" and handover_for(user).owner == user.name


def test_a_device_enters_the_past_and_goes_live(api):
    assert list(api.post("past", moment="2026-01-02", address="10.0.0.7")["other_devices"]) == ["10.0.0.7"]
    assert api.get("status")["snapshots"]["10.0.0.7"].startswith("2026-01-0")
    api.post("past", 400, moment="no such time")
    assert api.post("past/live", address="10.0.0.7") == {"this_computer": "live", "other_devices": {}}


def test_an_export_is_a_download_that_an_import_takes_back(api, client, user):
    api.post("export", 400, format="/../a.zip")
    file = client.post("/api/v1/export", json.dumps({"format": ".zip", "where": "site = a.test"})).body
    wait_for(lambda: not list(user.folder.glob("save-*")))
    api.post("forget", address="a.test", confirm=api.post("forget", address="a.test")["confirm"])
    for query, body, status in (("", b"no format", 400), ("?restore=no", file, 400), ("?restore=false", file, 200)):
        api.read(client.post(f"/api/v1/import{query}", body), status)
    assert URL not in api.urls()
    assert api.read(client.post("/api/v1/import?restore=true", file), 200)["tally"]["new_visits"] == 3
    assert URL in api.urls()


def test_an_export_that_is_not_read_to_its_end_leaves_no_file(client, user):
    record_exchanges(user, exchange("https://a.test/a.png", random.Random(1).randbytes(20_000_000)))
    with closing(HTTPConnection(urlsplit(client.origin).netloc)) as connection:
        connection.request("POST", "/api/v1/export", '{"format": ".warc"}', client.bearer)
        with connection.getresponse() as response:
            assert response.read(5) == b"WARC/" and list(user.folder.glob("save-*")), response.read()
    wait_for(lambda: not list(user.folder.glob("save-*")))
