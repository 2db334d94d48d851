import json
import random
from base64 import b32encode
from hashlib import sha256
from urllib.parse import quote

import pytest
import wayback

from revoir.model import limits
from revoir.model.values import Request
from revoir.replay.cdx import resume_key
from tests.support.archives import at, exchange, record_exchanges
from tests.support.browsers.loopback_session import confined

URL = "https://a.test/"


def search(client, query):
    reply = client.get(f"/cdx/search/cdx?{query}")
    assert reply.status == 200, reply.text
    return reply.text.splitlines()


@pytest.fixture
def stored(user):
    """Each body's length is its number."""
    record_exchanges(
        user,
        exchange(URL, "1", "20260110"),
        exchange("http://www.a.test/", "22", "20260120"),
        exchange(URL, "333", "20260210", status=404),
        exchange(f"{URL}d/i.png", "4444", "20260110"),
        exchange("https://b.a.test/", "55555", "20260110"),
        exchange("https://a.test:81/", "666666", "20260110"),
        exchange("https://ab.test/", "7777777", "20260110"),
        exchange(URL, "posted", "20260111", request=Request(URL, "POST")),
        exchange(URL, None, "20260112", status=None, error="refused"),
    )


def test_selecting(stored, client):
    expected = {
        "url=a.test": "123",
        "url=a.test/*": "1234",
        "url=a.test/d&matchType=prefix": "4",
        "url=a.test/d&matchType=host": "12346",
        "url=a.test:81&matchType=host": "6",
        "url=*.a.test": "123456",
        "url=a.test&matchType=domain&sort=reverse": "654321",
        "url=a.test&from=20260111&to=202601": "2",
        "url=a.test/*&filter=statuscode:2..&filter=!mimetype:image/.*": "12",
        "url=a.test/*&filter0=statuscode:2": "",
        "url=a.test/*&filter=.*png.*": "4",
        "url=a.test/*&collapse=urlkey": "14",
        "url=a.test&collapse=timestamp:6": "13",
        "url=a.test&closest=20260119&sort=closest": "213",
        "url=a.test&closest=20260208&limit=1": "3",
        "url=a.test&limit=-2": "23",
        "url=a.test&limit=-2&collapse=timestamp:6": "13",
        "url=a.test&limit=1&offset=1": "2",
        "url=a.test&page=1": "",
        "url=c.test": "",
    }
    assert {query: "".join(search(client, f"{query}&fl=length")) for query in expected} == expected


def test_formats(stored, client):
    digest = b32encode(sha256(b"1").digest()).decode().rstrip("=")
    line = f"test,a)/ 20260110000000 {URL} text/html 200 {digest} 1"
    assert search(client, "url=a.test&limit=1") == [line]
    header, row, gap, [key] = json.loads("".join(search(client, "url=a.test&limit=1&output=json&showResumeKey=true")))
    assert (" ".join(header), " ".join(row), gap) == (
        "urlkey timestamp original mimetype statuscode digest length",
        line,
        [],
    )
    assert search(client, f"url=a.test&fl=length&showResumeKey=true&resumeKey={key}") == ["2", "3"]
    assert search(client, "url=c.test&output=json") == ["[]"]


def test_the_wayback_client_pages_by_resume_key(stored, client, monkeypatch):
    monkeypatch.setattr("wayback._client.CDX_SEARCH_URL", f"{client.origin}/cdx/search/cdx")
    session = confined(wayback.WaybackSession(retries=0, search_calls_per_second=0), client)
    with wayback.WaybackClient(session) as searcher:
        found = searcher.search("*.a.test", limit=2, filter_field="statuscode:200", skip_malformed_results=False)
        assert [(one.length, one.timestamp.day) for one in found] == [(1, 10), (2, 20), (4, 10), (5, 10), (6, 10)]


def test_resuming_neither_drops_nor_repeats(user, client):
    chance = random.Random(3)
    urls = [f"{scheme}://a.test/{max(chance.randrange(-40, 20), 0)}" for scheme in ("http", "https") * 60]
    times = [at("2026") + chance.randrange(12) * 500_000 for _ in urls]
    record_exchanges(
        user, *(exchange(url, "x" * n, time) for n, (url, time) in enumerate(zip(urls, times, strict=True)))
    )
    in_order = sorted(range(120), key=lambda n: (urls[n].partition("//")[2], times[n], n))
    assert search(client, "url=a.test/*&fl=length") == list(map(str, in_order))
    assert search(client, "url=a.test/*&fl=length&sort=reverse") == list(map(str, reversed(in_order)))
    for more in (
        "",
        "&sort=reverse",
        "&closest=20260101000003",
        "&collapse=timestamp",
        "&offset=5",
        "&clock=published",
    ):
        query, lines, key = f"url=a.test/*&fl=length{more}", [], ""
        while "" in (page := search(client, f"{query}&limit=11&showResumeKey=true&resumeKey={key}")):
            lines, key = lines + page[:-2], page[-1]
        assert lines + page == search(client, query), more


def test_a_filter_that_would_backtrack_for_ever_is_answered(user, client):
    record_exchanges(user, exchange(URL + "a" * 5000, "x"))
    assert search(client, "url=a.test/*&filter=" + quote("original:.*(a+)+b")) == []


def test_bad_queries_name_their_fault(stored, client, monkeypatch):
    monkeypatch.setattr(limits, "CDX_HELD_LINES", 2)
    causes = {
        "matchType=fuzzy": "matchType",
        "from=soon": "from",
        "from=2027&to=2026": "before",
        "limit=many": "limit",
        "offset=-1": "offset",
        "fl=size": "size",
        "filter=status:200": "statuscode",
        "filter=original:(": "regular expression",
        "filter=" + "a" * 1001: "1,000",
        "&filter=a" * 21: "20",
        "collapse=timestamp:x": "collapse",
        "output=xml": "json",
        "sort=closest": "closest",
        "resumeKey=%C3%A9": "resumeKey",
        f"resumeKey={resume_key(('', 2**70, 0))}": "resumeKey",
        "limt=1": "limt",
        "url=b.test": "twice",
        "closest=2026": "at most 2",
        "limit=-3": "at most 2",
    }
    for query, cause in causes.items():
        reply = client.get(f"/cdx/search/cdx?url=a.test&{query}")
        assert (reply.status, cause in reply.text) == (400, True), (query, reply.text)
    assert client.get("/cdx/search/cdx").status == 400
