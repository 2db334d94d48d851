import pytest

from revoir.model.errors import NotStoredError
from revoir.model.moments import LATEST, Clock
from revoir.model.moments.parsing import parse_moment
from revoir.model.values import Kind, Request
from revoir.replay.resolver import Match, Resolver
from tests.support.archives import at, exchange, record_exchanges, record_page

URL = "https://a.test/"


@pytest.fixture
def resolver(archive):
    return Resolver(archive)


@pytest.fixture
def answer(resolver):
    def body_and_match(request, moment=LATEST, visit=None, nth=None):
        found = resolver.resolve(Request(request) if isinstance(request, str) else request, moment, visit, nth)
        return found and (resolver.content(found).read().decode(), found.match)

    return body_and_match


def redirect(url, target, seen="2026"):
    return exchange(url, None, seen, status=301, headers={"Location": target}, kind=Kind.DOCUMENT)


def test_each_moment_gives_what_was_seen_then(user, answer):
    for seen, text in (("2022", "A"), ("2024", "B"), ("2026", "A")):
        record_page(user, URL, text, seen)
    found = [answer(URL, parse_moment(moment)) for moment in ("2021", "2023", "2025", "2027", "2025-2025", "2023-2025")]
    assert [one and one[0] for one in found] == [None, "A", "B", "A", None, "B"]


def test_the_published_clock(user, answer, resolver):
    record_page(user, URL, exchange(URL, "old", "2026", headers={"Last-Modified": "Sat, 01 Jan 2000 00:00:00 GMT"}))
    assert answer(URL, parse_moment("2001")) is None
    assert answer(URL, parse_moment("2001", Clock.PUBLISHED)) == ("old", Match.EXACT)
    assert resolver.page(URL, parse_moment("2001", Clock.PUBLISHED)).url == URL


def test_a_visits_own_components_win_and_others_are_marked_borrowed(user, resolver):
    record_exchanges(user, exchange(URL + "a.png", "old", "2020"), exchange(URL + "b.png", "old", "2020"))
    record_page(user, URL, components={URL + "a.png": "own"})
    record_exchanges(user, exchange(URL + "a.png", "new", "2030"), exchange(URL + "b.png", "new", "2030"))
    visit = resolver.page(URL, LATEST)
    found = [resolver.resolve(Request(URL + name), LATEST, visit) for name in ("a.png", "b.png")]
    assert [(resolver.content(one).read(), one.borrowed) for one in found] == [(b"own", False), (b"old", True)]


def test_a_failed_attempt_never_hides_an_answer(user, resolver, answer):
    record_page(user, URL, "up", "2025")
    record_page(user, URL, exchange(URL, None, status=None, error="net::ERR_NAME_NOT_RESOLVED"))
    assert answer(URL) == ("up", Match.EXACT)
    assert resolver.page(URL, LATEST).started == at("2025")


@pytest.mark.parametrize(
    ("stored", "asked", "is_found"),
    [
        ("app.js?_=1700000000", "app.js?_=1700000999", True),
        ("app.js?x=k3j2h4g5f6", "app.js?x=9z8y7x6w5v", True),
        ("data.json?id=1&t=1700000000123", "data.json?id=1&t=1800000000123", True),
        ("data.json?r=0.123456789", "data.json?r=0.987654321", True),
        ("data.json?id=1&_=1", "data.json?id=2&_=2", False),
        ("data.json?t=1", "data.json?t=2", False),
        ("data.json?id=1700000000", "data.json?id=1700000001", False),
        ("data.json?user=k3j2h4g5f6", "data.json?user=9z8y7x6w5v", False),
        ("load.js?module=a", "load.js?module=b", False),
    ],
)
def test_only_volatile_values_may_differ(user, resolver, answer, stored, asked, is_found):
    record_page(user, URL, components={URL + stored: "body"})
    visit = resolver.page(URL, LATEST)
    assert answer(URL + stored, visit=visit) == ("body", Match.EXACT)
    assert answer(URL + asked, visit=visit) == (("body", Match.INEXACT) if is_found else None)
    assert answer(URL + asked) is None


def test_a_document_is_never_substituted(user, resolver, answer):
    record_page(user, URL + "thread?id=1&_=1")
    visit = resolver.page(URL + "thread?id=1&_=1", LATEST)
    assert answer(URL + "thread?id=2&_=1", visit=visit) is answer(URL + "thread?id=1&_=2", visit=visit) is None
    assert resolver.page(URL + "thread?id=2&_=1", LATEST) is None


def test_posts_match_by_body_and_else_by_order(user, resolver, answer):
    def post(body):
        return Request(URL + "list", "POST", body=body.encode())

    posts = {n: exchange(URL + "list", f"page {n}", at("2026") + n, request=post(f"n={n}")) for n in (1, 2, 3)}
    record_page(user, URL, components=posts)
    visit = resolver.page(URL, LATEST)
    assert answer(post("n=2")) == answer(post("n=2"), visit=visit, nth=0) == ("page 2", Match.EXACT)
    assert answer(post("other"), visit=visit, nth=2) == ("page 3", Match.BY_ORDER)
    assert answer(post("other")) is answer(post("other"), visit=visit, nth=3) is answer(URL + "list") is None


def test_repeats_get_their_answers_in_order(user, resolver, answer):
    record_page(user, URL, components={n: exchange(URL + "n.json", str(n), at("2026") + n) for n in (1, 2)})
    visit = resolver.page(URL, LATEST)
    assert [answer(URL + "n.json", visit=visit, nth=nth)[0] for nth in (0, 1, 2, None)] == ["1", "2", "2", "2"]


def test_a_redirect_chain_is_the_same_chain_with_no_loop(user, resolver):
    chain = ["http://a.test/", "https://a.test/", "https://www.a.test/"]
    hops = {n: redirect(chain[n], chain[n + 1], at("2026") + n) for n in (0, 1)}
    record_page(user, chain[2], "home", at("2026") + 2, components=hops)
    assert [resolver.resolve(Request(url), LATEST).exchange.status for url in chain] == [301, 301, 200]
    assert {resolver.follow(Request(url), LATEST).exchange.url for url in [*chain, "http://www.a.test/"]} == {chain[2]}
    assert {resolver.page(url, LATEST).url for url in chain} == {chain[2]}


def test_a_redirect_whose_target_is_not_stored_does_not_loop(user, resolver):
    record_exchanges(user, redirect("http://a.test/", URL))
    assert resolver.resolve(Request(URL), LATEST) is resolver.page("http://a.test/", LATEST) is None


def test_a_page_that_later_redirects_is_right_at_both_moments(user, resolver):
    record_page(user, URL + "old", seen="2024")
    record_page(user, URL + "new", components={1: redirect(URL + "old", "/new")})
    assert [resolver.page(URL + "old", parse_moment(year)).url for year in ("2025", "2027")] == [
        URL + "old",
        URL + "new",
    ]


def test_query_order_and_secrets_do_not_hide_a_url(user, resolver, answer):
    record_page(user, URL + "?b=2&a=1&token=s3cret", "found")
    assert answer(URL + "?a=1&b=2&token=s3cret") == ("found", Match.EQUIVALENT)
    assert resolver.page(URL + "?a=1&token=s3cret&b=2#top", LATEST).url.startswith(URL + "?b=2&a=1&token=redacted-")
    assert answer(URL + "?a=1&b=2&token=other") is None


def test_pieces_are_joined_but_never_across_files(user, resolver):
    def piece(start, text, tag, seen):
        headers = {"Content-Range": f"bytes {start}-{start + len(text) - 1}/10", "ETag": tag}
        return exchange(URL + "v.mp4", text, seen, status=206, headers=headers)

    record_exchanges(
        user, piece(0, "xxxxxxx", "old", "2020"), piece(6, "6789", "new", "2025"), piece(0, "012", "new", "2026")
    )
    content = resolver.content(resolver.resolve(Request(URL + "v.mp4"), LATEST))
    assert (content.size, content.complete, b"".join(content.stream(7, 9))) == (10, False, b"78")
    with pytest.raises(NotStoredError):
        content.read()
    record_exchanges(user, piece(2, "23456", "new", "2027"))
    assert resolver.content(resolver.resolve(Request(URL + "v.mp4"), LATEST)).read() == b"0123456789"


def asking(**headers):
    return Request(URL, headers=tuple((name.replace("_", "-"), value) for name, value in headers.items()))


@pytest.mark.parametrize(
    ("first", "second", "types", "vary"),
    [
        ({"Accept_Language": "fr-FR,fr"}, {"Accept_Language": "en"}, ("text/html",) * 2, ""),
        ({"Accept": "*/*"}, {"Accept": "text/html,*/*"}, ("application/json", "text/html"), ""),
        ({"X_Theme": "dark"}, {"X_Theme": "light"}, ("text/html",) * 2, "X-Theme"),
        ({"Cookie": "a"}, {"Cookie": "b"}, ("text/html",) * 2, "Cookie"),
        ({"User_Agent": "phone"}, {"User_Agent": "desk"}, ("text/html",) * 2, ""),
    ],
)
def test_answers_that_depend_on_the_request_are_kept_apart(user, answer, first, second, types, vary):
    for n, headers in enumerate((first, second)):
        asked = asking(**headers)
        record_exchanges(user, exchange(URL, str(n), n, request=asked, content_type=types[n], headers={"Vary": vary}))
    assert [answer(request)[0] for request in (asking(**first), asking(**second), URL)] == ["0", "1", "1"]


def test_an_old_cookie_or_browser_does_not_bring_back_an_old_page(user, answer):
    for year in ("2024", "2026"):
        record_exchanges(user, exchange(URL, year, year, request=asking(Cookie=year, User_Agent=year)))
    assert answer(asking(Cookie="2024", User_Agent="2024")) == answer(asking(Cookie="x")) == ("2026", Match.EXACT)


def test_a_link_opens_the_visit_it_led_to_else_the_moment_else_the_first_later(user, resolver):
    start = record_page(user, URL, seen="2025")
    for name, seen, led_by in [
        ("a", "2024", None),
        ("a", "2026", start.uid),
        ("b", "2024", None),
        ("b", "2026", None),
        ("c", "2027", None),
    ]:
        record_page(user, URL + name, seen=seen, led_by=led_by)
    links = [resolver.link(URL + name, resolver.page(URL, LATEST)) for name in "abcd"]
    expected = [(at("2026"), False), (at("2024"), False), (at("2027"), True), None]
    assert [link and (link.visit.started, link.later) for link in links] == expected


def test_a_site_that_moved_to_https_keeps_its_past(user, resolver):
    record_page(user, "http://a.test/", "old", "2022")
    record_page(user, URL, "new", "2026")
    assert resolver.page(URL, parse_moment("2024")).url == "http://a.test/"
    assert resolver.first_visit(URL).url == "http://a.test/"
    assert resolver.page(URL, LATEST).url == URL


def test_a_failed_try_at_another_spelling_hides_no_page(user, resolver):
    record_page(user, "http://a.test/", "seen", "2022")
    record_page(user, URL, exchange(URL, None, status=None, error="net::ERR_CONNECTION_REFUSED"), "2026")
    assert resolver.page(URL, LATEST).url == "http://a.test/"
