"""What a request was for, told from its headers and its answer's type.

Browsers say so in Sec-Fetch-Dest, but only to HTTPS and loopback origins. Elsewhere Accept is the best hint.
"""

import re

from revoir.model.http.headers import Headers, by_name, header, media_type
from revoir.model.values import Kind, Request

_BY_DESTINATION = {
    "document": Kind.DOCUMENT,
    **dict.fromkeys(("iframe", "frame", "fencedframe", "embed", "object"), Kind.FRAME),
    **dict.fromkeys(("script", "worker", "sharedworker", "audioworklet", "paintworklet"), Kind.SCRIPT),
    **dict.fromkeys(("style", "xslt"), Kind.STYLE),
    **dict.fromkeys(("audio", "video"), Kind.MEDIA),
    **dict.fromkeys(("empty", "json"), Kind.API),
    "image": Kind.IMAGE,
    "font": Kind.FONT,
    "report": Kind.BEACON,
}
_BY_TYPE = (
    (("text/css",), Kind.STYLE),
    (("text/javascript", "application/javascript", "application/x-javascript"), Kind.SCRIPT),
    (("image/",), Kind.IMAGE),
    (("font/", "application/font-", "application/x-font-"), Kind.FONT),
    (("audio/", "video/"), Kind.MEDIA),
)
_ICONS = ("favicon", "apple-touch-icon")
_PURPOSES = ("sec-purpose", "purpose", "x-moz", "x-purpose")
# Chromium's resource types, which browser-based crawlers write down, and our own kinds.
BY_LABEL = {kind.value: kind for kind in Kind if kind is not Kind.SOCKET} | {
    "stylesheet": Kind.STYLE,
    "xhr": Kind.API,
    "fetch": Kind.API,
    "ping": Kind.BEACON,
}
REFERRING_KINDS = (Kind.FRAME, Kind.STYLE, Kind.SCRIPT)  # Besides a document, these are named in Referer.
HTML_TYPES = ("text/html", "application/xhtml+xml")
PDF = "application/pdf"
_ANY_FILE = re.compile(r"|(application|binary)/(x-)?(octet-?stream|binary|(force-)?download|unknown|pdf|acrobat)")
NO_CONTENT = (204, 205)
REDIRECTS = (301, 302, 303, 307, 308)
EVENT_STREAM = "text/event-stream"


def type_of(headers: Headers) -> str:
    return media_type(header(headers, "content-type"))


def may_be_pdf(content_type: str | None) -> bool:
    """Servers that want a file saved, or do not know its type, name none in particular."""
    return bool(_ANY_FILE.fullmatch(media_type(content_type)))


def is_pdf_data(start: bytes, content_type: str | None) -> bool:
    return media_type(content_type) == PDF or (may_be_pdf(content_type) and start.lstrip().startswith(b"%PDF-"))


def is_named_pdf(url: str, content_type: str) -> bool:
    """For when the body is not at hand."""
    return content_type == PDF or (may_be_pdf(content_type) and url.partition("?")[0].lower().endswith(".pdf"))


def is_prefetch(request: Request) -> bool:
    named = by_name(request.headers)
    return any(named[name].lower().startswith(("prefetch", "preview")) for name in _PURPOSES if name in named)


def gives_no_visit(request: Request, status: int | None) -> bool:
    """An empty answer to a browser that asked for a page is a failed visit. To a form or a probe, it is a receipt."""
    return status in NO_CONTENT and not (request.method == "GET" and kind_asked(request) is Kind.DOCUMENT)


def is_from_browser(request: Request) -> bool:
    """Scripts borrow a browser's User-Agent, but seldom its Accept-Language too."""
    has_browser_name = (header(request.headers, "user-agent") or "").startswith("Mozilla/")
    return is_declared(request) or (has_browser_name and header(request.headers, "accept-language") is not None)


def is_websocket(headers: Headers) -> bool:
    return (header(headers, "upgrade") or "").lower() == "websocket"


def is_declared(request: Request) -> bool:
    return header(request.headers, "sec-fetch-dest") is not None


def kind_asked(request: Request) -> Kind | None:
    """None if only the answer can tell."""
    headers = request.headers
    if is_websocket(headers):
        return Kind.SOCKET
    mode = header(headers, "sec-fetch-mode")
    if destination := header(headers, "sec-fetch-dest"):
        kind = _BY_DESTINATION.get(destination.lower(), Kind.OTHER)
        if kind is Kind.API and mode == "navigate":  # Passed on by a service worker.
            return Kind.DOCUMENT
        if kind is Kind.API and mode == "no-cors" and request.method == "POST":
            return Kind.BEACON
        return _icon_or(kind, request)
    if type_of(headers) in ("text/ping", "application/csp-report", "application/reports+json"):
        return Kind.BEACON
    if header(headers, "x-requested-with") == "XMLHttpRequest":
        return Kind.API
    preferred = media_type(header(headers, "accept"))
    if header(headers, "upgrade-insecure-requests") or (preferred in HTML_TYPES and not header(headers, "origin")):
        return Kind.DOCUMENT
    return _icon_or(by_type, request) if (by_type := _kind_of_type(preferred)) else None


def kind_answered(request: Request, content_type: str) -> Kind:
    """For a request that did not say. A client such as curl gets a page for whatever a person could read."""
    if kind := _kind_of_type(content_type):
        is_data = kind is Kind.SCRIPT and request.method == "POST"  # Older servers send JSON as JavaScript.
        return Kind.API if is_data else _icon_or(kind, request)
    is_text = content_type.startswith(("text/", *HTML_TYPES)) and content_type != EVENT_STREAM
    is_readable = is_text or is_named_pdf(request.url, content_type)
    return Kind.DOCUMENT if is_readable and request.method == "GET" and not is_from_browser(request) else Kind.API


def _kind_of_type(content_type: str) -> Kind | None:
    return next((kind for starts, kind in _BY_TYPE if content_type.startswith(starts)), None)


def _icon_or(kind: Kind, request: Request) -> Kind:
    name = request.url.partition("?")[0].rpartition("/")[2]
    return Kind.ICON if kind is Kind.IMAGE and name.startswith(_ICONS) else kind
