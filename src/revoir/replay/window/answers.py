"""What a paused request is answered with, and how that departs from what was seen."""

import base64
from dataclasses import dataclass
from http import HTTPStatus
from http.client import responses

from revoir.browser.cdp import Json
from revoir.model import limits
from revoir.model.gaps import Cause, Gap, ShownGap
from revoir.model.http.headers import Headers, header
from revoir.model.moments import local_time
from revoir.model.stored import StoredExchange
from revoir.model.text import human_size
from revoir.model.values import Request
from revoir.replay.content import gap_cause, stored_response
from revoir.replay.resolver import Match, Resolution, Resolver
from revoir.replay.window.chosen_ids import with_chosen_ids

_MEDIA_PIECE_BYTES = 2 * limits.MIB
_NOT_GIVEN = (
    "The browser did not give the extension this page's source, scripts or data, so the page cannot run here as it "
    "did. The viewer shows it as you saw it. Turn on “Record everything” for the site to replay later visits."
)


@dataclass(frozen=True, slots=True)
class WindowAnswer:
    """With no status, the request fails as if the network were down."""

    status: int | None = None
    headers: Headers = ()
    body: bytes = b""
    gap: ShownGap | None = None
    exchange: StoredExchange | None = None  # The one that it gives.

    def command(self) -> tuple[str, Json]:
        if self.status is None:
            return "Fetch.failRequest", {"errorReason": "InternetDisconnected"}
        return "Fetch.fulfillRequest", {
            "responseCode": self.status,
            "responsePhrase": responses.get(self.status, "Unknown"),
            "responseHeaders": [{"name": name, "value": value} for name, value in self.headers],
            "body": base64.b64encode(self.body).decode(),
        }


STAY = WindowAnswer(204)  # For a navigation that leaves the tab as it is.


def paused_request(paused: Json) -> Request:
    asked = paused["request"]
    body = b"".join(base64.b64decode(entry.get("bytes", "")) for entry in asked.get("postDataEntries", ()))
    return Request(asked["url"], asked["method"], tuple(asked["headers"].items()), body or None)


def missing(url: str, cause: str = "Not stored.") -> WindowAnswer:
    return WindowAnswer(gap=ShownGap("missing", url, cause))


def redirect(url: str) -> WindowAnswer:
    return WindowAnswer(303, (("Location", url),))


def preflight(request: Request) -> WindowAnswer | None:
    """Browsers remember these, so few are recorded. The stored answer's own headers still decide who may read it."""
    method = header(request.headers, "access-control-request-method")
    if request.method != "OPTIONS" or method is None:
        return None
    allowed = {
        "Origin": header(request.headers, "origin") or "*",
        "Methods": method,
        "Headers": header(request.headers, "access-control-request-headers") or "",
        "Credentials": "true",
    }
    return WindowAnswer(204, tuple((f"Access-Control-Allow-{name}", value) for name, value in allowed.items()))


def stored(resolver: Resolver, request: Request, found: Resolution | None, *, is_media: bool = False) -> WindowAnswer:
    """A player asks again for the rest of a short range; a script would take it for the whole."""
    if found is None:
        return missing(request.url)
    content = resolver.content(found)
    most = _MEDIA_PIECE_BYTES if is_media else None
    response = stored_response(found.exchange, content, header(request.headers, "range"), most)
    if found.exchange.error == Gap(Cause.NOT_GIVEN):
        return missing(request.url, _NOT_GIVEN)
    if content is None or response is None:
        return missing(request.url, f"Not recorded in full: {gap_cause(found.exchange)}.")
    if response.end - response.start > limits.WINDOW_BODY_BYTES:
        cause = f"Over {human_size(limits.WINDOW_BODY_BYTES)}, the most that the window takes at once. Use revoir cat."
        return missing(request.url, cause)
    body = b"" if request.method == "HEAD" else b"".join(content.stream(response.start, response.end))
    if response.status == HTTPStatus.CREATED and request.body and found.match is not Match.EXACT:
        body = with_chosen_ids(body, request.body)
    return WindowAnswer(response.status, response.headers, body, _departure(request, found), found.exchange)


def _departure(request: Request, found: Resolution) -> ShownGap | None:
    if found.borrowed:
        return ShownGap("borrowed", request.url, f"From another time: {local_time(found.exchange.seen)}.")
    if found.match is Match.BY_ORDER:
        return ShownGap("inexact", request.url, "The request's body differs. Answered by its order in the visit.")
    if found.match is Match.INEXACT:
        return ShownGap("inexact", request.url, f"Answered with {found.exchange.url}")
    return ShownGap.of_substitute(request.url, found.exchange.error)
