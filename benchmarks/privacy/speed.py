"""The filter's processor time: for ordinary pages, and for input that is made to slow it down."""

import time

from benchmarks.load import PAGES
from revoir.home.settings import Settings
from revoir.model.http.body import Body
from revoir.model.redaction.secrets import Secrets
from revoir.model.values import Exchange, Kind, Request
from revoir.record.privacy.filter import PrivacyFilter

ASKED = (("User-Agent", "Mozilla/5.0 (X11; Linux x86_64)"), ("Accept", "text/html,*/*;q=0.8"))
SIGNED_IN = (*ASKED, ("Cookie", "sessionid=q7Zt4Lw9Xc2Vb8Nm5Kd3Hs6Rf1Gy0PaE; theme=dark"))
ANSWERED = (("Content-Type", "text/html"), ("Date", "Thu, 01 Jan 2026 00:00:00 GMT"), ("ETag", '"5f3a-1b"'))
HOSTILE = (
    b"?token=",
    b'"token":"',
    b"eyJaaaaaaaa-",
    b"<input name=token ",
    b"/reset/a",
    b"token<b>",
    b"://a:b@",
    b"\\",
    b" ",
)


def _seconds(bodies, headers):
    privacy, settings = PrivacyFilter(Secrets(b"key")), Settings()
    exchanges = [
        Exchange(
            Request(f"https://a.test/page?n={number}", headers=headers), 0, Kind.DOCUMENT, 200, ANSWERED, Body(data)
        )
        for number, data in enumerate(bodies)
    ]
    started = time.process_time()
    for exchange in exchanges:
        privacy.exchange(exchange, settings)
    return time.process_time() - started


def measure():
    pages = [path.read_bytes() for path in sorted(PAGES.rglob("*.html"))]
    _seconds(pages, SIGNED_IN)  # Patterns are compiled once.
    for label, headers in (("anonymous", ASKED), ("signed in", SIGNED_IN)):
        print(f"A page of the Python manual, {label}: {1000 * _seconds(pages, headers) / len(pages):.3f} ms")
    again = _seconds(pages * 2, ASKED) - _seconds(pages, ASKED)
    print(f"The same page again: {1000 * again / len(pages):.3f} ms")
    for piece in HOSTILE:
        small, large = (_seconds([piece * (size // len(piece))], SIGNED_IN) for size in (2**18, 2**20))
        print(f"{piece.decode()!r} over and over: {small:.2f} s for 256 KiB, {large:.2f} s for 1 MiB")
