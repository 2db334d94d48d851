"""One entry of a HAR file as an exchange."""

import base64
from contextlib import suppress
from datetime import UTC
from typing import Any
from urllib.parse import urlencode

from dateutil.parser import isoparse
from w3lib.encoding import resolve_encoding

from revoir.formats.visits.kinds import BY_LABEL
from revoir.model.addresses.urls import normalised
from revoir.model.gaps import Cause, Gap
from revoir.model.http.body import Body
from revoir.model.http.headers import Headers, charset, header, media_type, without
from revoir.model.http.purposes import HTML_TYPES, is_prefetch, kind_answered, kind_asked
from revoir.model.markup.html import html_codec
from revoir.model.moments import from_datetime
from revoir.model.text import well_formed
from revoir.model.values import Exchange, Kind, Request

Json = dict[str, Any]

REDIRECTS = (301, 302, 303, 307, 308)
_FIREFOX_CUTS_AT = 1024 * 1024


def exchange_of(entry: Json) -> Exchange | None:
    """None for what is not HTTP, such as a `data:` URL or a WebSocket."""
    url = normalised(well_formed(entry["request"]["url"]))
    if url is None:
        return None
    request, response = _request(url, entry["request"]), entry["response"]
    started = isoparse(entry["startedDateTime"].strip())
    if not 1970 <= started.year <= 9000:
        raise ValueError(f"the year {started.year} is impossible")
    seen = from_datetime(started if started.tzinfo else started.replace(tzinfo=UTC))
    status, content = int(response["status"]), response.get("content") or {}
    headers = _response_headers(response, content)
    kind = _kind(request, entry.get("_resourceType"), media_type(header(headers, "content-type")), status)
    failure = Gap.from_browser(well_formed(str(response["_error"]))) if response.get("_error") else None
    if not 100 <= status <= 999:
        return Exchange(request, seen, kind, error=failure or Gap(Cause.HAR_NO_ANSWER))
    if not content.get("text"):
        is_empty = status in (204, 304, *REDIRECTS) or request.method == "HEAD" or _is_empty(response, headers)
        if is_empty and not failure:
            return Exchange(request, seen, kind, status, headers, Body())
        return Exchange(request, seen, kind, status, headers, None, failure or Gap(Cause.HAR_NO_BODY))
    data, headers = _data(content, headers)
    if _FIREFOX_CUTS_AT in (len(data), len(content["text"])) and int(content.get("size") or 0) > len(data):
        failure = failure or Gap(Cause.HAR_HOLDS_START)
    # With a 304, the text is the browser's cached copy.
    return Exchange(request, seen, kind, 200 if status == 304 else status, headers, Body(data), failure)


def _request(url: str, request: Json) -> Request:
    headers, posted = _headers(request), request.get("postData") or {}
    fields = [(field["name"], field.get("value") or "") for field in posted.get("params") or ()]
    text = well_formed(posted.get("text") or urlencode(fields))
    if text and posted.get("mimeType") and not header(headers, "content-type"):
        headers += (("Content-Type", well_formed(posted["mimeType"])),)
    return Request(url, well_formed(request.get("method", "GET").upper()), headers, text.encode() or None)


def _headers(message: Json) -> Headers:
    """Without HTTP/2's pseudo-headers. Some tools join the values of one name with line breaks."""
    return tuple(
        (well_formed(pair["name"]).strip(), well_formed(value))
        for pair in message.get("headers") or ()
        if not pair["name"].startswith(":")
        for value in str(pair.get("value", "")).replace("\r", "").split("\n")
    )


def _response_headers(response: Json, content: Json) -> Headers:
    headers = _headers(response)
    if "/" in (content.get("mimeType") or "") and not header(headers, "content-type"):
        headers += (("Content-Type", well_formed(content["mimeType"])),)
    if response.get("redirectURL") and not header(headers, "location"):
        headers += (("Location", well_formed(response["redirectURL"])),)
    return headers


def _is_empty(response: Json, headers: Headers) -> bool:
    """A size of 0 is also what tools write when they kept nothing, so nothing else may speak of a body."""
    if (length := header(headers, "content-length")) is not None:
        return length.strip() == "0"
    content = response.get("content") or {}
    return content.get("text") == "" and content.get("size") == 0 and not content.get("comment")


def _data(content: Json, headers: Headers) -> tuple[bytes, Headers]:
    """Text was decoded when the file was saved, so it is put back into the charset that it declares."""
    text: str = content["text"]
    if str(content.get("encoding")).lower() == "base64":
        return base64.b64decode("".join(text.split()), validate=True), headers
    try:
        utf8 = text.encode(errors="surrogateescape")
    except UnicodeError:
        utf8 = well_formed(text).encode()
    content_type = header(headers, "content-type")
    if media_type(content_type) in HTML_TYPES:
        codec = html_codec(utf8, content_type)
    else:
        codec = resolve_encoding(charset(content_type) or "utf-8") or "utf-8"
    if codec == "utf-8":
        return utf8, headers
    with suppress(UnicodeError, LookupError):
        return text.encode(codec, "surrogateescape"), headers
    return utf8, (*without(headers, {"content-type"}), ("Content-Type", f"{media_type(content_type)}; charset=utf-8"))


def _kind(request: Request, resource_type: str | None, content_type: str, status: int) -> Kind:
    if is_prefetch(request):
        return Kind.OTHER
    declared = kind_asked(request) if header(request.headers, "sec-fetch-dest") else None
    labelled = None if resource_type == Kind.OTHER else BY_LABEL.get(resource_type or "")
    if kind := declared or labelled or kind_asked(request):
        return kind
    is_page = content_type in HTML_TYPES and request.method == "GET" and status < 400
    return Kind.DOCUMENT if is_page else kind_answered(request, content_type)
