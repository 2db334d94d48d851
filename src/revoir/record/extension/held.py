"""Bodies that only the debugger can give of requests that the tap did not follow: a page's own, and its earliest."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from revoir.browser.cdp import CdpError, Json, Session, bytes_of
from revoir.model.http.body import Body
from revoir.model.http.headers import charset, header
from revoir.model.http.purposes import type_of
from revoir.model.values import Exchange, Kind
from revoir.record.tap.adoption import held_copies
from revoir.record.tap.document import OpenDocument
from revoir.record.tap.network.bodies import encoded_again, shows_own_bytes


async def with_held_bodies(
    session: Session, page: Json, document: OpenDocument, wanted: Sequence[Exchange]
) -> list[Exchange | None]:
    """`page` names the request of its `source`, which `isDurable` if the network process has kept it as it came.

    While it is shown, it also has the `size` and `type` of what the page read.
    """
    found = [await _source(session, page, one) if one.kind is Kind.DOCUMENT else None for one in wanted]
    rest = {
        one.request.url: at
        for at, one in enumerate(wanted)
        if not found[at] and (one.request.method, one.status) == ("GET", 200) and one.kind is not Kind.API
    }
    arrival = {"contentSize": page.get("size"), "parameters": ""}
    with contextlib.suppress(CdpError):
        for url, (body, gap) in (await held_copies(session, document, rest, arrival) if rest else {}).items():
            found[rest[url]] = replace(wanted[rest[url]], body=body, error=gap) if body else None
    return found


async def _source(session: Session, page: Json, wanted: Exchange) -> Exchange | None:
    try:
        answer = await session.call("Network.getResponseBody", requestId=page["source"])
    except CdpError:
        return None
    data, size, is_text = bytes_of(answer, "body"), page.get("size", 0), not answer["base64Encoded"]
    if not (shows_own_bytes(type_of(wanted.headers)) and data):
        return replace(wanted, body=Body(data)) if b"%PDF-" in data[:1024] and b"%%EOF" in data[-1024:] else None
    if page["isDurable"] and not (is_text and "\ufffd" in answer["body"]):
        return replace(wanted, body=Body(data))
    if not is_text:
        return replace(wanted, body=Body(data)) if len(data) == size else None
    body, gap = encoded_again(
        answer["body"], size, charset(page.get("type") or header(wanted.headers, "content-type")), None
    )
    return replace(wanted, body=body, error=gap) if body else None
