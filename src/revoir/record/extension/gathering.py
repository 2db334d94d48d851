"""Finds the bodies that the browser did not give as they passed.

In order: an answer known to be the same, the browser's cache, the debugger if it is attached, and the browser's own
capture of the page. Only in Chromium, a picture, sheet or font that the page shows and that none of these has is
fetched again, once, and labelled. All else is a gap.
"""

import asyncio
import base64
import email
import mimetypes
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from revoir.browser.cdp import Json
from revoir.model import limits
from revoir.model.gaps import Cause, Gap
from revoir.model.http.body import Body
from revoir.model.http.headers import header, without
from revoir.model.http.purposes import kind_answered, type_of
from revoir.model.values import Exchange, Kind, Request
from revoir.record.extension.access import ExtensionAccess, ExtensionWorld, headers_in
from revoir.record.extension.answers import KnownAnswers, is_same_edition
from revoir.record.extension.held import with_held_bodies
from revoir.record.extension.uses import SHOWN_KINDS, Lacking, PageUses
from revoir.record.recorder import Recorder
from revoir.record.rendering.world import World
from revoir.record.tap.document import OpenDocument

_CAPTURED = (Kind.IMAGE, Kind.STYLE)
_EMPTY_LONGHAND = re.compile(rb"[{;] [a-z][-a-z]*+: (?: ?!important)?;")
_RULE = re.compile(rb"{|@import|@layer")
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
        self._has_debugger = False
        self._began = access.connection.now()
        self._rest_until = 0.0
        self._task: asyncio.Task[object] | None = None
        self._turns = asyncio.Semaphore(_AT_ONCE)

    def start(self, document: OpenDocument, worlds: Callable[[], Iterable[World]], *, lacks_source: bool) -> None:
        self._document, self._worlds = document, worlds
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
        self._lacks_source |= exchange.kind is Kind.DOCUMENT
        self.look()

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
        _, debugged = await asyncio.gather(page.try_to("enter"), page.try_to("getSession"))
        self._has_debugger = bool(debugged)
        lacking, self._lacking = self._lacking, []
        if self._lacks_source:
            self._lacks_source = False
            lacking += await self.uses.arrival(page, document)
        if self._is_look_due:
            self._is_look_due = False
            frames = [one for one in self._worlds() if isinstance(one, ExtensionWorld)]
            lacking += await self.uses.unreported([page, *frames[1:]], document.visit)
        are_found = await asyncio.gather(*(self._find_exact(one, page) for one in lacking))
        rest = [one for one, is_found in zip(lacking, are_found, strict=True) if not is_found]
        if rest and debugged:
            arrival = (await page.try_to("call", name="arrival", values=[])).get("value") or {}
            rest = await self._not_held(rest, debugged | arrival, document)
        parts = await self._capture(page, [one for one in rest if one.exchange.kind in _CAPTURED])
        await asyncio.gather(*(self._settle_for_less(one, page, parts) for one in rest))

    async def _find_exact(self, one: Lacking, page: ExtensionWorld) -> bool:
        async with self._turns:
            found = self._served(one) or await self._known(one, exact=True) or await self._cached(one, page)
        if found:
            self._store(one, found)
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

    async def _known(self, one: Lacking, *, exact: bool) -> Exchange | None:
        """A new answer's validators are believed only of what seldom changes without them.

        One that was not reported has none of its own, and a service worker may have made it up. So its size must be
        known, or it must have been fetched for this document.
        """
        is_fetched = (recent := self._answers.recent(one.url)) and recent.seen >= self._began
        is_cached = one.from_cache and (one.is_reported or one.size or is_fetched)
        is_believed = is_cached or one.exchange.status == 304 or one.exchange.kind in (*SHOWN_KINDS, Kind.SCRIPT)
        if not (one.can_be_found and is_believed and one.exchange.status in (200, 304)):
            return None
        found = await self._answers.same_as(one.exchange, is_cached=one.from_cache)
        if not found or (exact and found.error) or not (found.error or found.redacted or _fits(one, found)):
            return None
        return found

    async def _cached(self, one: Lacking, page: ExtensionWorld) -> Exchange | None:
        """A page can read only its own origin's part of the cache. This never goes to the network."""
        wanted = one.exchange
        if not one.can_be_found or "no-store" in (header(wanted.headers, "cache-control") or ""):
            return None
        if wanted.kind in (Kind.MEDIA, Kind.BEACON) or self._may_be_replaced(wanted):
            return None
        found = await self._fetched(one, self._asker(one, page), "fetch", cache="only-if-cached")
        if not found or found.status != wanted.status or not _fits(one, found):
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
                self._store(one, found)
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

    async def _settle_for_less(self, one: Lacking, page: ExtensionWorld, parts: dict[str, str] | None) -> None:
        async with self._turns:
            captured = _captured(one, parts or {})
            found = captured if captured and not _lost_values(captured) else await self._known(one, exact=False)
            # Only Chromium makes captures, and what is not in one is not to be had from it.
            may_refetch = parts is not None and (captured is not None or self.uses.was_loaded(one))
            found = found or (await self._refetched(one, page) if may_refetch else None) or captured
        cause = Cause.NOT_GIVEN if one.is_reported and not self._has_debugger else Cause.MISSED
        self._store(one, found or replace(one.exchange, error=None if one.exchange.status == 304 else Gap(cause)))

    async def _refetched(self, one: Lacking, page: ExtensionWorld) -> Exchange | None:
        wanted, use = one.exchange, self.uses.use_of(one)
        is_shown = wanted.kind is Kind.FONT or use.get("isShown") or use.get("kind") == "css"
        answered = Kind.FONT if wanted.kind is Kind.FONT else kind_answered(wanted.request, type_of(wanted.headers))
        if not ({wanted.kind, answered} <= {*SHOWN_KINDS} and wanted.status == 200 and one.can_be_found and is_shown):
            return None
        if await self._answers.may_hold(wanted) or not self._answers.is_first_refetch(one.url):
            return None
        return await self._fetched(one, self._asker(one, page), "fetchAgain", isFont=wanted.kind is Kind.FONT)

    async def _fetched(self, one: Lacking, world: ExtensionWorld, method: str, **manner: object) -> Exchange | None:
        accept = header(one.exchange.request.headers, "accept") or "*/*"
        answer = await world.try_to(method, url=one.url, accept=accept, limit=limits.EXTENSION_COPY_BYTES, **manner)
        if "data" not in answer or (method == "fetchAgain" and answer["status"] != 200):
            return None
        label = Gap(Cause.REFETCHED) if method == "fetchAgain" and not answer.get("fromCache") else None
        headers = one.exchange.headers if method == "fetchAgain" and one.is_reported else headers_in(answer)
        body = Body(base64.b64decode(answer["data"]))
        return replace(one.exchange, status=answer["status"], headers=headers, body=body, error=label)

    def _asker(self, one: Lacking, page: ExtensionWorld) -> ExtensionWorld:
        return self._access.world(one.asker) if one.asker else page

    def _store(self, one: Lacking, exchange: Exchange) -> None:
        self._answers.remember(exchange)
        one.visit.store(exchange, one.claim)


def may_be_same(one: Request, other: Request) -> bool:
    """As the extension and the debugger describe it."""
    is_same_body = one.body is None or other.body is None or one.body == other.body
    return (one.method, one.url) == (other.method, other.url) and is_same_body


def _fits(one: Lacking, found: Exchange) -> bool:
    return found.body is not None and one.size in (0, found.body.size)


def _captured(one: Lacking, parts: dict[str, str]) -> Exchange | None:
    """A picture is in it as it came. A style sheet is written from the rules that the browser understood."""
    if one.exchange.kind not in _CAPTURED or not (name := next(filter(parts.__contains__, one.names), None)):
        return None
    part, wanted = email.message_from_string(parts[name]), one.exchange
    data = part.get_payload(decode=True)
    assert isinstance(data, bytes)
    if part.get_content_type() != "text/css":
        headers = wanted.headers if type_of(wanted.headers) else (("Content-Type", part.get_content_type()),)
        return replace(wanted, headers=headers, body=Body(data))
    if not (one.is_reported or _RULE.search(data)):  # One that never loaded is in it too, with no rules.
        return None
    kept = without(wanted.headers, ("content-type", "content-length", "content-encoding"))
    headers = (*kept, ("Content-Type", "text/css; charset=utf-8"))
    return replace(wanted, kind=Kind.STYLE, headers=headers, body=Body(data), error=Gap(Cause.REWRITTEN))


def _lost_values(captured: Exchange) -> bool:
    """After `border: var(--a); border-top: 0` the browser writes the other borders with no value."""
    return bool(captured.kind is Kind.STYLE and captured.body and _EMPTY_LONGHAND.search(captured.body.read()))
