"""A stranger's files claim the origin of the user's bank, and their pages try every way to the user's own data."""

import json
from dataclasses import replace

import pytest

from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.model.moments import LATEST
from revoir.model.values import Kind, Request, Role
from revoir.replay.resolver import Resolver
from revoir.replay.window.place import ArchivePlace
from tests.support import warcs
from tests.support.archives import exchange, record_exchanges, record_page
from tests.support.browsers.replayed import ReplayWindow
from tests.support.merging import export_to, merge

BANK, SHARED, HIJACKED = "https://bank.test/", "https://bank.test/shared", "https://bank.test/hijacked"
COPY, WARC = BANK + "copy", BANK + "warc"
ANONYMOUS = (("Accept-Encoding", "gzip"),)
SIGNED_IN = (*ANONYMOUS, ("Cookie", "session=abcdefghijklmnop"))
OWN_PAGE = """<p>PRIVATE</p><script src=/lacking.js></script><script>
    localStorage.balance = sessionStorage.balance = name = document.cookie = "PRIVATE";
    caches.open("c").then((cache) => cache.put("/kept", new Response("PRIVATE"))).then(() => window.stored = true)
</script>"""
FETCH = "fetch('{}').then((answer) => answer.text(), () => 'failed')"


def own(path, body="PRIVATE", seen="2001", headers=SIGNED_IN, **fields):
    return exchange(BANK + path, body, seen, request=Request(BANK + path, headers=headers), **fields)


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    folder = tmp_path_factory.mktemp("homes")
    user, stranger = User(folder / "own"), User(folder / "stranger")
    parts = [own("data.json"), own("private.js"), own("frame.html"), own("intranet.json", headers=ANONYMOUS)]
    parts += [own("library.js", "public", headers=ANONYMOUS), replace(own("tagged.json"), headers=(("ETag", '"1"'),))]
    source = own("", OWN_PAGE, kind=Kind.DOCUMENT)
    home = record_page(user, BANK, source, "2001", components={one.request.url: one for one in parts})
    known = [
        record_page(user, url, "<p>Known", "2002", components={"": own("data.json")}) for url in (SHARED, HIJACKED)
    ]

    # The stranger was once sent those two visits, and so knows their uids. Their file has the user's own names.
    merge(stranger, export_to(folder / "sent.zip", user, 'url contains "shared" or url contains "hijacked"'))
    record_exchanges(stranger, own("lacking.js", "planted = true", "2000", ANONYMOUS), visit=known[0])
    record_exchanges(
        stranger, own("hijacked", "<p>Theirs", "2003", kind=Kind.DOCUMENT), visit=known[1], role=Role.SOURCE
    )
    record_page(stranger, COPY, "<p>Theirs", "2004", led_by=home.uid, components={BANK + "own.js": "theirs"})
    with Archive.open(stranger.archive_path) as archive:
        archive.database.run("DELETE FROM components WHERE url_id IN (SELECT id FROM urls WHERE url LIKE '%.json')")
        archive.database.run("DELETE FROM exchanges WHERE url_id IN (SELECT id FROM urls WHERE url LIKE '%.json')")
    merge(user, export_to(folder / "crafted.zip", stranger))

    page = warcs.response(WARC, b"<title>Theirs</title><script src=/tagged.json></script>")
    (folder / "crafted.warc").write_bytes(page + warcs.response(BANK + "tagged.json", b"", 'ETag: "1"', status=304))
    merge(user, folder / "crafted.warc")
    return user


@pytest.fixture(scope="module")
def window(user):
    with ReplayWindow(user, BANK, COPY, BANK) as window:
        yield window


def step(window, position, url):
    window.run(window.window.show(position))
    window.loaded(url)


def answer(archive, url, path):
    place = ArchivePlace(archive, Resolver(archive).page(url, LATEST))
    found = place.resolve(Request(BANK + path), 0)
    return found and place.resolver.content(found).read().decode()


@pytest.mark.parametrize("url", [COPY, HIJACKED, WARC])
def test_an_imported_place_gets_only_public_libraries_of_what_the_user_recorded(user, url):
    with Archive.open(user.archive_path) as archive:
        paths = ("", "data.json", "private.js", "frame.html", "intranet.json", "tagged.json", "library.js")
        assert [answer(archive, url, path) for path in paths] == [None] * 6 + ["public"]
        assert ArchivePlace(archive, Resolver(archive).page(url, LATEST)).link(BANK) is None


def test_a_file_plants_no_script_in_the_users_own_visit(user):
    with Archive.open(user.archive_path) as archive:
        assert [answer(archive, SHARED, path) for path in ("lacking.js", "data.json")] == [None, "PRIVATE"]
        assert ArchivePlace(archive, Resolver(archive).page(BANK, LATEST)).link(COPY) is None


def test_one_import_is_kept_from_another(user):
    with Archive.open(user.archive_path) as archive:
        assert [answer(archive, url, "own.js") for url in (COPY, WARC)] == ["theirs", None]


def test_no_way_leads_from_an_imported_page_to_the_users_own(window):
    window.until("window.stored")
    assert window.ask(FETCH.format("/data.json")) == "PRIVATE"
    assert window.ask("typeof planted") == "undefined"
    step(window, 1, COPY)
    left = "caches.keys().then((keys) => [localStorage.length, sessionStorage.length, name, document.cookie, keys])"
    assert window.ask(left) == [0, 0, "", "", []]
    assert [window.ask(FETCH.format(path)) for path in ("/data.json", "/own.js")] == ["failed", "theirs"]
    worker = json.dumps(f"{FETCH.format(BANK + 'data.json')}.then(postMessage)")
    in_worker = (
        f"new Promise((ok) => new Worker(URL.createObjectURL(new Blob([{worker}]))).onmessage = (e) => ok(e.data))"
    )
    assert window.ask(in_worker) == "failed"
    window.ask("document.body.innerHTML = '<iframe src=/frame.html></iframe>'")
    session = window.window.tabs.front.session
    window.call("Runtime.evaluate", session, expression="popup = open('/'), 0", userGesture=True)
    assert "PRIVATE" not in window.until("document.body.innerText.includes('imported') && document.body.innerText")
    assert {("missing", BANK), ("missing", BANK + "frame.html")} <= window.gaps
    window.call("Runtime.evaluate", session, expression="localStorage.planted = 1")
    step(window, 2, BANK)
    assert window.ask("localStorage.planted ?? 'none'") == "none"
    assert window.ask(FETCH.format("/data.json")) == "PRIVATE"
