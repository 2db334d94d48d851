"""A stored exchange as HTTP/1.1 messages. The headers are made true to the body as it is stored: decoded and whole."""

import re
from dataclasses import dataclass
from functools import lru_cache
from http.client import responses
from string import punctuation
from urllib.parse import quote, urlsplit

from revoir.formats.exporting.export import Export
from revoir.model.http.body import Body, LazyBody
from revoir.model.http.headers import Headers, header, without
from revoir.model.redaction.secrets import REDACTED, is_redacted
from revoir.model.stored import StoredExchange
from revoir.replay.content import content_of

_OF_THE_TRANSFER = frozenset(
    {"content-encoding", "content-length", "transfer-encoding", "trailer"}
    | {"content-md5", "content-digest", "digest", "repr-digest", "x-orig-content-encoding"}
)
_is_name = lru_cache(256)(re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII).fullmatch)
_PLAIN = re.compile("[!-~]*")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


@dataclass(frozen=True, slots=True)
class Messages:
    """`exchange` is without its secrets. With `is_joined`, the body is put together from ranges, as one download."""

    exchange: StoredExchange
    request: bytes
    response: bytes
    status: int
    body: Body
    is_as_stored: bool
    is_joined: bool
    is_cut_short: bool


def messages_of(job: Export, stored: StoredExchange) -> Messages | None:
    """None for a gap with no bytes at all."""
    content = content_of(job.archive, stored)
    if content is None:
        return None
    assert stored.status is not None
    status, body = stored.status, job.archive.bodies.lazy(stored.body) if stored.body else Body()
    is_joined = content.complete and (content.status, content.size) != (status, body.size)
    if is_joined:  # Named by its pieces, since only reading them all gives its digest.
        status, body = content.status, LazyBody(content.size, content.fingerprint, content.stream)
    exchange, cleaned = job.filter.exchange(stored, body if is_joined else None)
    body = cleaned or body
    asked, answered = without(exchange.request_headers, _OF_THE_TRANSFER), without(exchange.headers, _OF_THE_TRANSFER)
    if is_joined:
        asked, answered = without(asked, {"range", "if-range"}), without(answered, {"content-range"})
    # A client that replays this must not be given a stand-in as its cookie.
    answered = tuple(pair for pair in answered if not is_redacted(pair[1]))
    if body.size or (status >= 200 and status not in (204, 304)):
        answered += (("Content-Length", str(body.size)),)
    response = head(f"HTTP/1.1 {status} {responses.get(status, 'Unknown')}", answered)
    is_cut_short = bool(exchange.error) and not is_joined
    return Messages(exchange, _request(exchange, asked), response, status, body, not cleaned, is_joined, is_cut_short)


def as_uri(url: str) -> str:
    return url if _PLAIN.fullmatch(url) else quote(url, safe=punctuation, errors="replace")


def head(first_line: str, headers: Headers) -> bytes:
    """No text from a site can add a line."""
    lines = [first_line, *[f"{name}: {value}" for name, value in headers if _is_name(name)]]
    if not "".join(lines).isprintable():
        lines = [_CONTROL.sub(" ", line) for line in lines]
    return "\r\n".join([*lines, "", ""]).encode(errors="replace")


def _request(exchange: StoredExchange, headers: Headers) -> bytes:
    """Without its body, which is never stored, and without the digests that would tell one session from another."""
    parts = urlsplit(as_uri(exchange.url))
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    host = () if header(headers, "host") else (("Host", parts.netloc),)
    plain = tuple((name, REDACTED if is_redacted(value) else value) for name, value in headers)
    return head(f"{exchange.method} {target} HTTP/1.1", host + plain)
