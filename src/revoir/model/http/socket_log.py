"""How a WebSocket is stored: as a run of exchanges, each a *part* whose body lists the events of half a second.

A part has a time and a visit of its own, so whatever deletes a time or a route takes just its messages. The list is
MessagePack, in which a message's bytes stand as they are, for whatever searches bodies for secrets.
"""

import re

import msgspec

from revoir.model.http.headers import Headers, header

METHOD = "CONNECT"  # As in HTTP/2. With GET, a socket at a page's own address would be taken for that page.
PART_MICROSECONDS = 500_000

_CONTENT_TYPE = "application/vnd.revoir.websocket+msgpack"
_PART_HEADER = "revoir-socket-part"
_PART = re.compile(r"(\d{1,18})/(\d{1,9})")


class SocketOpened(msgspec.Struct, frozen=True, tag="opened"):
    """`protocol` is the chosen one's place among those offered, since a page may offer a token as one."""

    at: int
    protocol: int | None = None


class SocketSent(msgspec.Struct, frozen=True, tag="sent", omit_defaults=True):
    """The privacy filter puts digests of its `topic` and `ids` in the place of `data`."""

    at: int
    data: bytes = b""
    topic: int = 0
    ids: tuple[int, ...] = ()


class SocketReceived(msgspec.Struct, frozen=True, tag="received"):
    at: int
    is_text: bool
    data: bytes


class SocketClosed(msgspec.Struct, frozen=True, tag="closed"):
    at: int
    code: int = 1000


SocketEvent = SocketOpened | SocketSent | SocketReceived | SocketClosed

_DECODER = msgspec.msgpack.Decoder(list[SocketEvent])


def packed_events(events: list[SocketEvent]) -> bytes:
    return msgspec.msgpack.encode(events)


def events_in(body: bytes) -> list[SocketEvent] | None:
    """None if it is no such list, as an imported file may claim."""
    try:
        return _DECODER.decode(body)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None


def part_headers(opened: int, number: int) -> Headers:
    return ("Content-Type", _CONTENT_TYPE), (_PART_HEADER, f"{opened}/{number}")


def part_of(headers: Headers) -> tuple[int, int] | None:
    """When its socket opened, and how many parts came before it."""
    found = _PART.fullmatch(header(headers, _PART_HEADER) or "")
    return (int(found[1]), int(found[2])) if found else None


def protocols_in(headers: Headers) -> list[str]:
    lists = (value for name, value in headers if name.lower() == "sec-websocket-protocol")
    return [protocol.strip() for protocols in lists for protocol in protocols.split(",")]


def handshake_url(url: str) -> str:
    """`wss://a/` is stored as `https://a/`, so that all that names a site or a path covers its sockets."""
    return "http" + url.removeprefix("ws") if url.startswith(("ws:", "wss:")) else url
