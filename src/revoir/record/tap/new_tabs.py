"""The request of a link that is opened in a new tab by a middle click, a Ctrl-click or the link's menu.

The browser begins it before the tab exists, so no `Network` event tells its headers. But the browser's own session can
pause every request for a document. The relay lets each go on at once, unchanged, by which time it has told the new tab
to report redirects and the answer. Here the paused requests are kept until those reports come.
"""

from dataclasses import replace
from urllib.parse import urlsplit

from revoir.browser.cdp import Json, Session
from revoir.model import limits
from revoir.model.addresses.urls import without_fragment
from revoir.model.http.headers import header
from revoir.model.moments import SECOND, now
from revoir.model.values import Request
from revoir.record.tap.network.open_exchange import header_pairs, request_of

_DOCUMENTS = [{"resourceType": "Document"}]
_NEXT_CLICK = 2 * SECOND
_LONGEST_ANSWER = 30 * SECOND
_NOT_FROM_NETWORK = ("fromDiskCache", "fromPrefetchCache", "fromServiceWorker")


class NewTabRequests:
    def __init__(self, root: Session) -> None:
        self._root = root
        self._unreported: dict[str, list[tuple[Json, int]]] = {}
        self._hosts_with_login: set[int] = set()
        self._is_started = False
        self._last_new_tab = 0

    def start(self) -> None:
        self._root.on("Fetch.requestPaused", self._paused)
        self._root.connection.pipe.continue_requests()
        self._root.send("Fetch.enable", patterns=_DOCUMENTS)
        self._is_started = True

    def watch(self, session: Session, top_frame: str) -> None:
        self._unreported[top_frame] = []
        session.on_close(lambda: self._unreported.pop(top_frame))
        session.on("Network.requestWillBeSentExtraInfo", self._sent)
        session.on(
            "Network.responseReceived",
            lambda event: self._arrived(event["type"] == "Document" and event.get("frameId") == top_frame),
        )
        session.on("Page.frameNavigated", lambda event: self._arrived(event["frame"]["id"] == top_frame))

    def waiting_url(self, top_frame: str) -> str | None:
        """Of a request in this tab that nothing has reported yet."""
        return next((sent["url"] for sent, _ in self._unreported.get(top_frame, ())), None)

    def take(self, top_frame: str, url: str, response: Json | None) -> tuple[Request, int] | None:
        """The request for this URL, and when it began. It has a Host only if its headers are all that identify it."""
        waiting = self._unreported.get(top_frame, [])
        for position, (sent, seen) in enumerate(waiting):
            if without_fragment(sent["url"]) == url:
                del waiting[: position + 1]
                request, host = request_of(sent), urlsplit(url).netloc.rpartition("@")[2]
                if hash(host) in self._hosts_with_login or any(map((response or {}).get, _NOT_FROM_NETWORK)):
                    return request, seen
                return replace(request, headers=(("Host", host), *request.headers)), seen
        return None

    def _arrived(self, is_top_document: bool) -> None:
        """A page is tied to the pausing that was on as it arrived, which slows all its requests until that ends.

        So it is begun anew, unless that could lose a new tab's request.
        """
        waiting = (seen for requests in self._unreported.values() for _, seen in requests)
        if not (is_top_document and self._is_started) or now() - self._last_new_tab < _NEXT_CLICK:
            return
        if now() - max(waiting, default=0) > _LONGEST_ANSWER:
            self._root.send("Fetch.disable")
            self._root.send("Fetch.enable", patterns=_DOCUMENTS)

    def _paused(self, event: Json) -> None:
        waiting = self._unreported.get(event["frameId"])
        login, _, host = urlsplit(event["request"]["url"]).netloc.rpartition("@")
        if login and waiting is not None:  # The browser sends it if the site asks, and reports no second request.
            self._hosts_with_login.add(hash(host))
        if waiting is not None and "networkId" not in event:
            if "redirectedRequestId" not in event:
                waiting.clear()
            self._last_new_tab = self._root.connection.now()
            waiting.append((event["request"], self._last_new_tab))
            del waiting[: -limits.REDIRECTS]

    def _sent(self, event: Json) -> None:
        """The browser adds an HTTP login after the pause, so a paused request does not show one."""
        headers = header_pairs(event["headers"])
        if header(headers, "authorization") and not (header(headers, "authorization") or "").startswith("Bearer "):
            self._hosts_with_login.add(hash(header(headers, "host") or event["headers"].get(":authority")))
