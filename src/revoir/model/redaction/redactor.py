"""Replacing the secrets in bodies, renderings, text and URLs, and in the pieces of a stream that is still open."""

import base64
import codecs
import json
import re
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from cachetools import FIFOCache

from revoir.model import limits
from revoir.model.http.body import Body
from revoir.model.http.headers import Headers, header, media_type, without
from revoir.model.http.socket_log import SocketEvent, SocketReceived, events_in, packed_events
from revoir.model.redaction import policy_hashes
from revoir.model.redaction.detection import recovery_codes
from revoir.model.redaction.detection.findings import SecretFinding, SecretKind, SecretSpan
from revoir.model.redaction.detection.forms import FormSearch
from revoir.model.redaction.detection.names import is_for_signing_in
from revoir.model.redaction.detection.randomness import is_random
from revoir.model.redaction.detection.tables import DelimitedText
from revoir.model.redaction.known import KnownValues, is_worth_knowing
from revoir.model.redaction.learning import unnamed_tokens
from revoir.model.redaction.scope import Treatment, declared_codec, is_static_type, treatment_of, wide_codec
from revoir.model.redaction.stand_ins import PASSWORD_STAND_IN, REDACTED, StandIns, with_claims, without_claims
from revoir.model.values import Exchange, Kind

T = TypeVar("T")

_DIGEST_HEADERS = ("content-md5", "content-digest", "digest", "repr-digest")
_SIGNED_JWT = re.compile(r"eyJ[\w-]+=*\.([\w-]+)=*\.[\w-]{16,}")
_ROOM_FOR_SECRET = re.compile(r"[=%@]|[^/]{16}")
_BEFORE_NUMBERS = re.compile(rb'(?:(\\*"|&quot;)\s*:\s*\[?|^\s*\[)$')
_AFTER_NUMBER = re.compile(rb"(?:\s|\\n)*+[,\]}]")
_KEY_END_BYTES = 40
_BODIES_REMEMBERED = 2000
_OVERLAP = 2 * limits.SECRET_BYTES

_WORD_BACKWARDS = re.compile(rb"[\w+/=.~%\\-]*")
_OPEN_FIELD = re.compile(rb"<(?:input|meta)\b[^<>]*$", re.IGNORECASE)
_HARMLESS_START = 3


@dataclass(frozen=True, slots=True)
class Redacted(Generic[T]):
    """With no findings, `value` is what was given."""

    value: T
    findings: tuple[SecretFinding, ...] = ()


@dataclass(slots=True)
class ContentSearch:
    """How one piece of content is searched and changed, and what has been found in it."""

    known: KnownValues | None = None
    codec: str = "utf-8"
    signs_in: bool = False
    answers_password: bool = False
    names_codes: bool = False  # Whether its address says that it holds recovery codes.
    is_url: bool = False
    keeps_length: bool = False  # For a range of a file, and for binary data that states its own lengths.
    is_for_replay: bool = False  # Whether the page's scripts will read the stand-ins.
    findings: dict[SecretFinding, None] = field(default_factory=dict)


class Redactor:
    """With `csrf`, the values that guard forms go too. They open nothing by themselves, so only exports lose them.

    `known` is always that of the content's own site. The tokens found in a body are added to it.
    """

    def __init__(self, stand_ins: StandIns, *, csrf: bool = False) -> None:
        self._stand_ins = stand_ins
        self._csrf = csrf
        self._plain_bodies: FIFOCache[bytes, None] = FIFOCache(_BODIES_REMEMBERED)
        self._remembering = threading.Lock()

    def exchange(
        self, exchange: Exchange, known: KnownValues | None = None, *, sent_password: bool = False
    ) -> Redacted[Exchange]:
        """Its body, of any size, and the headers that describe it. Scripts, style sheets and media stay as they are."""
        content_type = header(exchange.headers, "content-type")
        if not exchange.body or not exchange.body.size or is_static_type(content_type, exchange.kind):
            return Redacted(exchange)
        reading = reading_of(exchange, known, sent_password=sent_password)
        if exchange.kind is Kind.SOCKET and (events := events_in(exchange.body.read())) is not None:
            return self._socket_part(exchange, events, reading)
        if self._is_plain(exchange.body.sha256, reading) and not (known and any(known.values())):
            return Redacted(exchange)  # An import would have to unpack it to read it.
        start = next(exchange.body.chunks())
        treatment = treatment_of(content_type, exchange.kind, exchange.request.url, start)
        if not (body := self._body(exchange.body, content_type, treatment, reading)):
            return Redacted(exchange)
        headers = _describing(exchange.headers, body.size - exchange.body.size, reading)
        if media_type(content_type) == "text/html" and not reading.keeps_length:
            hashes = policy_hashes.changed(start, next(body.chunks()), headers)
            headers, body = policy_hashes.renewed(hashes, headers, body)
        return Redacted(replace(exchange, body=body, headers=headers, redacted=True), tuple(reading.findings))

    def _socket_part(self, part: Exchange, events: list[SocketEvent], reading: ContentSearch) -> Redacted[Exchange]:
        """Each message is searched as a body of its own."""
        for place, event in enumerate(events):
            if isinstance(event, SocketReceived) and event.data:
                own = replace(reading, findings={})
                if body := self._body(
                    Body(event.data), None, Treatment.TEXT if event.is_text else Treatment.BINARY, own
                ):
                    events[place] = SocketReceived(event.at, event.is_text, body.read())
                    reading.findings |= own.findings
        if not reading.findings:
            return Redacted(part)
        return Redacted(replace(part, body=Body(packed_events(events)), redacted=True), tuple(reading.findings))

    def text(self, text: str, known: KnownValues | None = None) -> Redacted[str]:
        """For a rendering's HTML, a title or any other text."""
        return self._text(text, ContentSearch(known))

    def url(self, url: str, known: KnownValues | None = None) -> Redacted[str]:
        if not (known and any(known.values())) and not _ROOM_FOR_SECRET.search(url):  # A page has thousands of links.
            return Redacted(url)
        return self._text(without_claims(url), ContentSearch(known, is_url=True))

    def _text(self, text: str, reading: ContentSearch) -> Redacted[str]:
        data = text.encode(errors="replace")
        if not (spans := self._spans_in_whole(data, reading)):
            return Redacted(text)
        changed = self.replaced(data, spans, reading).decode(errors="replace")  # A span may end within a character.
        return Redacted(changed, tuple(reading.findings))

    def _body(self, body: Body, content_type: str | None, treatment: Treatment, reading: ContentSearch) -> Body | None:
        """None if it holds no secret."""
        if treatment is Treatment.LEFT_ALONE:
            return None
        reading.keeps_length |= treatment is Treatment.BINARY
        reading.is_for_replay = not reading.keeps_length
        start = next(body.chunks())
        wide = wide_codec(start, content_type) if treatment is Treatment.TEXT else None
        if reading.known and not wide and not all(map(str.isascii, reading.known.values())):
            reading.codec = declared_codec(start, content_type)
        if not wide and len(start) == body.size:
            spans = self._spans_in_body(start, body.sha256, reading)
            changed = Body(self.replaced(start, spans, reading) if spans else b"")
            return changed if reading.findings else None

        def chunks() -> Iterator[bytes]:
            return self._in_windows(_recoded(body.chunks(), wide, "utf-8") if wide else body.chunks(), reading)

        deque(chunks(), maxlen=0)  # A first pass learns its tokens, and spares most large bodies a copy.
        if not reading.findings:
            return None
        changed = Body()
        for chunk in _recoded(chunks(), "utf-8", wide) if wide else chunks():
            changed.write(chunk)
        return changed

    def _is_plain(self, sha256: bytes, reading: ContentSearch) -> bool:
        """Many bodies come again and again: from a cache, on a reload, or by polling."""
        return sha256 in self._plain_bodies and not (reading.signs_in or reading.names_codes)

    def _spans_in_body(self, data: bytes, sha256: bytes, reading: ContentSearch) -> list[SecretSpan]:
        if self._is_plain(sha256, reading):
            return _apart(list(reading.known.spans(data, reading.codec))) if reading.known else []
        if not (spans := self._spans_in_whole(data, reading)):
            with self._remembering:
                self._plain_bodies[sha256] = None
        return spans

    def _spans_in_whole(self, data: bytes, reading: ContentSearch) -> list[SecretSpan]:
        spans = self.spans(data, reading)
        cells = [] if reading.is_url else list(DelimitedText().feed(data))
        return _apart(spans + cells) if cells else spans

    def _in_windows(self, chunks: Iterable[bytes], reading: ContentSearch) -> Iterator[bytes]:
        window = SlidingRedactor(self, reading)
        for chunk in chunks:
            yield window.feed(chunk, held_back=_OVERLAP)
        yield window.feed(b"", held_back=0, may_go_on=False)

    def spans(self, data: bytes, reading: ContentSearch) -> list[SecretSpan]:
        """In order, and apart from each other."""
        known = reading.known or KnownValues()
        search = FormSearch(data, is_url=reading.is_url, signs_in=reading.signs_in, is_password=known.is_password)
        spans = [span for span in search.spans() if self._csrf or span.kind is not SecretKind.CSRF]
        if reading.signs_in:
            spans += unnamed_tokens(data, answers_password=reading.answers_password)
        if reading.names_codes:
            spans += recovery_codes.codes_from(data, 0, limits.SECRET_BYTES)
        if search.password_fields:
            known.add_password_fields(search.password_fields)
        for span in spans:
            if is_worth_knowing(span) or span.kind is SecretKind.CSRF:
                known.add(span.value, span.kind)
        spans += known.spans(data, reading.codec)
        return _apart(spans) if spans else spans

    def replaced(self, data: bytes, spans: Iterable[SecretSpan], reading: ContentSearch) -> bytes:
        parts: list[bytes] = []
        position = 0
        for span in spans:
            stand_in = self._stand_in(span, reading).encode()
            if reading.known and reading.is_for_replay:
                reading.known.hand_out(span.value, stand_in.decode())
            if reading.keeps_length:
                stand_in = stand_in.ljust(span.end - span.start, b"-")[: span.end - span.start]
            elif quote := _quote_for_number(data, span):
                stand_in = quote + stand_in + quote
            if stand_in != data[span.start : span.end]:
                reading.findings[SecretFinding(span.kind, span.name)] = None
            parts += data[position : span.start], stand_in
            position = span.end
        return b"".join([*parts, data[position:]])

    def _stand_in(self, span: SecretSpan, reading: ContentSearch) -> str:
        if span.kind.is_guessable:
            return REDACTED if reading.is_url and span.name else PASSWORD_STAND_IN
        stand_in = self._stand_ins.of(span.value)
        claims = self._claims(span.value) if reading.is_for_replay else None
        return with_claims(stand_in, claims) if claims else stand_in

    def _claims(self, token: str) -> str | None:
        """Applications read the user's name and the expiry from a JSON web token, and stop if they cannot."""
        if not (found := _SIGNED_JWT.fullmatch(token)):
            return None
        try:
            claims = {REDACTED: True, **json.loads(base64.urlsafe_b64decode(found[1] + "=="))}
        except (ValueError, TypeError, RecursionError):
            return None
        claims.pop("jti", None)  # Some servers take it as the session's id.
        cleaned = self.text(json.dumps(claims, separators=(",", ":"))).value
        return base64.urlsafe_b64encode(cleaned.encode()).decode().rstrip("=")


class SlidingRedactor:
    """Redacts bytes that come in pieces, where a secret may lie across two."""

    def __init__(self, redactor: Redactor, reading: ContentSearch) -> None:
        self._redactor = redactor
        self._reading = reading
        self._data = b""
        self._given = 0  # What lies before this is kept only because it may name what follows.
        self._table = DelimitedText()
        self._cells: list[SecretSpan] = []

    def feed(self, piece: bytes, held_back: int, *, may_go_on: bool = True) -> bytes:
        """The next bytes. The last `held_back` wait for more, and so does a secret that reaches into them."""
        data, given = self._data + piece, self._given
        self._cells += _moved(self._table.feed(piece, may_go_on=may_go_on), len(self._data))
        end, spans = max(given, len(data) - max(held_back, self._table.unread)), []
        for span in _apart(self._redactor.spans(data, self._reading) + self._cells):
            if span.start < end < span.end or (may_go_on and span.start < end == span.end == len(data)):
                end = max(given, span.start)
            elif given < span.end <= end:
                spans.append(span._replace(start=max(0, span.start - given), end=span.end - given))
        kept = max(0, end - limits.KIB)
        self._data, self._given = data[kept:], end - kept
        self._cells = _moved((cell for cell in self._cells if cell.end > end), -kept)
        return self._redactor.replaced(data[given:end], spans, self._reading)


def reading_of(exchange: Exchange, known: KnownValues | None, *, sent_password: bool = False) -> ContentSearch:
    request = exchange.request
    is_call = request.method != "GET" or exchange.kind is Kind.API
    signs_in = sent_password or (is_call and is_for_signing_in(request.url))
    return ContentSearch(
        known,
        signs_in=signs_in,
        answers_password=sent_password,
        names_codes=recovery_codes.are_named_by(request.url),
        keeps_length=exchange.status == 206,
    )


def _quote_for_number(data: bytes, span: SecretSpan) -> bytes:
    """If it is a number in JSON, its stand-in must be a string, quoted as the keys there are."""
    if not (data[span.start : span.end].isdigit() and _AFTER_NUMBER.match(data, span.end)):
        return b""
    lead = data[max(0, span.start - limits.KIB) : span.start].replace(b"\\n", b"").rstrip(b"0123456789, \t\r\n")
    found = _BEFORE_NUMBERS.search(lead[-_KEY_END_BYTES:])
    return (found[1] or b'"') if found else b""


def _moved(spans: Iterable[SecretSpan], by: int) -> list[SecretSpan]:
    return [span._replace(start=span.start + by, end=span.end + by) for span in spans]


def _apart(spans: list[SecretSpan]) -> list[SecretSpan]:
    """Of two at one place, a password wins, and then the one that has a name. Those that overlap become one."""
    spans.sort(key=lambda span: (span.start, -span.end, not span.kind.is_guessable, not span.name))
    kept = spans[:1]
    for span in spans[1:]:
        if span.start >= kept[-1].end:
            kept.append(span)
        elif span.end > kept[-1].end:
            kept[-1] = kept[-1]._replace(end=span.end)
    return kept


def _recoded(chunks: Iterable[bytes], source: str, target: str) -> Iterator[bytes]:
    # Any two bytes are a unit of UTF-16, but most fours are none of UTF-32.
    decoder = codecs.getincrementaldecoder(source)("replace" if "32" in source else "surrogatepass")
    return (decoder.decode(chunk).encode(target, "surrogatepass") for chunk in chunks)


def _describing(headers: Headers, growth: int, reading: ContentSearch) -> Headers:
    """A digest of the old bytes is false now. An ETag is often one too, and a password could be guessed from it."""
    had_password = any(finding.kind.is_guessable for finding in reading.findings)
    headers = without(headers, (*_DIGEST_HEADERS, "etag") if had_password else _DIGEST_HEADERS)
    length = header(headers, "content-length") or ""
    if header(headers, "content-encoding") or not (length.isascii() and length.isdigit() and len(length) < 19):
        return headers
    resized = str(max(0, int(length) + growth))
    return tuple((name, resized if name.lower() == "content-length" else value) for name, value in headers)


class StreamRedactor:
    """Gives all that has come, except for a last word that may be the start of a secret."""

    def __init__(self, redactor: Redactor, exchange: Exchange, reading: ContentSearch, known: KnownValues) -> None:
        """The exchange's body is the first piece."""
        assert exchange.body
        start, content_type = exchange.body.read(), header(exchange.headers, "content-type")
        self._treatment = treatment_of(content_type, exchange.kind, exchange.request.url, start)
        self._is_wide = self._treatment is Treatment.TEXT and wide_codec(start, content_type) is not None
        reading.keeps_length |= self._treatment is Treatment.BINARY
        self._reading, self._known = reading, known
        self._window = SlidingRedactor(redactor, reading)
        self._tail = b""

    @property
    def has_redacted(self) -> bool:
        return bool(self._reading.findings)

    def feed(self, piece: bytes) -> bytes:
        if self._treatment is Treatment.LEFT_ALONE:
            return piece
        if self._is_wide:  # No page streams UTF-16 or UTF-32. It is stored when it is whole.
            return b""
        self._tail = (self._tail + piece)[-limits.SECRET_BYTES :]
        return self._window.feed(piece, self._doubtful_end())

    def _doubtful_end(self) -> int:
        word, field = _WORD_BACKWARDS.match(self._tail[::-1]), _OPEN_FIELD.search(self._tail)
        assert word
        lengths = [len(field[0]) if field else 0, word.end() if is_random(word[0][::-1].decode(), 5) else 0]
        for value in (value.encode(errors="replace") for value in self._known.values()):
            start = self._tail.rfind(value[:_HARMLESS_START])
            if start >= 0 and value.startswith(self._tail[start:]):
                lengths.append(len(self._tail) - start)
        return max(lengths)
