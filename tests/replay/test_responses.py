import pytest

from revoir.model.moments import LATEST
from revoir.model.values import Request
from revoir.replay.content import stored_response
from revoir.replay.resolver import Resolver
from tests.support.archives import exchange, record_exchanges

URL = "https://a.test/file"


@pytest.fixture
def respond(user, archive):
    def responding(stored, range_header=None, most=None):
        record_exchanges(user, stored)
        resolver = Resolver(archive)
        found = resolver.resolve(Request(URL), LATEST)
        return stored_response(found.exchange, resolver.content(found), range_header, most)

    return responding


def test_headers_of_the_transfer_or_of_lasting_effect_are_dropped(respond):
    names = ("Content-Encoding", "Content-Length", "Set-Cookie", "Alt-Svc", "Strict-Transport-Security", "NEL", "X-Hop")
    headers = dict.fromkeys(names, "1") | {"Connection": "x-hop", "Cache-Control": "max-age=9", "X-Kept": "a\r\nb"}
    assert dict(respond(exchange(URL, "hello", headers=headers)).headers) == {
        "Content-Type": "text/html",
        "X-Kept": "a  b",
        "Cache-Control": "no-store",
        "Content-Length": "5",
    }


@pytest.mark.parametrize(
    ("asked", "most", "expected"),
    [
        ("bytes=2-4", None, (206, 2, 5)),
        ("bytes=2-", 3, (206, 2, 5)),
        ("bytes=8-99", None, (206, 8, 10)),
        ("bytes=-3", None, (206, 7, 10)),
        ("bytes=10-", None, (416, 0, 0)),
        ("bytes=4-2", None, (200, 0, 10)),
        ("bytes=0-1,4-5", None, (200, 0, 10)),
        (None, 3, (200, 0, 10)),
    ],
)
def test_ranges(respond, asked, most, expected):
    response = respond(exchange(URL, "0123456789"), asked, most)
    assert (response.status, response.start, response.end) == expected


def test_only_recorded_bytes_are_sent(respond):
    piece = exchange(URL, "234", status=206, headers={"Content-Range": "bytes 2-4/10"})
    assert dict(respond(piece, "bytes=3-").headers)["Content-Range"] == "bytes 3-4/10"
    assert respond(piece, "bytes=5-") is None
    assert respond(piece) is None
