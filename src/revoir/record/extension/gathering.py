"""Finds the bodies that the browser did not give as they passed.

The browser is asked first: its cache, the debugger if it is attached, and its own capture of the page. Only in
Chromium, a picture, sheet or font that the page shows and that none of these has is fetched again, and labelled.

A site can notice all that. So only what has happened in the same tab and origin may decide it, and none of it waits for
recall.py, which knows more.
"""

import asyncio
import base64
import mimetypes
import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from revoir.browser.cdp import Json
from revoir.model import limits
from revoir.model.gaps import Cause, Gap
from revoir.model.http.body import Body
from revoir.model.http.headers import header
from revoir.model.http.purposes import kind_answered, type_of
from revoir.model.values import Exchange, Kind, Request
from revoir.record.extension.access import ExtensionAccess, ExtensionWorld, headers_in
from revoir.record.extension.answers import (
    KnownAnswers,
    TabSession,
    is_same_edition,
    with_body_of,
)
from revoir.record.extension.captures import CAPTURED_KINDS, captured_part, lost_values
from revoir.record.extension.held import with_held_bodies
from revoir.record.extension.recall import Recall
from revoir.record.extension.uses import SHOWN_KINDS, Lacking, PageUses
from revoir.record.recorder import Recorder
from revoir.record.rendering.world import World
from revoir.record.tap.document import OpenDocument, origin_of

_AT_ONCE = 8
_REST_SECONDS = 0.3
_REST_PER_SECOND_OF_CAPTURE = 10
_LONGEST_REST_SECONDS = 10


class Gatherer:
    """Of one top-level document with its frames. It waits until that is shown."""

    def __init__(self, access: ExtensionAccess, recorder: Recorder, answers: KnownAnswers) -> None:
        self._access, self._answers = access, answers
        self._document: OpenDocument | None = None
        self._worlds: Callable[[], Iterable[World]] = list
        self._lacking: list[Lacking] = []
        self.uses = PageUses(recorder, answers, access.connection.now)
        self._lacks_source = self._is_look_due = self._is_reading_held = False
        self._has_entered = False
        self._session: TabSession = (access.tab, "")
        self._recalling: set[asyncio.Task[object]] = set()
        self._recall = Recall(answers, self.uses, access.connection.now())
        self._rest_until = 0.0
        self._task: asyncio.Task[object] | None = None
        self._turns = asyncio.Semaphore(_AT_ONCE)

    def start(self, document: OpenDocument, worlds: Callable[[], Iterable[World]], *, lacks_source: bool) -> None:
        self._document, self._worlds = document, worlds
        self._session = (self._access.tab, origin_of(document.url))
        self._lacks_source |= lacks_source
        self.look()

    def leave_to_tap(self, request: Request) -> None:
        self.uses.note_request(request.url)
        # Reading the page's copies makes the browser ask for its sheets, and the debugger reports that too.
        parts = (one for one in self._lacking if one.exchange.kind is not Kind.DOCUMENT and not self._is_reading_held)
        if same := next((one for one in parts if may_be_same(one.exchange.request, request)), None):
            self._lacking.remove(same)
            same.visit.withdraw(same.claim)

    def note_unanswered(self, exchange: Exchange) -> None:
        """A service worker took it over, and the browser said no more."""
        self.uses.forget_request(exchange.request.url)
        self.note_given(exchange)
        self._lacks_source |= exchange.kind is Kind.DOCUMENT
        self.look()

    def note_given(self, exchange: Exchange) -> None:
        """One without a body takes back what was given before."""
        if self._document:
            self._answers.by_session.note(self._session, exchange)

    def add(self, lacking: Lacking) -> None:
        self._lacking.append(lacking)
        self._is_look_due |= lacking.exchange.kind in SHOWN_KINDS or lacking.exchange.status is None
        self._wake()

    def look(self) -> None:
        """The page may show something new."""
        self._is_look_due = True
        self._wake()

    async def idle(self) -> None:
        if self._task:
            await asyncio.wait([self._task])
        if self._recalling:
            await asyncio.wait(self._recalling)

    def _wake(self) -> None:
        if self._document and not self._task:
            self._task = self._access.connection.spawn(self._run(self._document))

    async def _run(self, document: OpenDocument) -> None:
        try:
            while self._lacking or self._is_look_due:
                await document.visit.yield_to_page()
                while document.visit.presence.left is None and time.monotonic() < self._rest_until:
                    await asyncio.sleep(_REST_SECONDS / 3)
                self._rest_until = time.monotonic() + _REST_SECONDS
                await self._gather(document)
        finally:
            self._task = None

    async def _gather(self, document: OpenDocument) -> None:
        page = self._access.world(document.loader_id)
        self._has_entered = self._has_entered or bool(await page.try_to("enter"))
        debugger = self._access.debugger
        debugged = await page.try_to("getSession") if debugger and not debugger.closed else {}
        lacking, self._lacking = self._lacking, []
        is_about_source = self._lacks_source or any(one.exchange.kind is Kind.DOCUMENT for one in lacking)
        arrival = await self._arrival(page) if is_about_source or debugged else {}
        for one in lacking:  # The page's own request may have been made only for its service worker.
            one.may_be_stale = one.exchange.kind is Kind.DOCUMENT and arrival.get("mayBeStale", False)
        if self._lacks_source and is_about_source:
            self._lacks_source = False
            lacking += self.uses.source(arrival, document)
        if self._is_look_due:
            self._is_look_due = False
            frames = [one for one in self._worlds() if isinstance(one, ExtensionWorld)]
            lacking += await self.uses.unreported([page, *frames[1:]], document.visit)
        offers = {one: self._still_good(one, earlier) for one in lacking if (earlier := self._given_before(one))}
        lacking = [one for one in lacking if one not in offers]
        are_found = await asyncio.gather(*(self._find_exact(one, page) for one in lacking))
        rest = [one for one, is_found in zip(lacking, are_found, strict=True) if not is_found]
        if rest and debugged:
            rest = await self._not_held(rest, debugged | arrival, document)
        parts = await self._capture(page, [one for one in rest if one.exchange.kind in CAPTURED_KINDS])
        offers.update(
            zip(rest, await asyncio.gather(*(self._substitute(one, page, parts) for one in rest)), strict=True)
        )
        cause = Cause.MISSED if debugged else Cause.NOT_GIVEN
        task = self._access.connection.spawn(self._recall.complete(offers, document.visit, cause))
        self._recalling.add(task)
        task.add_done_callback(self._recalling.discard)

    async def _arrival(self, page: ExtensionWorld) -> Json:
        return (await page.try_to("call", name="arrival", values=[])).get("value") or {}

    def _given_before(self, one: Lacking) -> Exchange | None:
        earlier = self._answers.by_session.given(self._session, one.url)
        if not (earlier and one.can_be_found and one.exchange.status == 200) or one.may_be_stale:
            return None
        if one.is_reported:
            return earlier if is_same_edition(one.exchange.headers, earlier.headers, is_cached=one.from_cache) else None
        return earlier if earlier.error or one.fits(earlier) else None

    def _still_good(self, one: Lacking, earlier: Exchange) -> Exchange | None:
        """What was not reported may be another tab's later answer."""
        if not (earlier.body and (one.is_reported or self._answers.is_latest(earlier))):
            return None
        wanted = one.exchange if one.is_reported else replace(one.exchange, headers=())
        return with_body_of(wanted, earlier, earlier.body)

    async def _find_exact(self, one: Lacking, page: ExtensionWorld) -> bool:
        async with self._turns:
            found = self._served(one) or await self._cached(one, page)
        if found:
            self.note_given(found)
            self._recall.store(one, found)
        return found is not None

    def _served(self, one: Lacking) -> Exchange | None:
        """Of what a service worker gives, Firefox tells only the body."""
        if not (body := one.exchange.body):
            return None
        fetched, use = self._answers.recent(one.url), self.uses.use_of(one)
        if fetched and fetched.body and fetched.body.sha256 == body.sha256:
            return replace(one.exchange, status=fetched.status, headers=fetched.headers)
        content_type = use.get("type") or mimetypes.guess_type(one.url.partition("?")[0])[0] or ""
        return replace(one.exchange, status=use.get("status") or 200, headers=(("Content-Type", content_type),))

    async def _cached(self, one: Lacking, page: ExtensionWorld) -> Exchange | None:
        """A page can read only its own origin's part of the cache. This never goes to the network."""
        wanted = one.exchange
        if one.may_be_stale or not one.can_be_found or "no-store" in (header(wanted.headers, "cache-control") or ""):
            return None
        if wanted.kind in (Kind.MEDIA, Kind.BEACON) or self._may_be_replaced(wanted):
            return None
        found = await self._fetched(one, self._asker(one, page), "fetch", cache="only-if-cached")
        if not found or found.status != wanted.status or not one.fits(found):
            return None
        if not one.is_reported:
            return found if one.size or wanted.kind in SHOWN_KINDS else None
        is_undated = not any(header(wanted.headers, name) for name in ("date", "etag", "last-modified"))
        is_same = is_undated or is_same_edition(wanted.headers, found.headers, is_cached=True)
        return replace(wanted, body=found.body) if is_same and not self._may_be_replaced(wanted) else None

    def _may_be_replaced(self, wanted: Exchange) -> bool:
        """In the cache, by a later answer that nothing tells from it."""
        return not (self._answers.is_latest(wanted) or header(wanted.headers, "etag"))

    async def _not_held(self, wanted: list[Lacking], debugged: Json, document: OpenDocument) -> list[Lacking]:
        """Stores those that the debugger has, and gives the others."""
        session = self._access.connection.root.child(debugged["session"])
        self._is_reading_held = True
        try:
            held = await with_held_bodies(session, debugged, document, [one.exchange for one in wanted])
        finally:
            self._is_reading_held = False
        for one, found in zip(wanted, held, strict=True):
            if found:
                self._recall.store(one, found)
        return [one for one, found in zip(wanted, held, strict=True) if not found]

    async def _capture(self, page: ExtensionWorld, wanted: list[Lacking]) -> dict[str, str] | None:
        """None if the browser made none. It serialises the whole page for it, so a rest follows."""
        self.uses.name_as_filed(wanted)
        if not (urls := [name for one in wanted if one.exchange.status == 200 for name in one.names]):
            return {}
        began = time.monotonic()
        parts: dict[str, str] | None = (await page.try_to("getShownParts", urls=urls)).get("parts")
        rest = (time.monotonic() - began) * _REST_PER_SECOND_OF_CAPTURE
        self._rest_until = time.monotonic() + min(rest, _LONGEST_REST_SECONDS)
        return parts

    async def _substitute(self, one: Lacking, page: ExtensionWorld, parts: dict[str, str] | None) -> Exchange | None:
        found = captured_part(one, parts or {})
        # Only Chromium makes captures, and what is not in one is not to be had from it.
        if parts is not None and (lost_values(found) if found else self.uses.was_loaded(one)):
            async with self._turns:
                found = await self._refetched(one, page) or found
        self.note_given(found or one.exchange)
        return found

    async def _refetched(self, one: Lacking, page: ExtensionWorld) -> Exchange | None:
        wanted, use = one.exchange, self.uses.use_of(one)
        is_shown = wanted.kind is Kind.FONT or use.get("isShown") or use.get("kind") == "css"
        answered = Kind.FONT if wanted.kind is Kind.FONT else kind_answered(wanted.request, type_of(wanted.headers))
        if not ({wanted.kind, answered} <= {*SHOWN_KINDS} and wanted.status == 200 and one.can_be_found and is_shown):
            return None
        if not self._answers.by_session.is_first_refetch(self._session, (one.url, *one.names)):
            return None
        return await self._fetched(one, self._asker(one, page), "fetchAgain", isFont=wanted.kind is Kind.FONT)

    async def _fetched(self, one: Lacking, world: ExtensionWorld, method: str, **manner: object) -> Exchange | None:
        accept = header(one.exchange.request.headers, "accept") or "*/*"
        answer = await world.try_to(method, url=one.url, accept=accept, limit=limits.EXTENSION_COPY_BYTES, **manner)
        if "data" not in answer or (method == "fetchAgain" and answer["status"] != 200):
            return None
        is_pages_own = answer.get("fromCache") and not one.may_be_stale
        label = Gap(Cause.REFETCHED) if method == "fetchAgain" and not is_pages_own else None
        headers = one.exchange.headers if method == "fetchAgain" and one.is_reported else headers_in(answer)
        body = Body(base64.b64decode(answer["data"]))
        return replace(one.exchange, status=answer["status"], headers=headers, body=body, error=label)

    def _asker(self, one: Lacking, page: ExtensionWorld) -> ExtensionWorld:
        return self._access.world(one.asker) if one.asker else page


def may_be_same(one: Request, other: Request) -> bool:
    """As the extension and the debugger describe it."""
    is_same_body = one.body is None or other.body is None or one.body == other.body
    return (one.method, one.url) == (other.method, other.url) and is_same_body
