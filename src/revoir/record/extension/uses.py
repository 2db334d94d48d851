"""What a page says that it has used, and which of that came with no request that the extension reported."""

import asyncio
import mimetypes
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from cachetools import FIFOCache

from revoir.browser.cdp import Json
from revoir.model.addresses.urls import is_web, without_fragment
from revoir.model.http.purposes import kind_answered
from revoir.model.http.sharing import as_unseen
from revoir.model.values import Exchange, Kind, Request, Role
from revoir.record.extension.access import ExtensionWorld
from revoir.record.extension.answers import STATIC_KINDS, KnownAnswers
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

    `names` are the addresses under which the browser's capture may have it. Unless it `is_reported`, it is as the page
    describes it, `size` is what the page read, if it may know, and `remembered` are the last redirects and answer that
    any tab got. One that `may_be_stale` may be a service worker's own copy, and so older than any that can be found.
    """

    exchange: Exchange
    visit: TabVisit
    claim: Claim
    asker: str | None
    names: list[str]
    from_cache: bool
    is_reported: bool = True
    size: int = 0
    may_be_stale: bool = False
    remembered: Sequence[Exchange] = ()

    @property
    def url(self) -> str:
        return self.exchange.request.url

    @property
    def can_be_found(self) -> bool:
        return self.exchange.request.method == "GET" and self.exchange.status != 206

    def fits(self, found: Exchange) -> bool:
        return found.body is not None and self.size in (0, found.body.size)


class PageUses:
    """Of one top-level document with its frames, as content/frame.js describes them."""

    def __init__(self, recorder: Recorder, answers: KnownAnswers, now: Callable[[], int]) -> None:
        self.may_look = True
        """False after a pause, since a page does not tell which of its parts came in it."""
        self._recorder, self._answers, self._now = recorder, answers, now
        self._requested: FIFOCache[int, None] = FIFOCache(_URLS_REMEMBERED)
        self._guessed: FIFOCache[int, None] = FIFOCache(_URLS_REMEMBERED)
        self._named: list[tuple[str, Json]] = []
        self._uses: FIFOCache[str, Json] = FIFOCache(_URLS_REMEMBERED // 10)

    def note_request(self, url: str) -> None:
        self._requested[hash(url)] = None

    def forget_request(self, url: str) -> None:
        self._requested.pop(hash(url), None)

    def _was_requested(self, url: str) -> bool:
        return hash(url) in self._requested

    def source(self, arrival: Json, document: OpenDocument) -> list[Lacking]:
        url = without_fragment(arrival.get("url") or document.url)
        self.note_request(url)
        return self._expected(url, arrival, Kind.DOCUMENT, None, document.visit, Role.SOURCE)

    async def unreported(self, worlds: Iterable[ExtensionWorld], visit: TabVisit) -> list[Lacking]:
        found = []
        role = Role.EXTRA if visit.settled else Role.COMPONENT
        for world in worlds if visit.presence.left is None else ():
            uses: dict[str, Json] = {}
            for use in (await world.try_to("getUsed")).get("uses", ()):
                url = without_fragment(use["url"])
                self._uses[url] = uses[url] = uses.get(url, {}) | use
            self._named += [(url, use) for url, use in uses.items() if _is_only_named(use)]
            self._named += [(url, {}) for sheet in uses for url in self._answers.parts_of(sheet)]
            uses = {url: use for url, use in uses.items() if not _is_only_named(use)}
            if not all(map(self._was_requested, uses)):  # A request's report may be slower than the page's own.
                await asyncio.sleep(_LATE_REPORT_SECONDS)
            for url, use in uses.items() if self.may_look and visit.visit else ():
                if not self._was_requested(url) and is_web(url):
                    self.note_request(url)
                    its_role = role if (kind := _kind_of(url, use)) in STATIC_KINDS else Role.EXTRA
                    found += self._expected(url, use, kind, world.document, visit, its_role)
        return found

    async def guessed(self, visit: TabVisit) -> list[Lacking]:
        """What the page's styles name and some tab has loaded. So the browser must not be asked for these."""
        named, self._named = self._named, []
        found = []
        if not all(self._was_requested(url) for url, _ in named):
            await asyncio.sleep(_LATE_REPORT_SECONDS)
        for url, use in named if self.may_look and visit.visit else ():
            if not (self._was_requested(url) or hash(url) in self._guessed) and self._answers.recent(url):
                self._guessed[hash(url)] = None
                found += self._expected(url, use, _kind_of(url, use), None, visit, Role.EXTRA)
        return found

    def _expected(
        self, url: str, use: Json, kind: Kind, asker: str | None, visit: TabVisit, role: Role
    ) -> list[Lacking]:
        if kind is Kind.BEACON or not self._recorder.allows(url):
            return []
        seen, status, may_be_stale = self._now(), use.get("status") or 200, use.get("mayBeStale", False)
        content_type = use.get("type") or mimetypes.guess_type(url.partition("?")[0])[0]
        exchange = Exchange(Request(url), seen, kind, status, (("Content-Type", content_type),) if content_type else ())
        steps = [
            replace(step, request=as_unseen(step.request), seen=seen, kind=kind, body=None, error=None)
            for step in (() if may_be_stale else self._answers.recent_steps(url))
        ]
        size = use.get("size", 0)
        return [Lacking(exchange, visit, Claim(role), asker, [url], True, False, size, may_be_stale, steps)]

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


def _is_only_named(use: Json) -> bool:
    return bool(use.get("isNamed")) and not ("status" in use or use.get("isShown"))


def _kind_of(url: str, use: Json) -> Kind:
    path = url.partition("?")[0]
    if kind := _KINDS.get(use.get("kind", "")):
        return kind
    if path.endswith(_FONT_ENDINGS):
        return Kind.FONT
    content_type = use.get("type") or mimetypes.guess_type(path)[0] or ("image/" if use.get("kind") == "css" else "")
    kind = kind_answered(Request(url), content_type)
    return kind if kind in (*SHOWN_KINDS, Kind.SCRIPT, Kind.ICON) else Kind.OTHER
