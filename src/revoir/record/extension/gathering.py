"""Finds the bodies that the browser did not give as they passed, and what a page took from its caches unreported.

In order: an answer known to be the same, the browser's cache, the debugger if it is attached, and the browser's own
capture of the page. Only in Chromium, a picture, sheet or font that the page shows and that none of these has is
fetched again, once, and labelled. All else is a gap.
"""

import asyncio
import base64
import contextlib
import email
import mimetypes
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from cachetools import FIFOCache

from revoir.browser.cdp import CdpError, Json
from revoir.model import limits
from revoir.model.addresses.urls import is_web, without_fragment
from revoir.model.gaps import Cause, Gap
from revoir.model.http.body import Body
from revoir.model.http.headers import header, without
from revoir.model.http.purposes import kind_answered, type_of
from revoir.model.http.sharing import as_unseen
from revoir.model.values import Exchange, Kind, Request, Role
from revoir.record.extension.access import ExtensionAccess, ExtensionWorld, headers_in
from revoir.record.extension.answers import KnownAnswers, is_redirect, is_same_edition
from revoir.record.extension.held import with_held_bodies
from revoir.record.recorder import Recorder
from revoir.record.rendering.world import World
from revoir.record.tap.document import OpenDocument
from revoir.record.tap.open_visit import Claim, TabVisit

_SHOWN = (Kind.IMAGE, Kind.STYLE, Kind.FONT)
_CAPTURED = (Kind.IMAGE, Kind.STYLE)
_KINDS = {
    **dict.fromkeys(("img", "image", "input", "body"), Kind.IMAGE),
    **dict.fromkeys(("fetch", "xmlhttprequest"), Kind.API),
    **dict.fromkeys(("iframe", "frame", "object", "embed"), Kind.FRAME),
    **dict.fromkeys(("video", "audio"), Kind.MEDIA),
    **dict.fromkeys(("beacon", "ping"), Kind.BEACON),
    "style": Kind.STYLE,
    "script": Kind.SCRIPT,
}
_FONT_ENDINGS = (".woff2", ".woff", ".ttf", ".otf")
_EMPTY_LONGHAND = re.compile(rb"[{;] [a-z][-a-z]*+: (?: ?!important)?;")
_RULE = re.compile(rb"{|@import|@layer")
_URLS_REMEMBERED = 20_000
_AT_ONCE = 8
_CALL_SECONDS = 20
_REST_SECONDS = 0.3
_REST_PER_SECOND_OF_CAPTURE = 10
_LONGEST_REST_SECONDS = 10


@dataclass(eq=False)
class Lacking:
    """An exchange without its body. `asker` is the document that loaded it, and None for the page itself.

    `names` are the addresses under which the browser's capture may have it. Unless it `is_reported`, its headers are
    those of the last such request, if there was one, and `size` is what the page read, if it may know.
    """

    exchange: Exchange
    visit: TabVisit
    claim: Claim
    asker: str | None
    names: list[str]
    from_cache: bool
    is_reported: bool = True
    size: int = 0

    @property
    def url(self) -> str:
        return self.exchange.request.url

    @property
    def can_be_found(self) -> bool:
        return self.exchange.request.method == "GET" and self.exchange.status != 206


class Gatherer:
    """Of one top-level document with its frames. It waits until that is shown."""

    def __init__(self, access: ExtensionAccess, recorder: Recorder, answers: KnownAnswers) -> None:
        self._access, self._recorder, self._answers = access, recorder, answers
        self._document: OpenDocument | None = None
        self._worlds: Callable[[], Iterable[World]] = list
        self._lacking: list[Lacking] = []
        self._requested: FIFOCache[int, None] = FIFOCache(_URLS_REMEMBERED)
        self._uses: FIFOCache[str, Json] = FIFOCache(_URLS_REMEMBERED // 10)
        self._lacks_source = self._is_look_due = self._is_reading_held = False
        self._has_debugger = False
        self._may_look = True
        self._began = access.connection.now()
        self._rest_until = 0.0
        self._task: asyncio.Task[object] | None = None
        self._turns = asyncio.Semaphore(_AT_ONCE)

    def start(self, document: OpenDocument, worlds: Callable[[], Iterable[World]], *, lacks_source: bool) -> None:
        self._document, self._worlds = document, worlds
        self._lacks_source |= lacks_source
        self.look()

    def note_request(self, url: str) -> None:
        self._requested[hash(url)] = None

    def leave_to_tap(self, request: Request) -> None:
        self.note_request(request.url)
        # Reading the page's copies makes the browser ask for its sheets, and the debugger reports that too.
        parts = (one for one in self._lacking if one.exchange.kind is not Kind.DOCUMENT and not self._is_reading_held)
        if same := next((one for one in parts if may_be_same(one.exchange.request, request)), None):
            self._lacking.remove(same)
            same.visit.withdraw(same.claim)

    def note_unanswered(self, exchange: Exchange) -> None:
        """A service worker took it over, and the browser said no more."""
        self._requested.pop(hash(exchange.request.url), None)
        self._lacks_source |= exchange.kind is Kind.DOCUMENT
        self.look()

    def add(self, lacking: Lacking) -> None:
        self._lacking.append(lacking)
        self._is_look_due |= lacking.exchange.kind in _SHOWN or lacking.exchange.status is None
        self._wake()

    def look(self) -> None:
        """The page may show something new."""
        self._is_look_due = True
        self._wake()

    def stop_looking(self) -> None:
        """A page does not tell which of its parts came in a pause."""
        self._may_look = False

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
        _, debugged = await asyncio.gather(_unless_gone(page, "enter"), _unless_gone(page, "getSession"))
        self._has_debugger = bool(debugged)
        lacking, self._lacking = self._lacking, []
        if self._lacks_source:
            self._lacks_source = False
            lacking += await self._arrival(page, document)
        if self._is_look_due:
            self._is_look_due = False
            lacking += await self._unreported(page, document)
        are_found = await asyncio.gather(*(self._find_exact(one, page) for one in lacking))
        rest = [one for one, is_found in zip(lacking, are_found, strict=True) if not is_found]
        if rest and debugged:
            arrival = (await _unless_gone(page, "call", name="arrival", values=[])).get("value") or {}
            rest = await self._not_held(rest, debugged | arrival, document)
        parts = await self._capture(page, [one for one in rest if one.exchange.kind in _CAPTURED])
        await asyncio.gather(*(self._settle_for_less(one, page, parts) for one in rest))

    # What the page has used with no request that was reported.

    async def _arrival(self, page: ExtensionWorld, document: OpenDocument) -> list[Lacking]:
        use = (await _unless_gone(page, "call", name="arrival", values=[])).get("value") or {"url": document.url}
        url = without_fragment(use["url"])
        return self._expected(url, use, Kind.DOCUMENT, None, document.visit, Role.SOURCE)

    async def _unreported(self, page: ExtensionWorld, document: OpenDocument) -> list[Lacking]:
        visit, found = document.visit, []
        role = Role.EXTRA if visit.settled else Role.COMPONENT
        frames = [one for one in self._worlds() if isinstance(one, ExtensionWorld)]
        for world in [page, *frames[1:]] if visit.presence.left is None else ():
            uses: dict[str, Json] = {}
            for use in (await _unless_gone(world, "getUsed")).get("uses", ()):
                url = without_fragment(use["url"])
                self._uses[url] = uses[url] = uses.get(url, {}) | use
            for url in [url for sheet in uses for url in self._answers.parts_of(sheet)]:
                uses.setdefault(url, {"isNamed": True})
            for url, use in uses.items() if self._may_look and visit.visit else ():
                is_guess = use.get("isNamed") and not ("status" in use or use.get("isShown"))
                is_known = self._answers.recent(url) is not None
                if hash(url) not in self._requested and is_web(url) and (is_known or not is_guess):
                    kind = _kind_of(url, use)
                    is_part = kind in (*_SHOWN, Kind.SCRIPT) and not is_guess
                    found += self._expected(url, use, kind, world.document, visit, role if is_part else Role.EXTRA)
        return found

    def _expected(
        self, url: str, use: Json, kind: Kind, asker: str | None, visit: TabVisit, role: Role
    ) -> list[Lacking]:
        self.note_request(url)
        seen, status = self._access.connection.now(), use.get("status") or 200
        content_type = use.get("type") or mimetypes.guess_type(url.partition("?")[0])[0]
        exchange = Exchange(Request(url), seen, kind, status, (("Content-Type", content_type),) if content_type else ())
        for step in self._answers.recent_steps(url):
            exchange = replace(step, request=as_unseen(step.request), seen=seen, kind=kind, body=None, error=None)
            if is_redirect(step):
                visit.store(replace(exchange, body=Body()), Claim(Role.EXTRA))
        if is_redirect(exchange) or kind is Kind.BEACON or not self._recorder.allows(exchange.request.url):
            return []
        return [Lacking(exchange, visit, Claim(role), asker, [url], True, False, use.get("size", 0))]

    # Its body.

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
        fetched, use = self._answers.recent(one.url), self._uses.get(one.url, {})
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
        is_believed = is_cached or one.exchange.status == 304 or one.exchange.kind in (*_SHOWN, Kind.SCRIPT)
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
            return found if one.size or wanted.kind in _SHOWN else None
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
        self._name_as_filed(wanted)
        if not (urls := [name for one in wanted if one.exchange.status == 200 for name in one.names]):
            return {}
        began = time.monotonic()
        parts: dict[str, str] | None = (await _unless_gone(page, "getShownParts", urls=urls)).get("parts")
        rest = (time.monotonic() - began) * _REST_PER_SECOND_OF_CAPTURE
        self._rest_until = time.monotonic() + min(rest, _LONGEST_REST_SECONDS)
        return parts

    def _name_as_filed(self, wanted: list[Lacking]) -> None:
        """A capture has the choice from a `srcset` under the address in `src`, which may be another picture's too."""
        filed = {url: without_fragment(use["filedAs"]) for url, use in self._uses.items() if use.get("filedAs")}
        sharing: defaultdict[str, set[str]] = defaultdict(set)
        for url, name in filed.items():
            sharing[name].add(url)
        for one in wanted:
            names = dict.fromkeys([*one.names, *(filed[url] for url in one.names if url in filed)])
            one.names = [name for name in names if sharing[name] <= set(one.names)]

    async def _settle_for_less(self, one: Lacking, page: ExtensionWorld, parts: dict[str, str] | None) -> None:
        async with self._turns:
            captured = _captured(one, parts or {})
            found = captured if captured and not _lost_values(captured) else await self._known(one, exact=False)
            # Only Chromium makes captures, and what is not in one is not to be had from it.
            may_refetch = parts is not None and (captured is not None or self._was_loaded(one))
            found = found or (await self._refetched(one, page) if may_refetch else None) or captured
        cause = Cause.NOT_GIVEN if one.is_reported and not self._has_debugger else Cause.MISSED
        self._store(one, found or replace(one.exchange, error=None if one.exchange.status == 304 else Gap(cause)))

    def _use_of(self, one: Lacking) -> Json:
        return self._uses.get(one.url) or self._uses.get(next(iter(one.names), "")) or {}

    def _was_loaded(self, one: Lacking) -> bool:
        """A page also names, and lists among its requests, what its policy or the browser kept it from asking for."""
        use = self._use_of(one)
        is_decoded = use.get("kind") == "image" and use.get("isShown") and not use.get("isNamed")
        return bool(one.is_reported or use.get("status") or is_decoded)

    async def _refetched(self, one: Lacking, page: ExtensionWorld) -> Exchange | None:
        wanted, use = one.exchange, self._use_of(one)
        is_shown = wanted.kind is Kind.FONT or use.get("isShown") or use.get("kind") == "css"
        is_what_it_seems = wanted.kind is Kind.FONT or kind_answered(wanted.request, type_of(wanted.headers)) in _SHOWN
        if not (wanted.kind in _SHOWN and wanted.status == 200 and one.can_be_found and is_shown and is_what_it_seems):
            return None
        if await self._answers.may_hold(wanted) or not self._answers.is_first_refetch(one.url):
            return None
        return await self._fetched(one, self._asker(one, page), "fetchAgain", isFont=wanted.kind is Kind.FONT)

    async def _fetched(self, one: Lacking, world: ExtensionWorld, method: str, **manner: object) -> Exchange | None:
        accept = header(one.exchange.request.headers, "accept") or "*/*"
        answer = await _unless_gone(
            world, method, url=one.url, accept=accept, limit=limits.EXTENSION_COPY_BYTES, **manner
        )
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


async def _unless_gone(world: ExtensionWorld, method: str, **params: object) -> Json:
    with contextlib.suppress(CdpError, TimeoutError):
        return await asyncio.wait_for(world.ask(method, **params), _CALL_SECONDS)
    return {}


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


def _kind_of(url: str, use: Json) -> Kind:
    path = url.partition("?")[0]
    if kind := _KINDS.get(use.get("kind", "")):
        return kind
    if path.endswith(_FONT_ENDINGS):
        return Kind.FONT
    content_type = use.get("type") or mimetypes.guess_type(path)[0] or ("image/" if use.get("kind") == "css" else "")
    kind = kind_answered(Request(url), content_type)
    return kind if kind in (*_SHOWN, Kind.SCRIPT, Kind.ICON) else Kind.OTHER
