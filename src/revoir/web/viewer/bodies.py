"""Stored bytes as a response: streamed, with ranges."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from itertools import islice

from aiohttp import web

from revoir.model.http.body import CHUNK_BYTES
from revoir.model.stored import StoredExchange
from revoir.replay.content import Content, part_asked_for
from revoir.web.guard import policies
from revoir.web.responses import notice

_PIECES_PER_CHUNK = 500


def stored_bytes(
    request: web.Request, exchange: StoredExchange, content: Content | None, content_type: str | None, policy: str
) -> web.Response:
    if content is None:
        return gap_notice(request, exchange)
    headers = {policies.CSP: policy, "Accept-Ranges": "bytes"}
    if content_type and content_type.isascii() and content_type.isprintable():
        headers["Content-Type"] = content_type
    wanted = None if "If-Range" in request.headers else request.headers.get("Range")  # We give no validator to match.
    if not (part := part_asked_for(exchange, content, wanted)):
        return gap_notice(request, exchange)
    status, start, end = part.status, part.start, part.end
    headers.update(part.headers)
    if end - start > CHUNK_BYTES or request.method == "HEAD":  # A stream is read only as it is sent.
        return web.Response(status=status, headers=headers, body=in_threads(content.stream(start, end)))
    return web.Response(status=status, headers=headers, body=b"".join(content.stream(start, end)))


def streamed_text(pieces: Iterator[str], content_type: str) -> web.Response:
    """The pieces are made on worker threads, as fast as the client reads them."""
    chunks = iter(lambda: "".join(islice(pieces, _PIECES_PER_CHUNK)).encode(), b"")
    return web.Response(body=in_threads(chunks), headers={"Content-Type": content_type})


def gap_notice(request: web.Request, exchange: StoredExchange) -> web.Response:
    cause = exchange.problem or "only part of it was loaded"
    return notice(request, 502, "This was not recorded in full", f"{exchange.url}: {cause}")


async def in_threads(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while (chunk := await asyncio.to_thread(next, chunks, None)) is not None:
        yield chunk
