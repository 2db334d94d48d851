import pytest

from revoir.archive.archive import Archive
from revoir.formats.exporting.selection import Selection
from revoir.model.values import Kind, Request, Via
from tests.support.archives import exchange, record_exchanges, record_page

URL = "https://a.test/"
FROM_CACHE = (("User-Agent", "Mozilla/5.0 AppleWebKit/537.36"),)
ON_WIRE = (*FROM_CACHE, ("Accept-Encoding", "gzip"))


def answer(headers, body="<p>Hello", url=URL, kind=Kind.DOCUMENT, method="GET", seen="2026", **fields):
    return exchange(url, body, seen, request=Request(url, method, headers), kind=kind, **fields)


def signed_in(user):
    with Archive.open(user.archive_path) as archive:
        return Selection().choose(archive).signed_in


@pytest.mark.parametrize(
    ("source", "via", "count"),
    [
        (answer(ON_WIRE), Via.BROWSER, 0),
        (answer(()), Via.BROWSER, 1),
        (answer((), None, status=None), Via.BROWSER, 1),
        (answer(FROM_CACHE), Via.BROWSER, 1),
        (answer(FROM_CACHE, None, status=None), Via.BROWSER, 0),
        (answer((*ON_WIRE, ("Cookie", "a=b"))), Via.BROWSER, 1),
        (answer((*ON_WIRE, ("X-Api-Key", "hJ8sK2mQ9xL4vB7nR3tY"))), Via.BROWSER, 1),
        (answer(ON_WIRE, method="POST"), Via.BROWSER, 1),
        (answer(FROM_CACHE), Via.SAVE, 0),
        (answer((("Host", "a.test"),)), Via.PROXY, 0),
        (answer(()), Via.IMPORT, 1),
        (answer((("Host", "a.test"), *FROM_CACHE)), Via.IMPORT, 1),
        (answer((("Host", "a.test"), ("User-Agent", "a crawler"))), Via.IMPORT, 0),
        (None, Via.HISTORY, 1),
    ],
)
def test_a_request_that_was_not_seen_counts_as_signed_in(user, source, via, count):
    record_page(user, URL, source, via=via)
    assert signed_in(user) == count


@pytest.mark.parametrize(("headers", "body", "count"), [(FROM_CACHE, "A", 0), (FROM_CACHE, "B", 1), ((), "A", 1)])
def test_a_cached_answer_is_public_only_if_a_stranger_was_sent_the_same(user, headers, body, count):
    record_page(user, URL, answer(ON_WIRE, "A", seen="2025"), "2025")
    record_page(user, URL, answer(headers, body))
    assert signed_in(user) == count


def test_a_route_may_show_what_an_earlier_route_fetched(user):
    first = record_page(user, URL, answer(ON_WIRE))
    data = answer((*ON_WIRE, ("Authorization", "Bearer x")), "[1]", f"{URL}mail.json", Kind.API)
    record_exchanges(user, data, visit=first)
    record_page(user, f"{URL}inbox", None, "202602", continues=first.uid)
    assert signed_in(user) == 2
