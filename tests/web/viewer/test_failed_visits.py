"""A failure, an empty answer or a wall is an event on the time line, and a good copy opens in its place everywhere."""

import pytest

from revoir.archive.archive import Archive
from revoir.archive.check.verify import verify
from revoir.archive.removal.delete import delete_visits
from revoir.archive.removal.thinning import surpluses
from revoir.consistency.pages.stored_pages import read_stored
from revoir.model.addresses.commands import Snapshot
from revoir.model.gaps import Cause, Gap
from revoir.model.moments import LATEST, now
from revoir.model.query.search_query import parse_query
from revoir.model.retention.thinning import parse_thinning
from revoir.model.values import Kind, Rendering, Request, Via
from revoir.record.recorder import Recorder
from revoir.replay.resolver import Resolver
from revoir.replay.snapshots import resolve_in
from revoir.search.results import search
from tests.support.archives import at, exchange, record_exchanges, record_page

URL, LOGIN = "https://a.test/account", "https://a.test/login?next=/account"
GOOD = "<title>Account</title><p>Your balance is one thousand, and all is approved."
FORM = "<title>Log in</title><form><input name=user><input type=password><button>Go</button></form>"
FIRST, LATER = "20200101100000", "20200101110000"


def answer(body, **fields):
    return exchange(URL, body, LATER, content_type="text/html", kind=Kind.DOCUMENT, **fields)


def redirect_to(target):
    return answer("", status=302, headers={"Location": target})


def fail(source, rendering=None):
    return lambda user: record_page(user, URL, source, LATER, title="Other", rendering=rendering, thumbnail=b"other")


def redirect_to_login(user):
    visit = record_page(user, LOGIN, FORM, at(LATER) + 1, title="Log in")
    record_exchanges(user, redirect_to(LOGIN), visit=visit)


FAILURES = {
    "net::ERR_FAILED": fail(answer(None, status=None, error=Gap(Cause.NETWORK, "net::ERR_FAILED"))),
    "HTTP 503": fail(answer("<p>Down", status=503), "<p>Down"),
    "HTTP 401": fail(answer("<p>Who?", status=401)),
    "an empty answer": fail(answer("")),
    "a blank page": fail("<div id=app></div><script></script>", "<div id=app>Loading…</div>"),
    "a sign-in form": fail(GOOD, FORM),
    "a check for robots": fail("<title>Just a moment...</title><p>Enable JavaScript and cookies to continue"),
    "possibly cut short": fail(answer("<p>Your bal", error=Gap(Cause.POSSIBLY_CUT))),
    "redirected to a sign-in form": redirect_to_login,
    "redirected to a sign-in": lambda user: record_exchanges(user, redirect_to("https://sso.test/signin")),
}


BULKS = ["<script>" + "x" * 3_000_000 + "</script>", "<nav>" + "<a href=/>Menu</a>" * 5000 + "</nav>"]


@pytest.mark.parametrize("bulk", BULKS, ids=["bytes", "tags"])
@pytest.mark.parametrize("is_drawn", [False, True])
def test_a_large_login_form_is_no_version_and_a_large_page_is(user, archive, bulk, is_drawn):
    record_page(user, URL, GOOD + bulk, FIRST, rendering=GOOD + bulk if is_drawn else None)
    record_page(user, URL, FORM + bulk, LATER, rendering=FORM + bulk if is_drawn else None)
    visits = archive.database.run("SELECT outcome, version_id NOT NULL FROM visits ORDER BY started")
    assert visits == [("good", 1), ("sign-in", 0)]


def record_good(user, seen=FIRST):
    return record_page(user, URL, GOOD, seen, title="Account", rendering=GOOD, thumbnail=b"good")


@pytest.mark.parametrize("cause", FAILURES)
def test_the_good_copy_opens_everywhere(user, archive, client, cause):
    record_good(user)
    FAILURES[cause](user)
    record_page(user, "https://b.test/", f"<a href={URL}>Link</a>", "2021")
    linking = Resolver(archive).page("https://b.test/", LATEST)
    archive.annotations.write_note(1, "remember")

    page = archive.pages.get(1)
    assert (page.title, page.versions, archive.bodies.read(page.thumbnail_id)) == ("Account", 1, b"good")
    for address in (f"/web/last/{URL}", f"/web/{LATER}/{URL}", f"/web/lastid_/{URL}"):
        assert "balance" in client.get(address).text, address
    assert client.get(f"/web/{URL}").headers["Location"].endswith(f"/{FIRST}/{URL}")
    assert client.get(f"/replay/{linking.id}/link?url={URL}").headers["Location"] == "/visits/1"
    assert [result.hit.visit_id for result in search(archive, parse_query("remember")).listed] == [1]
    assert b"balance" in read_stored(archive, URL, LATEST).data
    assert not [one for one in surpluses(archive, [parse_thinning("a.test daily")], now()) if 1 in one.visit_ids]
    assert f"A later visit failed: {cause}" in client.navigate(f"/web/last/{URL}").text
    bar = client.navigate("/visits/2").text
    assert ('id="failure"' in bar) != ("No gaps" in bar)
    about = client.get("/pages/1").text
    assert f"failed: {cause}" in about
    assert 'href="/visits/1">Open the latest' in about
    assert list(verify(archive)) == []


def test_commands_give_the_good_copy_and_tell_of_the_failure(user, revoir, tmp_path):
    record_good(user)
    FAILURES["HTTP 503"](user)
    for options in ((), ("--rendered",)):
        shown = revoir("cat", URL, *options)
        assert (shown.stdout.decode(), b"failed: HTTP 503" in shown.stderr) == (GOOD, True)
    shown = revoir.json("show", URL)
    assert (shown["shown_visit"], shown["later_failure"]["problem"]) == (1, "HTTP 503")
    assert b"1 failed visit: HTTP 503" in revoir("timeline", URL).stdout
    assert b"only one version" in revoir("diff", URL, expect=1).stderr
    revoir("export", tmp_path / "page.html", URL)
    assert "balance" in (tmp_path / "page.html").read_text()


def test_a_version_that_may_be_cut_says_so_on_the_time_line(user, revoir, client):
    FAILURES["possibly cut short"](user)
    [row] = revoir.json("timeline", URL)
    problem = row["versions"][0]["problem"]
    assert problem.startswith("possibly cut short")
    assert problem in revoir("timeline", URL).stdout.decode()
    assert problem in client.get("/pages/1").text.partition('<ol class="timeline">')[2].partition("</ol>")[0]


def test_an_imported_empty_answer_hides_nothing(revoir, client, tmp_path):
    def record(second, body):
        block = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {len(GOOD)}\r\n\r\n{body}"
        return (
            f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Record-ID: <urn:x:{second}>\r\nWARC-Target-URI: {URL}\r\n"
            f"WARC-Date: 2020-01-01T00:00:0{second}Z\r\nContent-Length: {len(block)}\r\n\r\n{block}\r\n\r\n"
        )

    (tmp_path / "crawl.warc").write_bytes((record(0, GOOD) + record(3, "")).encode())
    revoir("import", tmp_path / "crawl.warc")
    assert "balance" in client.get(f"/web/last/{URL}").text


def test_a_link_that_failed_offers_to_try_again_until_there_is_a_copy(user, client):
    leader = record_page(user, "https://b.test/", f"<a href={URL}>Link</a>", "2019")
    record_page(user, URL, answer("Down", status=503), LATER, led_by=leader.uid)

    def followed():
        return client.navigate(client.get(f"/replay/1/link?url={URL}").headers["Location"]).text

    assert "Try again" in followed()
    record_good(user, "2021")
    assert "/replay/3/" in followed()
    assert 'id="good-copy" href="/visits/3"' in client.navigate("/visits/2").text


def test_a_login_form_is_the_page_only_while_the_page_has_shown_nothing_else(user, archive):
    def versions():
        assert list(verify(archive)) == []
        return [visit.is_copy for visit in archive.visits.of_page(1)]

    record_page(user, URL, FORM, "2018")
    record_page(user, URL, f"{FORM}<p>Now with passkeys", "2019")
    assert versions() == [True, True]
    record_good(user)
    assert versions() == [False, False, True]
    delete_visits(archive, [3])
    assert versions() == [True, True]


def test_a_visit_that_showed_the_page_stays_good_when_its_session_ends(user, archive):
    record_good(user, "2019")
    visit = record_page(user, URL, "<script></script>", FIRST, rendering="<p>Checking your session")
    with Recorder(user) as recorder:
        for second, (html, is_copy) in enumerate([(FORM, False), (GOOD, True), (FORM, True)], 1):
            recorder.rendering(Rendering(html, visit.started + second * 10**6), visit)
            recorder.flush()
            assert archive.visits.get(2).is_copy == is_copy


def test_a_possibly_cut_answer_opens_only_if_there_is_no_whole_one(user, archive):
    script = "https://a.test/a.js"

    def resolved():
        return archive.bodies.read(Resolver(archive).resolve(Request(script), LATEST).exchange.body.id)

    record_exchanges(user, exchange(script, "cut", "2021", error=Gap(Cause.POSSIBLY_CUT)))
    record_exchanges(user, exchange(script, "down", "2022", status=503))
    assert resolved() == b"cut"
    record_exchanges(user, exchange(script, "whole", "2020"))
    assert resolved() == b"whole"


def test_a_long_outage_hides_nothing(user, archive):
    record_page(user, URL, GOOD, FIRST, via=Via.PROXY)
    record_exchanges(user, *(exchange(URL, "Down", at(LATER) + n, status=503) for n in range(600)))
    assert Resolver(archive).resolve(Request(URL), LATEST).exchange.status == 200


def test_failures_that_an_older_archive_holds_as_versions_are_judged_on_opening(user):
    record_good(user)
    FAILURES["a sign-in form"](user)
    with Archive.open(user.archive_path) as archive:  # As the migration leaves format 2.
        archive.database.run("""INSERT INTO versions VALUES (9, 1, x'09');
            DELETE FROM heuristics WHERE name = 'outcomes';
            UPDATE visits SET outcome = NULL, version_id = coalesce(version_id, 9);
            UPDATE pages SET versions = 2, title = 'Other'""")
    with Archive.open(user.archive_path) as archive:
        assert (archive.pages.get(1).title, archive.pages.get(1).versions) == ("Account", 1)
        assert list(verify(archive)) == []


def test_the_exact_time_of_an_error_still_gives_its_bytes(user, client):
    record_good(user)
    FAILURES["HTTP 503"](user)
    assert client.get(f"/web/{LATER}000000id_/{URL}").text == "<p>Down"


def test_the_past_of_the_proxy_has_the_good_page_and_lacks_what_that_page_lacked(user, archive):
    picture, snapshot = "https://a.test/a.png", Snapshot(LATEST)
    record_page(user, URL, GOOD, "2019", components={picture: "old"})
    record_page(user, URL, GOOD, FIRST, components={picture: exchange(picture, "Gone", FIRST, status=404)})
    FAILURES["HTTP 503"](user)
    opened = Resolver(archive).page(URL, LATEST)
    statuses = [resolve_in(archive, snapshot, Request(url), opened, 0).exchange.status for url in (URL, picture)]
    assert statuses == [200, 404]


@pytest.mark.parametrize("query", ["", "?access_token=q7Zt4Lw9Xc2Vb8Nm5Kd3Hs6Rf1Gy0PaE"])
def test_only_an_address_that_can_be_sent_is_offered_again(user, client, query):
    failure = exchange(URL + query, "<p>Down", LATER, content_type="text/html", kind=Kind.DOCUMENT, status=503)
    record_page(user, URL + query, failure, LATER)
    for path in ("/pages/1", "/visits/1"):
        text = client.navigate(path).text
        assert "failed: HTTP 503" in text and ("Try again" in text) == (not query)
