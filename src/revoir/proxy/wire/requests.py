"""A client's request, read strictly, and the answers that the proxy makes itself.

Whatever two programs might read differently is refused, so no request can hide another from the proxy. No refusal
quotes the request, which may hold a URL or a credential.
"""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from http.client import responses

import httptools

from revoir.model import limits
from revoir.model.gaps import Cause, Gap
from revoir.model.http.headers import Headers, header
from revoir.proxy.failures import RelayError
from revoir.proxy.wire import messages
from revoir.proxy.wire.connections import TcpConnection
from revoir.proxy.wire.messages import ChunkedBody, IncomingBody
from revoir.record.privacy.filter import OWN_HEADER

_LINE = re.compile(rb"(?:\r\n)?(%b) ([^\x00- ]++) (HTTP/1\.[01])\r\n" % messages.TOKEN.encode())
_LINE_BYTES = 4 * limits.URL_CHARACTERS
_INVALID = 400, "the request is not valid HTTP"
_HEAD_BYTES = 2 * limits.HEADER_BYTES + 4 * limits.URL_CHARACTERS  # Before its parts are held to their own limits.
_TOO_LARGE = 431, "the request's URL or headers are too large"


@dataclass(frozen=True, slots=True)
class OwnResponse:
    """If `body` is an iterator, which may block, the headers state its length."""

    status: int
    headers: Headers = ()
    body: bytes | Iterator[bytes] = b""


def refusal(error: RelayError) -> OwnResponse:
    headers: Headers = (
        ("Content-Type", "text/plain; charset=utf-8"),
        ("Cache-Control", "no-store"),
        ("X-Content-Type-Options", "nosniff"),
        (OWN_HEADER, "proxy"),
    )
    challenge = (("Proxy-Authenticate", 'Basic realm="Revoir"'),) if error.status == 407 else ()
    return OwnResponse(error.status, headers + challenge, f"Revoir: {error}.\n".encode())


@dataclass(slots=True)
class ClientRequest:
    """`target` is exactly as it was sent. `silence` is how long the client may stall in a body."""

    connection: TcpConnection
    silence: float
    body: IncomingBody
    method: str = "GET"
    target: str = ""
    headers: Headers = ()
    is_modern: bool = True
    keeps_alive: bool = False

    async def read_body(self) -> bytes:
        """The next bytes, or none at the end."""
        try:
            return await self.body.read(self.silence)
        except OSError as error:
            self.keeps_alive = False
            if isinstance(error, TimeoutError):
                raise RelayError(408, Gap(Cause.CLIENT_STOPPED_SENDING)) from None
            raise RelayError(400, Gap(Cause.BAD_REQUEST_BODY)) from None

    def head_of_answer(self, status: int, reason: str, headers: Headers) -> bytes:
        if not (self.keeps_alive and self.is_modern):
            headers += (("Connection", "keep-alive" if self.keeps_alive else "close"),)
        return messages.head(f"HTTP/1.1 {status} {reason}", headers)

    async def drain(self) -> None:
        """Waits while the client is slow to take what was written."""
        try:
            await self.connection.drain(self.silence)
        except OSError as error:
            self.connection.reset()
            cause = Cause.CLIENT_STOPPED_READING if isinstance(error, TimeoutError) else Cause.CLIENT_LEFT
            raise RelayError(408, Gap(cause)) from None

    async def answer(self, response: OwnResponse) -> None:
        status, headers, body = response.status, response.headers, response.body
        self.keeps_alive &= status != 407
        if isinstance(body, bytes) and status not in (204, 304):
            headers += (("Content-Length", str(len(body))),)
        body = b"" if self.method == "HEAD" else body
        start = self.head_of_answer(status, responses.get(status, ""), headers)
        if isinstance(body, bytes):
            self.connection.write(start, body)
            return
        self.connection.write(start)
        while (data := await asyncio.to_thread(next, body, None)) is not None:
            self.connection.write(data)
            await self.drain()


async def read_request(connection: TcpConnection, silence: float) -> ClientRequest:
    if (head := await connection.read_head(_HEAD_BYTES)) is None:
        raise RelayError(*_TOO_LARGE)
    if not (line := _LINE.match(head)):
        raise RelayError(*_INVALID)
    if line.end() > _LINE_BYTES:
        raise RelayError(*_TOO_LARGE)
    headers, length = _checked(head[line.start(3) :])
    body = ChunkedBody(connection, is_lenient=False) if length is None else IncomingBody(connection, length)
    method, target = line[1].decode().upper(), line[2].decode(errors="surrogateescape")
    is_modern = line[3] == b"HTTP/1.1"
    keeps_alive = messages.keeps_alive(headers, is_modern=is_modern)
    return ClientRequest(connection, silence, body, method, target, headers, is_modern, keeps_alive)


@lru_cache(maxsize=16)  # A page's images, say, are all asked for with the same headers.
def _checked(from_version: bytes) -> tuple[Headers, int | None]:
    """The headers, and the body's length unless it comes in chunks."""
    try:
        with suppress(httptools.HttpParserUpgrade):  # llhttp knows only some methods, and no `http://#date=1996#`.
            httptools.HttpRequestParser(None).feed_data(b"PUT / " + from_version)
    except httptools.HttpParserError:
        raise RelayError(*_INVALID) from None
    headers = messages.fields(text := from_version.decode(errors="surrogateescape"))
    size = sum(len(name) + len(value) for name, value in headers) if len(text) > limits.HEADER_BYTES else 0
    if size > limits.HEADER_BYTES or len(headers) > limits.PROXY_HEADERS:
        raise RelayError(*_TOO_LARGE)
    coding = header(headers, "transfer-encoding")
    is_coding_known = coding is None or (coding.lower() == "chunked" and text.startswith("HTTP/1.1"))
    is_line_for_field = text.count("\n") == text.count("\r\n") == len(headers) + 2
    if not (is_coding_known and is_line_for_field) or "," in (header(headers, "host") or ""):
        raise RelayError(*_INVALID)
    return headers, None if coding else int((header(headers, "content-length") or "").lstrip("0") or 0)
