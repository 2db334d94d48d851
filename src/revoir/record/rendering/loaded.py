"""Style sheets and blobs as the browser loaded them. It still has their bytes, so nothing is fetched again."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass

from cachetools import FIFOCache

from revoir.browser.cdp import CdpError, Json, Session
from revoir.model import limits

_REMEMBERED = 1000
_INLINED_KINDS = ("Image", "Font", "Stylesheet")


@dataclass(frozen=True, slots=True)
class _Response:
    session: Session
    request_id: str
    media_type: str


class Loaded:
    def __init__(self) -> None:
        self._responses: FIFOCache[str, _Response] = FIFOCache(_REMEMBERED)

    def listen(self, session: Session) -> None:
        def received(event: Json) -> None:
            url, kind = event["response"]["url"], event["type"]
            if kind in _INLINED_KINDS if url.startswith("blob:") else kind == "Stylesheet":
                self._responses[url] = _Response(session, event["requestId"], event["response"]["mimeType"])

        session.on("Network.responseReceived", received)

    async def text(self, url: str) -> str | None:
        body = await self._body(url)
        return body.decode("utf-8-sig", "replace") if body else None

    async def data_urls(self, urls: Iterable[str]) -> dict[str, str | None]:
        """As many as could fit in a rendering."""
        found: dict[str, str | None] = {}
        room = limits.RENDERING_CHARACTERS
        for url in urls:
            found[url] = data = await self._data_url(url) if room > 0 else None
            room -= len(data or "")
        return found

    async def _data_url(self, url: str) -> str | None:
        response, body = self._responses.get(url), await self._body(url)
        if not (response and body):
            return None
        # The page chose the type, and it is about to stand in markup.
        media_type = "".join(filter(lambda one: one.isalnum() or one in "/+.-", response.media_type))
        return f"data:{media_type};base64,{base64.b64encode(body).decode()}"

    async def _body(self, url: str) -> bytes | None:
        if not (response := self._responses.get(url)):
            return None
        try:
            answer = await response.session.call("Network.getResponseBody", requestId=response.request_id)
        except CdpError:  # The browser has evicted it.
            return None
        return base64.b64decode(answer["body"]) if answer["base64Encoded"] else answer["body"].encode(errors="replace")
