"""Messages as bytes. aiohttp parses them, but would add and respell headers if it wrote them too."""

from collections.abc import Iterable
from http import HTTPStatus
from itertools import chain

from aiohttp import web

from revoir.model import limits
from revoir.model.http.headers import Headers
from revoir.proxy.failures import RelayError
from revoir.record.privacy.filter import OWN_HEADER

RawHeaders = Iterable[tuple[bytes, bytes]]

LAST_CHUNK = b"0\r\n\r\n"
CHUNKED = (("Transfer-Encoding", "chunked"),)
_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authentication-info proxy-authorization proxy-connection"
    b" te trailer transfer-encoding upgrade".split()
)
_FRAMING = frozenset((b"content-length", b"host"))
_UPGRADING = frozenset((b"connection", b"upgrade"))


def end_to_end(raw: RawHeaders, connection: Iterable[str], *, upgrading: bool = False) -> Headers:
    """The headers to pass on, in their order and spelling. `connection` has the values of that header."""
    dropped = _HOP_BY_HOP
    for value in connection:
        dropped |= {name.strip() for name in value.encode(errors="surrogateescape").lower().split(b",")} - _FRAMING
    if upgrading:
        dropped -= _UPGRADING
    return tuple(
        [
            (name.decode(errors="surrogateescape"), value.decode(errors="surrogateescape"))
            for name, value in raw
            if name.lower() not in dropped
        ]
    )


def is_too_large(raw: RawHeaders) -> bool:
    return sum(map(len, chain.from_iterable(raw))) > limits.HEADER_BYTES


def head(first_line: str, headers: Headers) -> bytes:
    return "\r\n".join([first_line, *map(": ".join, headers), "\r\n"]).encode(errors="surrogateescape")


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data) if data else b""


def refusal(error: RelayError) -> web.Response:
    headers, body = _notice(error)
    response = web.Response(status=error.status, headers=headers, body=body)
    if error.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        response.force_close()  # The next request might be a CONNECT, which only a new connection can take.
    return response


def raw_refusal(error: RelayError) -> bytes:
    headers, body = _notice(error)
    framing = (("Content-Length", str(len(body))), ("Connection", "close"))
    return head(f"HTTP/1.1 {error.status} {HTTPStatus(error.status).phrase}", headers + framing) + body


def _notice(error: RelayError) -> tuple[Headers, bytes]:
    headers: Headers = (
        ("Content-Type", "text/plain; charset=utf-8"),
        ("Cache-Control", "no-store"),
        ("X-Content-Type-Options", "nosniff"),
        (OWN_HEADER, "proxy"),
    )
    if error.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        headers += (("Proxy-Authenticate", 'Basic realm="Revoir"'),)
    return headers, f"Revoir: {error}.\n".encode()
