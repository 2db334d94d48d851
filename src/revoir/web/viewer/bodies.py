"""Stored bytes as a response: streamed, with ranges."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from itertools import islice

from aiohttp import web

from revoir.model.http.body import CHUNK_BYTES
from revoir.model.stored import StoredExchange
from revoir.replay.content import Content, is_cut_short
from revoir.web.batches import Step, Steps, finished
from revoir.web.guard import policies
from revoir.web.responses import notice

_PIECES_PER_CHUNK = 500


def stored_bytes(
    request: web.Request, exchange: StoredExchange, content: Content | None, content_type: str | None, policy: str
) -> web.Response:
    return finished(stored_bytes_in_steps(request, exchange, content, content_type, policy))


def stored_bytes_in_steps(
    request: web.Request, exchange: StoredExchange, content: Content | None, content_type: str | None, policy: str
) -> Steps:
    if content is None:
        return gap_notice(request, exchange)
    headers = {policies.CSP: policy, "Accept-Ranges": "bytes"}
    if content_type and content_type.isascii() and content_type.isprintable():
        headers["Content-Type"] = content_type
    status, start, end = content.status, 0, content.size
    if status == 200 and (wanted := _wanted_range(request, content.size)) is not None:
        status, start, end = 206, wanted.start, min(wanted.stop, content.available_end(wanted.start))
        if not wanted:
            return web.Response(status=416, headers={"Content-Range": f"bytes */{content.size}"})
        if end <= start:
            return gap_notice(request, exchange)
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{content.size}"
    elif not content.complete or is_cut_short(exchange, content):
        return gap_notice(request, exchange)
    headers["Content-Length"] = str(end - start)
    if end - start > CHUNK_BYTES or request.method == "HEAD":  # A stream is read only as it is sent.
        return web.Response(status=status, headers=headers, body=_in_threads(content.stream(start, end)))
    chunks = []
    for decoded in content.fetch(start, end):
        yield Step.DECODING
        chunks.append(decoded())
        yield Step.PYTHON
    return web.Response(status=status, headers=headers, body=b"".join(chunks))


def streamed_text(pieces: Iterator[str], content_type: str) -> web.Response:
    """The pieces are made on worker threads, as fast as the client reads them."""
    chunks = iter(lambda: "".join(islice(pieces, _PIECES_PER_CHUNK)).encode(), b"")
    return web.Response(body=_in_threads(chunks), headers={"Content-Type": content_type})


def gap_notice(request: web.Request, exchange: StoredExchange) -> web.Response:
    cause = exchange.problem or "only part of it was loaded"
    return notice(request, 502, "This was not recorded in full", f"{exchange.url}: {cause}")


def _wanted_range(request: web.Request, size: int) -> range | None:
    """HTTP lets a server ignore a Range that it does not understand. We give no validator that If-Range could match."""
    if "Range" not in request.headers or "If-Range" in request.headers:
        return None
    try:
        return range(size)[request.http_range]
    except ValueError:
        return None


async def _in_threads(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while (chunk := await asyncio.to_thread(next, chunks, None)) is not None:
        yield chunk
