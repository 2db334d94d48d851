"""Recovers what a tab loaded before it could be attached, from the copies that the page still holds.

This happens to restored tabs, and to the first components of a link opened in a new tab. Of the response headers,
only the media type and charset are known.
"""

import base64
import contextlib
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from importlib.resources import files

from revoir.browser.cdp import CdpError, Json, Session
from revoir.model.addresses.urls import is_web, without_fragment
from revoir.model.gaps import Gap
from revoir.model.http.body import Body
from revoir.model.values import Exchange, Kind, Request, Role
from revoir.record.tap.document import OpenDocument
from revoir.record.tap.network.bodies import MISSED, encoded_again, page_charset, shows_own_bytes
from revoir.record.tap.network.open_exchange import kind_of
from revoir.record.tap.open_visit import LONGEST_SETTLING_SECONDS, Claim, TabVisit, wait_until

_ARRIVAL = files("revoir.record.tap").joinpath("arrival.js").read_text(encoding="utf-8")


def adopt(session: Session, document: OpenDocument) -> None:
    """Call as the document's first visit begins. That visit will not settle until this work is done."""
    visit, seen = document.visit, session.connection.now()
    source = Request(without_fragment(document.url))
    lacks_source = source.url not in visit.asked
    waiting = visit.claim(source, Kind.OTHER, Role.COMPONENT)

    def is_missed(resource: Json, kind: Kind) -> bool:
        url = without_fragment(resource["url"])
        return lacks_source if kind is Kind.DOCUMENT else is_web(url) and url not in visit.asked

    async def work() -> None:
        with contextlib.suppress(CdpError):
            await wait_until(lambda: document.loaded or visit.presence.left is not None, LONGEST_SETTLING_SECONDS / 2)
            charset, arrival = await page_charset(session), await session.evaluate(_ARRIVAL) or {}
            tree = (await session.call("Page.getResourceTree"))["frameTree"]
            held = _resources(tree, document) if visit.presence.left is None else ()
            if missed := [one for one in held if is_missed(*one[1:])]:
                _keep_from_refetching(session, tree)
            for frame_id, resource, kind in missed:
                request = source if kind is Kind.DOCUMENT else Request(without_fragment(resource["url"]))
                known = resource | arrival if kind is Kind.DOCUMENT else resource
                body, gap = await _body(session, frame_id, known, charset)
                headers = (("Content-Type", known["mimeType"] + known.get("parameters", "")),)
                exchange = Exchange(request, seen, kind, known.get("status") or 200, headers, body, gap)
                visit.store(exchange, Claim(Role.SOURCE if kind is Kind.DOCUMENT else Role.COMPONENT))
            if lacks_source and held:
                _note_the_rest(visit, arrival.get("requests", ()), {one[1]["url"] for one in missed}, seen)
        if lacks_source and visit.source is None:
            visit.store(Exchange(source, seen, Kind.DOCUMENT, error=MISSED), Claim(Role.SOURCE))
        visit.stop_awaiting(waiting)

    session.connection.spawn(work())


async def held_copies(
    session: Session, document: OpenDocument, urls: Container[str], arrival: Json
) -> dict[str, tuple[Body | None, Gap | None]]:
    """For a source that knows the rest of these exchanges. Those that the page does not hold are left out."""
    charset = await page_charset(session)
    tree = (await session.call("Page.getResourceTree"))["frameTree"]
    held = _resources(tree, document) if document.visit.presence.left is None else ()
    if wanted := {url: one for one in held if (url := without_fragment(one[1]["url"])) in urls}:
        _keep_from_refetching(session, tree)
    return {
        url: await _body(session, frame_id, resource | arrival if kind is Kind.DOCUMENT else resource, charset)
        for url, (frame_id, resource, kind) in wanted.items()
    }


def watch_pdf_viewer(frame: Session, visit: TabVisit) -> None:
    """Of a PDF in a new tab, the page's process holds only the HTML around the viewer, and the network process nothing.

    But the viewer reads the bytes through a request of its own.
    """
    reads: dict[str, str] = {}

    def began(event: Json) -> None:
        if event.get("type") == "Other" and event["request"]["url"].startswith("chrome-extension:"):
            reads[event["requestId"]] = without_fragment(event["documentURL"])

    async def finished(event: Json) -> None:
        url, source = reads.pop(event["requestId"], None), visit.source
        if source and source.error and source.request.url == url:
            with contextlib.suppress(CdpError):
                data = await frame.response_body(event["requestId"])
                if b"%PDF-" in data[:1024]:
                    visit.store(replace(source, body=Body(data), error=None), Claim(Role.SOURCE))

    frame.on("Network.requestWillBeSent", began)
    frame.on("Network.loadingFinished", finished)


def _note_the_rest(visit: TabVisit, requests: Iterable[Json], recovered: set[str], seen: int) -> None:
    """The page remembers the addresses of its API calls and of frames in other processes, but not their answers."""
    for url, request in {without_fragment(one["url"]): one for one in requests}.items():
        if is_web(url) and url not in visit.asked and url not in recovered:
            kind = Kind.FRAME if request["isFrame"] else Kind.API
            visit.store(Exchange(Request(url), seen, kind, request["status"] or 200, error=MISSED), Claim(Role.EXTRA))


def _keep_from_refetching(session: Session, tree: Json) -> None:
    """The first request for any copy makes the browser fetch the page's style sheets again, unless they are blocked.

    The three commands go out together, so the block ends without waiting for Revoir.
    """
    session.send("Network.setBlockedURLs", urls=list(_style_sheets(tree)))
    session.send("Page.getResourceContent", frameId=tree["frame"]["id"], url="about:blank")
    session.send("Network.setBlockedURLs", urls=[])


def _style_sheets(tree: Json) -> Iterator[str]:
    yield from (one["url"] for one in tree["resources"] if one["type"] == "Stylesheet" and is_web(one["url"]))
    for child in tree.get("childFrames", ()):
        yield from _style_sheets(child)


def _resources(tree: Json, document: OpenDocument) -> Iterator[tuple[str, Json, Kind]]:
    frame = tree["frame"]
    if "parentId" in frame:
        document.add_frame(frame["id"], frame["parentId"])
        document.frame_moved(frame["id"], frame["url"])
    if document.hides(frame["id"]):
        return
    yield frame["id"], frame, Kind.FRAME if "parentId" in frame else Kind.DOCUMENT
    for resource in tree["resources"]:
        if (kind := kind_of(resource["type"])) in (Kind.STYLE, Kind.SCRIPT, Kind.IMAGE, Kind.FONT):
            yield frame["id"], resource, kind
    for child in tree.get("childFrames", ()):
        yield from _resources(child, document)


async def _body(session: Session, frame_id: str, resource: Json, charset: str | None) -> tuple[Body | None, Gap | None]:
    if resource.get("failed") or resource.get("canceled") or not shows_own_bytes(resource["mimeType"]):
        return None, MISSED
    try:
        answer = await session.call("Page.getResourceContent", frameId=frame_id, url=resource["url"])
    except CdpError:
        return None, MISSED
    if not answer["content"]:
        return None, MISSED
    if answer["base64Encoded"]:
        return Body(base64.b64decode(answer["content"])), None
    declared = charset if "parameters" in resource else None  # Only the document is sure to be in the page's charset.
    return encoded_again(answer["content"], int(resource.get("contentSize") or 0), declared, charset)
