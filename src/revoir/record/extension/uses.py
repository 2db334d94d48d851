"""What a page says that it has used, and which of that came with no request that the extension reported."""

import asyncio
import mimetypes
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from cachetools import FIFOCache

from revoir.browser.cdp import Json
from revoir.model.addresses.urls import is_web, without_fragment
from revoir.model.http.body import Body
from revoir.model.http.purposes import kind_answered
from revoir.model.http.sharing import as_unseen
from revoir.model.values import Exchange, Kind, Request, Role
from revoir.record.extension.access import ExtensionWorld
from revoir.record.extension.answers import KnownAnswers, is_redirect
from revoir.record.recorder import Recorder
from revoir.record.tap.document import OpenDocument
from revoir.record.tap.open_visit import Claim, TabVisit

SHOWN_KINDS = (Kind.IMAGE, Kind.STYLE, Kind.FONT)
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
_URLS_REMEMBERED = 20_000
_LATE_REPORT_SECONDS = 0.15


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


class PageUses:
    """Of one top-level document with its frames, as content/frame.js describes them."""

    def __init__(self, recorder: Recorder, answers: KnownAnswers, now: Callable[[], int]) -> None:
        self.may_look = True
        """False after a pause, since a page does not tell which of its parts came in it."""
        self._recorder, self._answers, self._now = recorder, answers, now
        self._requested: FIFOCache[int, None] = FIFOCache(_URLS_REMEMBERED)
        self._uses: FIFOCache[str, Json] = FIFOCache(_URLS_REMEMBERED // 10)

    def note_request(self, url: str) -> None:
        self._requested[hash(url)] = None

    def forget_request(self, url: str) -> None:
        self._requested.pop(hash(url), None)

    def _was_requested(self, url: str) -> bool:
        return hash(url) in self._requested

    async def arrival(self, page: ExtensionWorld, document: OpenDocument) -> list[Lacking]:
        use = (await page.try_to("call", name="arrival", values=[])).get("value") or {"url": document.url}
        url = without_fragment(use["url"])
        return self._expected(url, use, Kind.DOCUMENT, None, document.visit, Role.SOURCE)

    async def unreported(self, worlds: Iterable[ExtensionWorld], visit: TabVisit) -> list[Lacking]:
        found = []
        role = Role.EXTRA if visit.settled else Role.COMPONENT
        for world in worlds if visit.presence.left is None else ():
            uses: dict[str, Json] = {}
            for use in (await world.try_to("getUsed")).get("uses", ()):
                url = without_fragment(use["url"])
                self._uses[url] = uses[url] = uses.get(url, {}) | use
            for url in [url for sheet in uses for url in self._answers.parts_of(sheet)]:
                uses.setdefault(url, {"isNamed": True})
            if not all(map(self._was_requested, uses)):  # A request's report may be slower than the page's own.
                await asyncio.sleep(_LATE_REPORT_SECONDS)
            for url, use in uses.items() if self.may_look and visit.visit else ():
                is_guess = use.get("isNamed") and not ("status" in use or use.get("isShown"))
                is_known = self._answers.recent(url) is not None
                if not self._was_requested(url) and is_web(url) and (is_known or not is_guess):
                    kind = _kind_of(url, use)
                    is_part = kind in (*SHOWN_KINDS, Kind.SCRIPT) and not is_guess
                    found += self._expected(url, use, kind, world.document, visit, role if is_part else Role.EXTRA)
        return found

    def _expected(
        self, url: str, use: Json, kind: Kind, asker: str | None, visit: TabVisit, role: Role
    ) -> list[Lacking]:
        self.note_request(url)
        seen, status = self._now(), use.get("status") or 200
        content_type = use.get("type") or mimetypes.guess_type(url.partition("?")[0])[0]
        exchange = Exchange(Request(url), seen, kind, status, (("Content-Type", content_type),) if content_type else ())
        for step in self._answers.recent_steps(url):
            exchange = replace(step, request=as_unseen(step.request), seen=seen, kind=kind, body=None, error=None)
            if is_redirect(step):
                visit.store(replace(exchange, body=Body()), Claim(Role.EXTRA))
        if is_redirect(exchange) or kind is Kind.BEACON or not self._recorder.allows(exchange.request.url):
            return []
        return [Lacking(exchange, visit, Claim(role), asker, [url], True, False, use.get("size", 0))]

    def name_as_filed(self, wanted: list[Lacking]) -> None:
        """A capture has the choice from a `srcset` under the address in `src`, which may be another picture's too."""
        filed = {url: without_fragment(use["filedAs"]) for url, use in self._uses.items() if use.get("filedAs")}
        sharing: defaultdict[str, set[str]] = defaultdict(set)
        for url, name in filed.items():
            sharing[name].add(url)
        for one in wanted:
            names = dict.fromkeys([*one.names, *(filed[url] for url in one.names if url in filed)])
            one.names = [name for name in names if sharing[name] <= set(one.names)]

    def use_of(self, one: Lacking) -> Json:
        return self._uses.get(one.url) or self._uses.get(next(iter(one.names), "")) or {}

    def was_loaded(self, one: Lacking) -> bool:
        """A page also names, and lists among its requests, what its policy or the browser kept it from asking for."""
        use = self.use_of(one)
        is_decoded = use.get("kind") == "image" and use.get("isShown") and not use.get("isNamed")
        return bool(one.is_reported or use.get("status") or is_decoded)


def _kind_of(url: str, use: Json) -> Kind:
    path = url.partition("?")[0]
    if kind := _KINDS.get(use.get("kind", "")):
        return kind
    if path.endswith(_FONT_ENDINGS):
        return Kind.FONT
    content_type = use.get("type") or mimetypes.guess_type(path)[0] or ("image/" if use.get("kind") == "css" else "")
    kind = kind_answered(Request(url), content_type)
    return kind if kind in (*SHOWN_KINDS, Kind.SCRIPT, Kind.ICON) else Kind.OTHER
