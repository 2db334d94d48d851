"""Memento, the forms of `/web/` addresses, and the indexes."""

import re
import subprocess
from datetime import datetime
from urllib.parse import quote

import pytest
import requests
from memento_client import MementoClient
from selectolax.lexbor import LexborHTMLParser

from revoir.model.moments import Clock, http_date
from revoir.model.values import Kind
from revoir.web.viewer import indexes
from revoir.web.viewer.moment_address import Asked
from tests.support.archives import at, exchange, record_exchanges, record_page
from tests.support.browsers.loopback_session import confined

URL = "https://a.test/"


def find(reply, selector, attribute=None):
    nodes = LexborHTMLParser(reply.text).css(selector)
    return [node.attributes[attribute] if attribute else " ".join(node.text().split()) for node in nodes]


def mementos(client, url, clock=""):
    reply = client.get(f"/web/{clock}timemap/link/{url}")
    assert reply.headers["Content-Type"] == "application/link-format"
    return re.findall(r'<([^>]*)>; rel="([a-z ]*)memento"; datetime="([^"]*)"', reply.text)


@pytest.fixture
def history(user):
    for day, text in (("20260110", "A"), ("20260120", "B"), ("20260130", "A")):
        record_page(user, URL, f"<p>{text}", day, title=text)


def test_memento_client_negotiates(history, client):
    with confined(requests.Session(), client) as session:
        original = requests.Response()  # Given, so that the client does not ask the original host.
        original.status_code = 200
        memento = MementoClient(f"{client.origin}/web/", check_native_timegate=False, session=session)
        found = memento.get_memento_info(URL, datetime(2026, 1, 29), req_uri_response=original)["mementos"]
    days = {name: one["datetime"].day for name, one in found.items()}
    assert days == {"closest": 20, "first": 10, "prev": 10, "next": 30, "last": 30}
    assert found["closest"]["uri"] == [f"{client.origin}/web/20260120000000/{URL}"]


def test_curl_follows_the_timegate(history, user, client):
    command = ["curl", "-q", "-sSL", "--noproxy", "*", "--max-redirs", "1", "-u", f"default:{user.token()}"]
    asking = ["-H", f"Accept-Datetime: {http_date(at('20260121'))}", f"{client.origin}/web/a.test"]
    assert b"<p>B" in subprocess.run([*command, *asking], capture_output=True, check=True).stdout


def test_timegate_headers(history, client):
    for wanted, day in ((None, 30), ("2020", 10), ("20260120", 20), ("20260119235959", 10), ("2040", 30)):
        gate = client.get(f"/web/{URL}", {"Accept-Datetime": http_date(at(wanted))} if wanted else {})
        assert (gate.status, gate.headers["Location"]) == (302, f"{client.origin}/web/202601{day}000000/{URL}")
        assert (gate.headers["Vary"], gate.headers["Memento-Datetime"]) == ("accept-datetime", None)
    refused = client.get(f"/web/{URL}", {"Accept-Datetime": "soon"})
    assert (refused.status, refused.headers["Vary"]) == (400, "accept-datetime")
    assert f'<{URL}>; rel="original"' in refused.headers["Link"]
    for address in (f"/web/{URL}x", f"/web/timemap/link/{URL}x", f"/web/2025/{URL}", f"/web/*/{URL}x"):
        reply = client.get(address)
        assert (reply.status, reply.headers["Memento-Datetime"]) == (404, None)


def test_a_memento_states_its_real_time(history, client):
    for address in (f"/web/20260125/{URL}", f"/web/20260125id_/{URL}"):
        for reply in (client.get(address), client.navigate(address), client.send(address, client.bearer, "HEAD")):
            assert reply.headers["Memento-Datetime"] == "Tue, 20 Jan 2026 00:00:00 GMT"
            links = requests.utils.parse_header_links(reply.headers["Link"])
            assert {link["rel"]: link["url"].removeprefix(client.origin) for link in links} == {
                "original": URL,
                "timegate": f"/web/{URL}",
                "timemap": f"/web/timemap/link/{URL}",
            }
    assert client.send(f"/web/timemap/link/{URL}", client.bearer, "HEAD").status == 200


def test_each_memento_of_one_second_has_its_own_address(user, client):
    start = at("20260110")
    for number in range(3):
        record_page(user, URL, f"<p>{number}", start + 1000 * number)
    record_exchanges(user, *(exchange(f"{URL}d.json", str(number), start + number) for number in range(50)))
    visits = mementos(client, URL)
    assert [find(client.get(uri), "p") for uri, _, _ in visits] == [["0"], ["1"], ["2"]]
    assert [relation for _, relation, _ in visits] == ["first ", "", "last "]
    assert [int(client.get(uri).text) for uri, _, _ in mementos(client, f"{URL}d.json")] == list(range(50))


def test_a_route_has_its_own_time_line(user, client):
    record_page(user, URL, "<p>Shell", "20260110")
    record_page(user, f"{URL}#/inbox", exchange(URL, "<p>Shell", "20260111"), "20260111", rendering="<p>Inbox")
    [(uri, _, _)] = mementos(client, f"{URL}%23/inbox")
    assert client.get(f"/web/{URL}%23/inbox").headers["Location"] == uri
    assert find(client.get(uri), "p") == ["Inbox"]
    assert find(client.get(f"/web/*/{URL}*"), ".name") == ["a.test/", "a.test/#/inbox"]


def test_a_redirect_leads_where_it_led(user, client):
    moved = exchange("http://a.test/", "", "20260110", status=301, headers={"Location": URL})
    record_exchanges(user, moved, exchange(URL, "Arrived", moved.seen + 2_000_000), exchange(URL, "Later", "20260111"))
    first = client.get(mementos(client, "http://a.test/")[0][0])
    assert (first.status, first.headers["Memento-Datetime"]) == (301, http_date(moved.seen))
    assert client.get(first.headers["Location"]).text == "Arrived"
    assert len(mementos(client, URL)) == 2


def test_the_clock_comes_from_the_setting_or_the_address(user, client):
    for seen, published, text in (("20260110", "2020", "A"), ("20260111", "2020", "A"), ("20260120", "2019", "B")):
        source = exchange(
            URL, f"<p>{text}", seen, kind=Kind.DOCUMENT, headers={"Last-Modified": http_date(at(published))}
        )
        record_page(user, URL, source, seen)
    assert client.get(f"/web/2021/{URL}").status == 404
    listed = mementos(client, URL, "published/")
    assert [time for _, _, time in listed] == [http_date(at("2019")), http_date(at("2020"))]
    assert [client.get(uri).headers["Memento-Datetime"] for uri, _, _ in listed] == [time for _, _, time in listed]
    user.change_settings(clock="published")
    assert mementos(client, URL) == listed
    shown = {when: find(client.get(f"/web/{when}/{URL}"), "p") for when in ("2021", "first", "last", "seen/last")}
    assert shown == {"2021": ["A"], "first": ["B"], "last": ["A"], "seen/last": ["B"]}
    assert find(client.get(client.listed()[0]), "p") == ["B"]
    assert client.get("/cdx/search/cdx?url=a.test&fl=timestamp&limit=1").text == "20190101000000\n"
    assert client.get("/cdx/search/cdx?url=a.test&fl=timestamp&limit=1&clock=seen").text == "20260110000000\n"


def test_moments_as_people_type_them(history, client):
    typed = ("2026/1/25", "2026/1/25 14:05", "25 Jan 2026", "25.1.2026", "2026-01-25T14:05Z", "Jan 2026..2026-01-25")
    for moment in (*typed, http_date(at("20260125"))):
        assert client.get(f"/web/{quote(moment, safe='/:,')}id_/{URL}").text == "<p>B", moment
    refused = client.get(f"/web/02/11/2026/{URL}")
    assert (refused.status, "ambiguous" in refused.text) == (400, True)
    for address in ("/web/timemap/json/a.test", "/web/**/a.test", "/web/*0/a.test", "/web/soon*/a.test", "/web/2026/"):
        assert client.get(address).status == 400, address


@pytest.mark.parametrize(
    "url", ["a.test", "a.test/2026/b", "a.test?b/c", "localhost:81/a", "192.0.2.1/a", "[::1]/a", "http://a/b"]
)
def test_a_url_is_not_taken_for_a_moment(url):
    for when in (None, "2026", "*", "2026/1/2"):
        asked = Asked.parse(f"/web/{when}/{url}" if when else f"/web/{url}", Clock.SEEN)
        assert (asked.when, asked.target) == (when, url)


def pages_from(client, address):
    reply = client.navigate(address)
    return [reply, *(later for onward in find(reply, "[rel=next]", "href") for later in pages_from(client, onward))]


def test_the_index_of_times(history, user, client, monkeypatch):
    monkeypatch.setattr(indexes, "ROWS", 2)
    record_page(user, URL, "<p>A", "20260210", title="<script>")
    pages = pages_from(client, f"/web/*/{URL}")
    assert [find(page, ".name") for page in pages] == [["<script>", "A"], ["B", "A"]]
    assert [find(page, ".tag") for page in pages] == [["changed"], ["changed"]]
    assert find(client.get(find(pages[1], ".row", "href")[0]), "p") == ["B"]
    assert find(client.get(f"/web/202602*/{URL}"), ".name") == ["<script>"]
    assert client.get(f"/web/2025*/{URL}").status == 404


def test_the_index_of_urls(user, client, monkeypatch):
    monkeypatch.setattr(indexes, "ROWS", 7)
    names = sorted([*(f"a.test/d/{number}?q=1" for number in range(20)), "a.test/d/x*"])
    record_exchanges(user, *(exchange(f"https://{name}", "x") for name in (*names, "a.test/e", "b.test/d/")))
    pages = pages_from(client, "/web/*/a.test/d/*")
    assert [name for page in pages for name in find(page, ".name")] == names
    for address in find(pages[-1], ".row", "href"):
        [stored] = find(client.get(address), ".row:has(time:first-child)", "href")
        assert client.get(stored).status == 200
    assert find(pages_from(client, "/web/*/*")[-1], ".name") == ["a.test/e", "b.test/d/"]
    assert client.get("/web/*/c.test/*").status == 404
