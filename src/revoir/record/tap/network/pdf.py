"""The bytes of a PDF that was opened in a new tab.

Its request began before the tab could be attached, so the network process kept nothing, and the page's process holds
only the HTML around the browser's PDF viewer. But the viewer reads the bytes through a request of its own.
"""

import contextlib
from dataclasses import replace

from revoir.browser.cdp import CdpError, Json, Session
from revoir.model.addresses.urls import without_fragment
from revoir.model.http.body import Body
from revoir.model.values import Role
from revoir.record.tap.network.bodies import bytes_of
from revoir.record.tap.open_visit import Claim, TabVisit


def watch_pdf_viewer(frame: Session, visit: TabVisit) -> None:
    reads: dict[str, str] = {}

    def began(event: Json) -> None:
        if event.get("type") == "Other" and event["request"]["url"].startswith("chrome-extension:"):
            reads[event["requestId"]] = without_fragment(event["documentURL"])

    async def finished(event: Json) -> None:
        url, source = reads.pop(event["requestId"], None), visit.source
        if source and source.error and source.request.url == url:
            with contextlib.suppress(CdpError):
                data = bytes_of(await frame.call("Network.getResponseBody", requestId=event["requestId"]), "body")
                if b"%PDF-" in data[:1024]:
                    visit.store(replace(source, body=Body(data), error=None), Claim(Role.SOURCE))

    frame.on("Network.requestWillBeSent", began)
    frame.on("Network.loadingFinished", finished)
