"""What to send to a client that asked for a stored exchange at its original URL."""

import re
from dataclasses import dataclass, replace

from revoir.model.http.headers import Headers, header
from revoir.model.stored import StoredExchange
from revoir.replay.content import Content, is_cut_short
from revoir.replay.resolver import Resolution

_OF_THE_TRANSFER = """connection keep-alive proxy-connection proxy-authenticate proxy-authentication-info te trailer
    transfer-encoding upgrade content-encoding content-length content-md5 content-digest digest repr-digest"""
# The past must leave nothing behind in the client, and send it nowhere else.
_OF_LASTING_EFFECT = """set-cookie set-cookie2 clear-site-data www-authenticate strict-transport-security alt-svc
    alternate-protocol public-key-pins public-key-pins-report-only expect-ct accept-ch critical-ch use-as-dictionary
    nel report-to reporting-endpoints content-security-policy-report-only set-login
    cache-control expires pragma age surrogate-control cdn-cache-control access-control-max-age"""
_DROPPED = frozenset(f"{_OF_THE_TRANSFER} {_OF_LASTING_EFFECT}".split())
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_RANGE = re.compile(r"\s*bytes=\s*(\d{0,18})-(\d{0,18})\s*", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Response:
    """The body is `content.stream(start, end)`. The headers include Content-Length."""

    status: int
    headers: Headers
    start: int
    end: int


def stored_response(
    resolution: Resolution, content: Content | None, range_header: str | None, most: int | None = None
) -> Response | None:
    """None if the bytes asked for were not recorded. The answer to a range is cut to `most` bytes."""
    exchange = resolution.exchange
    if content is None or content.status < 200:
        return None
    headers = _replayed_headers(exchange.headers)
    if content.status != 206:  # One piece of a body of unknown length can only be repeated as it came.
        headers = tuple(pair for pair in headers if pair[0].lower() != "content-range")
    part = part_asked_for(exchange, content, range_header, most)
    return part and replace(part, headers=headers + part.headers)


def part_asked_for(
    exchange: StoredExchange, content: Content, range_header: str | None, most: int | None = None
) -> Response | None:
    """As `stored_response`, with only the headers that give its extent."""
    if content.status == 200 and (wanted := _wanted_range(range_header, content.size)) is not None:
        return _part(content, wanted, most)
    if not content.complete or is_cut_short(exchange, content):
        return None
    length = () if content.status in (204, 304) else (("Content-Length", str(content.size)),)
    return Response(content.status, length, 0, content.size if length else 0)


def gap_cause(exchange: StoredExchange) -> str:
    """Why `stored_response` gave None."""
    return str(exchange.error or "only part of it was loaded")


def _replayed_headers(stored: Headers) -> Headers:
    dropped = _DROPPED | {name.strip().lower() for name in (header(stored, "connection") or "").split(",")}
    kept = (pair for pair in stored if _NAME.fullmatch(pair[0]) and pair[0].lower() not in dropped)
    return (*((name, _CONTROL.sub(" ", value)) for name, value in kept), ("Cache-Control", "no-store"))


def _part(content: Content, wanted: range, most: int | None) -> Response | None:
    if not wanted:
        return Response(416, (("Content-Range", f"bytes */{content.size}"), ("Content-Length", "0")), 0, 0)
    start, end = wanted.start, min(wanted[:most].stop, content.available_end(wanted.start))
    if end <= start:
        return None
    extent = (("Content-Range", f"bytes {start}-{end - 1}/{content.size}"), ("Content-Length", str(end - start)))
    return Response(206, extent, start, end)


def _wanted_range(range_header: str | None, size: int) -> range | None:
    """HTTP lets a server ignore a Range that it does not understand, or one of several parts."""
    found = _RANGE.fullmatch(range_header or "")
    if not found or not any(found.groups()):
        return None
    if not found[1]:
        return range(max(0, size - int(found[2])), size)
    if found[2] and int(found[2]) < int(found[1]):
        return None
    return range(int(found[1]), min(int(found[2] or size) + 1, size))
