"""An archive with the cases that other formats find hard, and an independent reading of a WARC."""

import random
from dataclasses import dataclass

from warcio.archiveiterator import ArchiveIterator

from revoir.model.values import Kind, Request
from tests.support.archives import at, exchange, record_exchanges, record_page

SITE = "https://ferns.test"
STYLE = b"p { color: green }"
FILM = random.Random(1).randbytes(5_000_000)  # More than one chunk.
SOURCE = "<meta charset=latin1><title>Fougère</title><link rel=stylesheet href=/a.css><p>First".encode("latin-1")
SECRET = "s3cr3t-session-value"


def _piece(path, data, start, end, seen):
    headers = {"Content-Range": f"bytes {start}-{end - 1}/{len(data)}", "ETag": '"1"'}
    request = Request(SITE + path, headers=(("Range", f"bytes={start}-"),))
    return exchange(SITE + path, data[start:end], seen, headers=headers, request=request, kind=Kind.MEDIA, status=206)


def _anonymous(path, method="GET", body=None):
    return Request(SITE + path, method, (("Accept-Encoding", "br"),), body)


def _home_page(source, seen):
    return exchange(f"{SITE}/", source, seen, request=_anonymous("/"), kind=Kind.DOCUMENT)


def record_hard_cases(user):
    start = at("20260101")
    sent = {"Content-Encoding": "br", "Content-Length": "3", "Transfer-Encoding": "chunked", "X-Note": "a\r\n\r\nb"}
    components = [
        exchange(f"{SITE}/a.css", STYLE, start + 1, headers=sent),
        _piece("/film.mp4", FILM, 0, 3_000_000, start + 2),
        _piece("/film.mp4", FILM, 2_000_000, len(FILM), start + 3),
        _piece("/part.mp4", b"0123456789", 2, 5, start + 4),
        exchange(
            f"{SITE}/cut.txt",
            b"It broke o",
            start + 5,
            request=_anonymous("/cut.txt"),
            error="net::ERR_CONNECTION_RESET",
        ),
        exchange(f"{SITE}/gap.png", None, start + 6, status=None, error="net::ERR_TIMED_OUT"),
        exchange(f"{SITE}/api.json", b'"posted"', start + 7, request=_anonymous("/api.json", "POST", b"q=1")),
        exchange(f"{SITE}/api.json", b'"got"', start + 8, request=_anonymous("/api.json")),
    ]
    record_page(
        user,
        f"{SITE}/",
        _home_page(SOURCE, start),
        start,
        components=enumerate(components),
        title="Fougère",
        rendering="<p>Seen",
    )
    second = _home_page("<p>Second", "20260201")
    record_page(user, f"{SITE}/", second, "20260201", components={f"{SITE}/b.css": STYLE}, title="Later")
    request = Request("https://mail.test/", headers=(("Cookie", f"id={SECRET}"),))
    inbox = exchange(
        request.url, "<p>Inbox", "20260301", headers={"Set-Cookie": SECRET}, request=request, kind=Kind.DOCUMENT
    )
    record_page(user, request.url, inbox, "20260301", title="Inbox")
    record_exchanges(user, exchange("https://tool.test/loose.json", b"[1]", "20260401"))


# What a GET should give, by URL and day.
ANSWERS = {
    (f"{SITE}/", "20260101"): SOURCE,
    (f"{SITE}/", "20260201"): b"<p>Second",
    (f"{SITE}/a.css", "20260101"): STYLE,
    (f"{SITE}/b.css", "20260201"): STYLE,
    (f"{SITE}/film.mp4", "20260101"): FILM,
    (f"{SITE}/api.json", "20260101"): b'"got"',
    ("https://mail.test/", "20260301"): b"<p>Inbox",
    ("https://tool.test/loose.json", "20260401"): b"[1]",
}


@dataclass
class Record:
    type: str
    url: str
    fields: object
    http: object
    body: bytes


def records_in(file):
    """As warcio reads them, with every digest checked."""
    return [
        Record(
            one.rec_type, one.rec_headers["WARC-Target-URI"], one.rec_headers, one.http_headers, one.raw_stream.read()
        )
        for one in ArchiveIterator(file, check_digests="raise")
    ]
