"""What an exchange in another tool's file was for. A crawler's requests seldom say."""

import mimetypes

from revoir.model.http import purposes
from revoir.model.http.headers import Headers, header
from revoir.model.values import Kind, Request

# Chromium's resource types, which browser-based crawlers write down, and our own kinds.
BY_LABEL = {kind.value: kind for kind in Kind} | {
    "stylesheet": Kind.STYLE,
    "xhr": Kind.API,
    "fetch": Kind.API,
    "ping": Kind.BEACON,
}
REFERRING_KINDS = (Kind.FRAME, Kind.STYLE, Kind.SCRIPT)  # Besides a document, these are named in Referer.
_PAGE_TYPES = ("", "application/pdf", *purposes.HTML_TYPES)
_TEXT_TYPES = ("text/plain", "application/json")


def kind_of(request: Request, status: int | None, headers: Headers, label: str = "") -> Kind:
    asked, labelled = purposes.kind_asked(request), BY_LABEL.get(label.lower())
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
    if (content_type in _PAGE_TYPES or is_seed) and (request.method == "GET" or asked):
        return Kind.DOCUMENT
    answered = purposes.kind_answered(request, content_type)
    return Kind.API if answered is Kind.DOCUMENT else answered
