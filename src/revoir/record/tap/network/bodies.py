"""Gets a body's original bytes from the browser, or says why not.

The browser's network process keeps bodies as they came. It never sees those from the memory cache or a service worker,
nor the first document of a tab that opened on its own, nor one asked for in the instant of a `Renewal`. For these the
page's process answers, and it gives text already decoded. Text that does not come to the size that the page read is
replaced by the copy that first crossed the network or that a service worker keeps, or else encoded again, and marked
unless no other bytes are possible.
"""

import base64
import codecs
import contextlib
from collections.abc import Iterable
from dataclasses import replace

import webencodings
from cachetools import FIFOCache

from revoir.browser.cdp import CdpError, Json, Session, bytes_of
from revoir.model import limits
from revoir.model.addresses.urls import without_fragment
from revoir.model.gaps import Cause, Gap
from revoir.model.http.body import Body
from revoir.model.http.headers import charset, header
from revoir.model.values import Exchange, Kind
from revoir.record.tap.network.open_exchange import OpenExchange, header_pairs

_REQUESTS_REMEMBERED = 10_000
MISSED = Gap(Cause.MISSED)

_IN_MEMORY_CACHE = (Kind.STYLE, Kind.SCRIPT, Kind.IMAGE, Kind.FONT)


class OriginalRequests:
    """Which request brought each recent answer over the network, for when a cache or service worker gives it again.

    Requests that are not recorded count too: what a page loaded in a pause, or as it was left, is in the memory cache
    for the next page. Only hashes and request ids are held. A request and its wire's headers may come in either order.
    """

    def __init__(self) -> None:
        self._asked: FIFOCache[str, int] = FIFOCache(_REQUESTS_REMEMBERED)
        self._editions: FIFOCache[str, int] = FIFOCache(_REQUESTS_REMEMBERED)
        self._requests: FIFOCache[tuple[int, int], str] = FIFOCache(_REQUESTS_REMEMBERED)

    def asked(self, event: Json) -> None:
        """Takes `Network.requestWillBeSent`."""
        sent = event["request"]
        self._asked[event["requestId"]] = hash((sent["method"], without_fragment(sent["url"])))
        self._join(event["requestId"])

    def answered(self, event: Json) -> None:
        """Takes `Network.responseReceivedExtraInfo`, which comes even after the page has stopped reporting."""
        if event["statusCode"] == 200:
            self._editions[event["requestId"]] = _edition(event)
            self._join(event["requestId"])

    def request_id(self, again: OpenExchange) -> str | None:
        if again.response is None:
            return None
        return self._requests.get((hash((again.request.method, again.request.url)), _edition(again.response)))

    def _join(self, request_id: str) -> None:
        if request_id in self._asked and request_id in self._editions:
            self._requests[self._asked[request_id], self._editions[request_id]] = request_id


def shows_own_bytes(media_type: str) -> bool:
    """Whether a page's process holds a document of this type itself, and not a viewer that it made for it."""
    return media_type != "application/pdf" and not media_type.startswith(("audio/", "video/"))


async def finished(open_exchange: OpenExchange, originals: OriginalRequests) -> Exchange:
    """The exchange of a request that ran to its end."""
    if open_exchange.bodiless:
        return open_exchange.exchange(Body())
    # The memory cache revalidates only what it holds whole. The archive may never have been given that copy.
    is_confirmed = open_exchange.status == 304 and open_exchange.kind in _IN_MEMORY_CACHE
    if is_confirmed and (first := await _first_copy(open_exchange, originals)):
        return open_exchange.exchange(Body(first))
    if open_exchange.is_late and open_exchange.response and not shows_own_bytes(open_exchange.response["mimeType"]):
        return open_exchange.exchange(None, MISSED)
    streamed = await _streamed(open_exchange)
    if streamed and streamed.size == open_exchange.received > 0:
        return open_exchange.exchange(streamed)
    if open_exchange.stream and open_exchange.stream.error:
        return open_exchange.exchange(streamed, open_exchange.stream.error)
    if open_exchange.is_too_large:
        return open_exchange.exchange(
            None, Gap(Cause.OVER_BROWSER_LIMIT, f"{limits.BROWSER_BODY_BYTES // limits.MIB} MiB")
        )
    try:
        answer = await held_by_browser(open_exchange)
    except CdpError:
        if open_exchange.status == 304:
            return open_exchange.exchange(None)
        if open_exchange.from_memory and (first := await _whole_first_copy(open_exchange, originals)):
            return open_exchange.exchange(Body(first))
        gone = open_exchange.session.closed
        return open_exchange.exchange(None, Gap(Cause.CLOSED_FIRST) if gone else Gap(Cause.NOT_HELD))
    return await _checked(open_exchange, answer, originals)


async def cut_short(open_exchange: OpenExchange, cause: Gap) -> Exchange:
    """The exchange of a request that failed or was left open, with as much of its body as is known."""
    if open_exchange.response is None:
        return open_exchange.exchange(None, cause)
    if open_exchange.bodiless:  # The browser calls it an abort when there is nothing to read.
        return open_exchange.exchange(Body())
    body = await _streamed(open_exchange)
    if open_exchange.stream and open_exchange.stream.error:
        return open_exchange.exchange(body, open_exchange.stream.error)
    if not (body and body.size) and open_exchange.wire_index is not None:
        data = await unread_bytes(open_exchange) or open_exchange.unread
        body = Body(data) if data else None
    if body and body.size == open_exchange.declared_size:
        return open_exchange.exchange(body)
    return open_exchange.exchange(body if body and body.size else None, cause)


async def unread_bytes(open_exchange: OpenExchange) -> bytes | None:
    with contextlib.suppress(CdpError):
        data = bytes_of(await held_by_browser(open_exchange), "body")
        # Until the network process has all of a PDF, the page's process answers with the HTML around its viewer.
        is_viewer = open_exchange.is_shown_pdf and len(data) == open_exchange.received and b"%PDF-" not in data[:1024]
        return None if is_viewer else data
    return None


def pdf_gap(data: bytes, declared_size: int | None) -> Gap | None:
    """The browser does not report that a PDF in its viewer broke off."""
    is_cut = len(data) < declared_size if declared_size else data.startswith(b"%PDF-") and b"%%EOF" not in data[-1024:]
    return Gap(Cause.BROKE_OFF) if is_cut else None


async def held_by_browser(open_exchange: OpenExchange) -> Json:
    """A frame or worker may be gone, but the tab around it can still ask the network process."""
    session = open_exchange.session
    while True:
        try:
            return await session.call("Network.getResponseBody", requestId=open_exchange.id)
        except CdpError:
            if not session.closed or session.parent is None or session.parent.id is None:
                raise
            session = session.parent


async def page_charset(session: Session) -> str | None:
    """What a page reads text as when no header says."""
    with contextlib.suppress(CdpError):
        return str(await session.evaluate("document.characterSet"))
    return None


async def _streamed(open_exchange: OpenExchange) -> Body | None:
    if open_exchange.stream is None:
        return None
    with contextlib.suppress(CdpError):
        await open_exchange.stream.started
    return open_exchange.stream.body


async def _first_copy(open_exchange: OpenExchange, originals: OriginalRequests) -> bytes | None:
    """The same answer as it first crossed the network."""
    if request_id := originals.request_id(open_exchange):
        with contextlib.suppress(CdpError):
            return await open_exchange.session.response_body(request_id)
    return None


async def _whole_first_copy(open_exchange: OpenExchange, originals: OriginalRequests) -> bytes | None:
    copy = await _first_copy(open_exchange, originals)
    return copy if copy and len(copy) in (open_exchange.size, open_exchange.declared_size) else None


async def _workers_copy(open_exchange: OpenExchange) -> bytes | None:
    """The answer as it lies in the service worker's cache that it came from."""
    session, response = open_exchange.session, open_exchange.response or {}
    if (name := response.get("cacheStorageCacheName")) is None:
        return None
    with contextlib.suppress(CdpError):
        origin = await session.evaluate("location.origin")
        for cache in (await session.call("CacheStorage.requestCacheNames", securityOrigin=origin))["caches"]:
            if cache["cacheName"] == name:
                asked = {"cacheId": cache["cacheId"], "requestURL": response["url"], "requestHeaders": []}
                answer = await session.call("CacheStorage.requestCachedResponse", **asked)
                return base64.b64decode(answer["response"]["body"])
    return None


async def _checked(open_exchange: OpenExchange, answer: Json, originals: OriginalRequests) -> Exchange:
    data, size, exchange = bytes_of(answer, "body"), open_exchange.size, open_exchange.exchange(None)
    revalidated = exchange.status == 304
    if open_exchange.may_be_abandoned:
        cause = Gap(Cause.ABANDONED, str(exchange.status))
        return replace(exchange, body=Body(data) if data else None, error=cause)
    text = answer["body"]
    if data and (answer["base64Encoded"] or _is_as_sent(open_exchange, text, len(data))):
        return replace(exchange, body=Body(data))
    if not data and not size:
        return replace(exchange, body=None if revalidated else Body())
    if copy := await _whole_first_copy(open_exchange, originals):
        return replace(exchange, body=Body(copy))
    body, gap = await _restored(open_exchange, text) if text else (None, Gap(Cause.NOT_HELD))
    if revalidated and gap:
        return exchange  # The archive has its own copy.
    return replace(exchange, body=body, error=gap)


def _is_as_sent(open_exchange: OpenExchange, text: str, size: int) -> bool:
    """The network process gives text only if that is its bytes. Decoded text is beyond doubt only if it is ASCII."""
    if open_exchange.is_held_decoded:
        return size == open_exchange.size and text.isascii()
    return open_exchange.size in (0, size) and "\ufffd" not in text


async def _restored(open_exchange: OpenExchange, text: str) -> tuple[Body | None, Gap | None]:
    size, of_page = open_exchange.size, await page_charset(open_exchange.session)
    declared = charset(header(open_exchange.exchange(None).headers, "content-type"))
    # The worker may have put a newer edition in its place.
    if (copy := await _workers_copy(open_exchange)) and len(copy) == size and reads_as(copy, text, (declared, of_page)):
        return Body(copy), None
    return encoded_again(text, size, declared or (of_page if open_exchange.kind is Kind.DOCUMENT else None), of_page)


REENCODED = Gap(Cause.REENCODED)

_BYTE_ORDER_MARK = "\ufeff"
_UNICODE = ("utf-8", "utf-16le", "utf-16be")
# Each of these has several spellings for some characters.
_AMBIGUOUS = ("big5", "euc-jp", "euc-kr", "gb18030", "gbk", "iso-2022-jp", "shift_jis")


def _as_control_characters(error: UnicodeError) -> tuple[bytes, int]:
    """Browsers read the five bytes that windows-1252 leaves out as the control characters of the same number."""
    assert isinstance(error, UnicodeEncodeError)
    return error.object[error.start : error.end].encode("latin-1"), error.end


codecs.register_error("revoir-c1", _as_control_characters)


def encoded_again(text: str, size: int, declared: str | None, likely: str | None) -> tuple[Body | None, Gap | None]:
    """`size` is that of the original, or 0 if unknown. `likely` is the charset to try if none was `declared`."""
    charset = declared or likely
    if not size:
        return Body(_encoded(text, charset) or text.encode(errors="replace")), REENCODED
    marked = (
        _encoded(_BYTE_ORDER_MARK + text, label)
        for label in dict.fromkeys([_name(charset), *_UNICODE])
        if label in _UNICODE
    )
    fitting = _of_size(size, [_encoded(text, charset), _encoded(text, "utf-8"), *marked])
    if not fitting:
        guesses = _of_size(size, [_encoded(text, likely), _encoded(text, "windows-1252")])
        return (Body(guesses[0]), REENCODED) if guesses else (None, Gap(Cause.ONLY_DECODED))
    is_utf8 = fitting[0].removeprefix(codecs.BOM_UTF8) == _encoded(text, "utf-8")
    has_one_spelling = is_utf8 or (declared and _name(declared) not in _AMBIGUOUS)
    # U+FFFD may stand for bytes that were no character.
    is_certain = len(fitting) == 1 and has_one_spelling and "\ufffd" not in text
    return Body(fitting[0]), None if is_certain else REENCODED


def reads_as(data: bytes, text: str, charsets: Iterable[str | None]) -> bool:
    encodings = filter(None, (webencodings.lookup(label or "") for label in ("utf-8", *charsets, "windows-1252")))
    return any(webencodings.decode(data, encoding)[0] == text for encoding in encodings)


def _of_size(size: int, candidates: list[bytes | None]) -> list[bytes]:
    return [data for data in dict.fromkeys(candidates) if data and len(data) == size]


def _name(label: str | None) -> str | None:
    encoding = webencodings.lookup(label or "")
    return str(encoding.name) if encoding else None


def _encoded(text: str, label: str | None) -> bytes | None:
    if encoding := webencodings.lookup(label or ""):
        errors = "revoir-c1" if encoding.name == "windows-1252" else "strict"
        with contextlib.suppress(UnicodeError):
            return bytes(encoding.codec_info.encode(text, errors)[0])
    return None


def _edition(response: Json) -> int:
    headers = header_pairs(response["headers"])
    return hash(header(headers, "etag") or header(headers, "last-modified") or header(headers, "date"))
