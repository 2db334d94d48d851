"""From a pair of records to an exchange, with their fields in every spelling that tools use."""

import base64
import hashlib
import mimetypes
import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

from revoir.formats.importing.importer import Importer
from revoir.formats.warc.messages import HttpMessage, body_of, is_response, parse_message
from revoir.formats.warc.records import WarcRecord
from revoir.model import limits
from revoir.model.addresses.urls import absolute, is_web, normalised, without_fragment
from revoir.model.errors import BadInputError
from revoir.model.gaps import SUBSTITUTES, Cause, Gap, is_withheld, stored_gap
from revoir.model.http import purposes
from revoir.model.http.body import Body
from revoir.model.http.headers import Headers, header, media_type
from revoir.model.moments import SECOND, from_datetime
from revoir.model.redaction.secrets import RequestBody, Secrets
from revoir.model.values import (
    CRAWL_FIELD,
    GAP_FIELD,
    REDACTED_FIELD,
    UNTIL_FIELD,
    Capture,
    Exchange,
    Kind,
    Payload,
    Request,
    name_of,
)

_METHOD = re.compile(rb"[A-Z]{1,20}(?= )")
ABOUT_PAGE = re.compile(r"urn:[\w-]+:(?:\d+/)?(https?://.*)")
_DATE = re.compile(
    r"(\d{4})(?:-?(\d\d)(?:-?(\d\d)(?:[T ]?(\d\d)(?::?(\d\d)(?::?(\d\d)[.,]?(\d*))?)?)?)?)?(Z|[+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE | re.ASCII,
)
_TOOL_NOTES = ("dns:", "metadata:", "filedesc:", "whois:")
_WITHOUT_SCHEME = re.compile(r"(?:[\w-]+\.)+[\w-]+(?::\d+)?/|www\.")  # As warcit names the files of a mirror.
_DIGEST_BYTES = {"md5": 16, "sha1": 20, "sha256": 32, "sha512": 64}
_PAGE_TYPES = ("", *purposes.HTML_TYPES)
_TEXT_TYPES = ("text/plain", "application/json")


def url_of(answer: WarcRecord) -> str | None:
    """None for a tool's notes on its own work, such as DNS look-ups and logs."""
    target = answer.field("warc-target-uri")
    if target.startswith(("urn:", "file:")):
        return target.replace(" ", "%20")[: limits.URL_CHARACTERS]
    if target.lower().startswith(_TOOL_NOTES):
        return None
    if (url := _parse_url(f"http://{target}" if _WITHOUT_SCHEME.match(target) else target)) is None:
        raise BadInputError("its URL is not valid" if is_web(target) else "its address is not on the web")
    return url


def referrer_of(request: Request, answer: WarcRecord) -> str | None:
    """For an attachment such as a screenshot, the page that it is of."""
    if is_web(request.url):
        return _parse_url(header(request.headers, "referer") or "")
    about = ABOUT_PAGE.match(request.url)
    return _parse_url(about[1] if about else answer.field("warc-refers-to-target-uri"))


def exchange_of(url: str, asked: WarcRecord | None, answer: WarcRecord, importer: Importer) -> Exchange:
    """Raises BadInputError if this one record cannot be used."""
    if (seen := parse_date(answer.field("warc-date"))) is None:
        raise BadInputError("its date is not valid")
    request, digest = _request_of(url, asked, importer.archive.secrets)
    message = _message(answer)
    status = message.status or None
    body, error = _body(request, answer, message)
    label = answer.field("warc-resource-type")
    kind = _kind_of(request, status, message.headers, label) if is_web(request.url) else Kind.OTHER
    exchange = Exchange(request, seen, kind, status, message.headers, body, error, digest)
    is_redacted = answer.field(REDACTED_FIELD[0].lower()) == REDACTED_FIELD[1]
    return replace(exchange, capture=_capture(exchange, answer, message, importer), redacted=is_redacted)


def parse_date(text: str) -> int | None:
    """From a year alone to nanoseconds. A period stands for its start; no zone means UTC."""
    if not (found := _DATE.fullmatch(text.strip())):
        return None
    year, month, day, hour, minute, second, fraction, zone = found.groups("")
    clock = f"{hour or '00'}:{minute or '00'}:{min(second, '59') or '00'}.{fraction[:6] or '0'}"
    try:
        when = datetime.fromisoformat(f"{year}-{month or '01'}-{day or '01'}T{clock}{zone.upper() or 'Z'}")
        return from_datetime(when.astimezone(UTC)) if 1 < when.year < 9999 else None
    except (ValueError, OverflowError):
        return None


def parse_digest(text: str) -> tuple[str, str] | None:
    """The algorithm, and the value in hexadecimal if it was in base 16 or 32."""
    label, _, value = text.partition(":")
    if not value:
        return None
    algorithm = label.lower().replace("-", "")
    if algorithm not in _DIGEST_BYTES:
        return "other", text
    digits = value.rstrip("=")
    if len(digits) == (_DIGEST_BYTES[algorithm] * 8 + 4) // 5 and re.fullmatch("[a-zA-Z2-7]+", digits):
        return algorithm, base64.b32decode(digits + "=" * (-len(digits) % 8), casefold=True).hex()
    return algorithm, value.lower()


def _request_of(url: str, record: WarcRecord | None, secrets: Secrets) -> tuple[Request, bytes | None]:
    """With the digest of a body that is too large to hold."""
    if not record or not record.block.size:
        return Request(url), None
    message = parse_message(record.block)
    method = _METHOD.match(message.start_line)
    sent = RequestBody(secrets)
    for piece in message.unframed():
        sent.write(piece)
    body, digest = sent.take()
    return Request(url, method[0].decode() if method else "GET", message.headers, body), digest


def _message(answer: WarcRecord) -> HttpMessage:
    if answer.type != "resource" and is_response(answer.block):
        return parse_message(answer.block)
    content_type = answer.field("content-type")
    is_typed = answer.type != "revisit" and media_type(content_type) not in ("", "application/http", "no-type")
    fields = (("Content-Type", content_type if is_typed else ""), (UNTIL_FIELD, answer.field(UNTIL_FIELD.lower())))
    return HttpMessage(b"HTTP/1.1 200", tuple((name, value) for name, value in fields if value), answer.block)


def _body(request: Request, answer: WarcRecord, message: HttpMessage) -> tuple[Body | None, Gap | None]:
    if answer.type == "revisit" or request.method == "HEAD" or message.status == 304:
        return None, None
    if not message.status or not (answer.block.size or answer.type == "resource"):
        return None, Gap(Cause.FILE_HOLDS_NOTHING)
    if is_withheld(gap := stored_gap(answer.field(GAP_FIELD.lower()))):
        return None, gap
    body, error = body_of(message)
    if reason := answer.field("warc-truncated"):
        error = Gap(Cause.CUT_BY_OTHER_TOOL, reason[:40])
    elif answer.field("warc-segment-number"):
        error = Gap(Cause.SEGMENTED)
    elif body and not (error or answer.was_gzipped or _fits_digests(answer, message, body)):
        error = Gap(Cause.DIGEST_DIFFERS)
    elif not error and gap and gap.cause in SUBSTITUTES:
        error = gap
    return (None if error and body and not body.size else body), error


def _fits_digests(answer: WarcRecord, message: HttpMessage, body: Body) -> bool:
    """Tools differ in what they take for the payload, so any reading will do."""
    if (digest := parse_digest(answer.field("warc-block-digest"))) and digest[0] != "other":
        readings = [answer.block.chunks]
    elif (digest := parse_digest(answer.field("warc-payload-digest"))) and digest[0] != "other":
        readings = [message.payload, message.unframed, body.chunks]
    else:
        return True
    return any(_digest(digest[0], read()) == digest for read in readings)


def _capture(exchange: Exchange, answer: WarcRecord, message: HttpMessage, importer: Importer) -> Capture:
    cleaned = importer.archive.secrets.url

    def named(url: str | None) -> int | None:
        return name_of(cleaned(url)) if url and importer.allows(url) else None

    url, record = exchange.request.url, answer.field("warc-record-id")
    digest = parse_digest(answer.field("warc-payload-digest"))
    if is_revisit := answer.type == "revisit":
        original_url = _parse_url(answer.field("warc-refers-to-target-uri")) or url
        original, when = answer.field("warc-refers-to"), parse_date(answer.field("warc-refers-to-date"))
    else:
        original_url, original, when = url, record, exchange.seen
        digest = digest or _digest("sha1", message.payload())  # ARC has none, yet later WARCs name its bodies by this.
    payload = Payload(
        name_of(original) if original else None,
        None if when is None else name_of(cleaned(original_url), when // SECOND),
        digest[0] if digest else None,
        name_of(*digest) if digest else None,
    )
    location = header(exchange.headers, "location") if 300 < (exchange.status or 0) < 400 else None
    page = answer.field("warc-page-id")
    return Capture(
        name_of(record),
        name_of(cleaned(url)),
        payload,
        is_revisit,
        name_of("page", page) if page else None,
        named(referrer_of(exchange.request, answer)),
        named(location and _parse_url(absolute(url, location) or "")),
        answer.field(CRAWL_FIELD[0].lower()) == CRAWL_FIELD[1],
    )


def _digest(algorithm: str, chunks: Iterable[bytes]) -> tuple[str, str]:
    digest = hashlib.new(algorithm, usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    return algorithm, digest.hexdigest()


def _parse_url(text: str) -> str | None:
    """As a browser would request it, or None if it is no web URL."""
    url = normalised(text)
    return url and without_fragment(url)


def _kind_of(request: Request, status: int | None, headers: Headers, label: str) -> Kind:
    """What it was for. A crawler's requests seldom say."""
    asked, labelled = purposes.kind_asked(request), purposes.BY_LABEL.get(label.lower())
    if labelled and labelled is not Kind.DOCUMENT:  # Chromium calls a frame a document too.
        return asked if asked is Kind.ICON else labelled
    if asked and (purposes.is_declared(request) or asked is not Kind.DOCUMENT):
        return asked
    if labelled:
        return labelled
    path = request.url.partition("?")[0]
    if path.endswith("/robots.txt") or not (headers or asked):
        return Kind.OTHER
    content_type = purposes.type_of(headers)
    if not content_type or not status or status >= 300:  # The type of an error or a redirect tells nothing.
        content_type = mimetypes.guess_type(path)[0] or ""
        content_type = content_type if content_type.startswith(("image/", "font/", "text/", "video/")) else ""
    is_seed = content_type in _TEXT_TYPES and not header(request.headers, "referer")
    is_page = content_type in _PAGE_TYPES or purposes.is_named_pdf(path, content_type)
    if (is_page or is_seed) and (request.method == "GET" or asked):
        return Kind.DOCUMENT
    answered = purposes.kind_answered(request, content_type)
    return Kind.API if answered is Kind.DOCUMENT else answered
