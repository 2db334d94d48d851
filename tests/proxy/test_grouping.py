import gc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from revoir.model.values import Kind, Request, Role
from revoir.proxy.recording import grouping
from revoir.proxy.recording.grouping import QUIET, Grouping, OpenVisit

A, B, BANK = "https://a.test/", "https://b.test/", "https://bank.test/"
PLAIN = {"User-Agent": "Mozilla/5.0", "Accept-Language": "en"}
NAVIGATION = PLAIN | {"Upgrade-Insecure-Requests": "1"}


class Traffic:
    def __init__(self):
        self.grouping, self.now = Grouping(lambda url: not url.startswith(BANK)), 0

    def get(self, url, dest=None, referer=None, *, headers=(), status=200, answer=(), address="1", type="text/html"):
        self.now += 1000
        asked = {"Sec-Fetch-Dest": dest, "Referer": referer} | dict(headers)
        request = Request(url, headers=tuple(pair for pair in asked.items() if pair[1]))
        if place := self.grouping.asked(address, request, self.now):
            self.grouping.answered(place, status, (("Content-Type", type), *dict(answer).items()), self.now)
            self.grouping.ended(place, self.now)
        return place


@pytest.fixture
def web():
    return Traffic()


def test_components_find_their_page_through_frames_style_sheets_and_bare_origins(web):
    web.get(A, "document")
    web.now += 2 * QUIET
    page, other = web.get(A + "page", "document", A), web.get(B + "other", "document")
    chain = [
        web.get("https://cdn.test/s.css", "style", A),
        web.get("https://fonts.test/f", "font", "https://cdn.test/"),
        web.get("https://frame.test/f", "iframe", A),
        web.get("https://frame.test/i", "image", "https://frame.test/f"),
    ]
    assert {(one.visit, one.role) for one in chain} == {(page.visit, Role.COMPONENT)}
    assert web.get(A + "i", "image", B).visit == other.visit
    assert web.get(A + "i", "image", A + "page", address="2").visit is None


def test_an_answer_with_no_content_is_a_visit_only_if_a_page_was_asked_for(web):
    page = web.get(A, "document")
    assert web.get(A + "report", "document", A, status=204).visit.url == A + "report"
    assert web.get(A + "probe", status=204).visit is None
    assert web.get("https://cdn.test/i", "image", A).visit == page.visit


def test_a_socket_belongs_to_the_last_page_of_its_origin_and_not_to_the_home_page(web):
    web.get(A, "document")
    chat = web.get(A + "chat", "document", A)
    web.now += 2 * QUIET
    assert web.get(A + "ws", headers={"Origin": A[:-1], "Upgrade": "websocket"}, status=101).visit == chat.visit


def test_polling_and_late_requests_are_extras(web):
    page = web.get(A, "document")
    calls = [web.get(f"{A}poll?_={number}", "empty", A) for number in range(2)]
    web.now += 2 * QUIET
    calls.append(web.get(A + "late", "image", A))
    assert [one.role for one in calls] == [Role.COMPONENT, Role.EXTRA, Role.EXTRA]
    assert {one.visit for one in calls} == {page.visit}


def test_redirects_join_the_visit_and_prefetches_make_none(web):
    first = web.get(A, "document")
    assert web.get(A + "next", "document", A, headers={"Sec-Purpose": "prefetch;prerender"}).visit is None
    hop = web.get(A + "out", "document", A, status=302, answer={"Location": B + "#top"})
    page = web.get(B, "document", A)
    assert (hop.visit, hop.role, page.visit.led_by) == (page.visit, Role.EXTRA, first.visit.uid)


@pytest.mark.parametrize(
    ("type", "is_page"),
    [("text/html", True), ("application/pdf", True), ("text/plain", True), ("text/css", False), ("image/png", False)],
)
def test_curl_gets_a_page_for_a_document_and_a_browsers_script_does_not(web, type, is_page):
    assert (web.get(A, type=type).role is Role.SOURCE) == is_page
    assert web.get(A, type=type, headers=PLAIN).role is not Role.SOURCE


def test_over_plain_http_the_source_tells_frames_from_links(web):
    page = web.get(A, headers=NAVIGATION)
    page.owner.frames = frozenset({A + "frame"})
    assert web.get(A + "frame", None, A, headers=NAVIGATION).kind is Kind.FRAME
    assert web.get(A + "link", None, A, headers=NAVIGATION).visit.led_by == page.visit.uid


def test_nothing_under_an_excluded_page_is_placed_but_a_link_out_of_it_is(web):
    assert web.get(B + "frame", "iframe", BANK) is None
    assert web.get(B + "s.css", "style", B + "frame") is None
    assert web.get(A + "font", "font", B) is None
    assert web.get(A + "api", "empty", headers={"Origin": "https://BANK.test"}) is None
    assert web.get(B, "document", BANK).visit.led_by is None
    assert web.get(B + "s.css", "style", B).role is Role.COMPONENT


URLS = st.sampled_from([site + path for site in (A, B, BANK) for path in ("", "x", "s.css")])
EVENTS = st.tuples(
    st.sampled_from("12"),
    URLS,
    st.sampled_from([None, "document", "iframe", "style", "image", "empty"]),
    st.none() | URLS | st.text(max_size=5),
    st.sampled_from([200, 302, 204, None]),
    URLS,
    st.sampled_from([0, 3 * QUIET]),
)


@given(st.lists(EVENTS, max_size=30))
def test_any_traffic_keeps_the_rules(events):
    web, clients = Traffic(), {}
    for address, url, dest, referer, status, target, pause in events:
        web.now += pause
        place = web.get(url, dest, referer, status=status, answer={"Location": target}, address=address)
        if url.startswith(BANK) or ((referer or "").startswith(BANK) and dest != "document"):
            assert place is None
        elif dest == "document" and status == 200:
            assert (place.role, place.visit.url) == (Role.SOURCE, url)
        if place and place.role is Role.SOURCE:
            assert place.visit.uid not in clients
            clients[place.visit.uid] = address
            assert place.visit.led_by is None or clients[place.visit.led_by] == address
        if place and place.visit:
            assert (clients[place.visit.uid], place.owner.loading) == (address, 0)
            assert place.visit.started <= place.seen
        elif place:
            assert place.role is Role.EXTRA


def test_memory_is_bounded(monkeypatch):
    def open_visits():
        gc.collect()
        return sum(isinstance(one, OpenVisit) for one in gc.get_objects())

    monkeypatch.setattr(grouping, "REMEMBERED", 10)
    web, before = Traffic(), open_visits()
    for number in range(500):
        web.get(page := f"https://{number}.test/", "document", address=str(number))
        web.get(page + "s.css", "style", page, address=str(number))
    assert open_visits() - before <= 40
