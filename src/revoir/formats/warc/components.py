"""Which imported exchanges belong to a page. One exchange may belong to many, since a crawler fetches it once.

In order of trust, a page gets:
- what its tool gave the same page id;
- what names it, or one of its frames, style sheets or scripts, in Referer, until that URL is captured again;
- what names only its origin in Referer, until the next document;
- for each URL that its HTML and CSS load, the capture that is nearest in time;
- the documents that its scripts seem to have put in frames.
Nothing more than a day away is the page's own; replay borrows it and says so.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain

from selectolax.lexbor import LexborHTMLParser

from revoir.archive.archive import Archive
from revoir.archive.read.capture_queries import CaptureQueries
from revoir.model import limits
from revoir.model.addresses.urls import absolute, is_web, without_fragment
from revoir.model.errors import LimitError
from revoir.model.http.headers import header
from revoir.model.http.purposes import HTML_TYPES, REFERRING_KINDS, is_from_browser
from revoir.model.markup.html import parse_html
from revoir.model.moments import DAY, MINUTE, SECOND
from revoir.model.stored import StoredExchange
from revoir.model.values import Kind, Request, Role, name_of
from revoir.model.versions import role_in_version
from revoir.replay.resolver import redirect_target
from revoir.replay.rewrite.context import Context
from revoir.replay.rewrite.css import rewrite_css
from revoir.replay.rewrite.elements import srcset_candidates
from revoir.replay.rewrite.scriptless.pictures import HOLDING_BACK, held_back

_SETTLING = 15 * SECOND
_SOONER_THAN_A_CLICK = 2 * SECOND
_MOST = limits.IMPORTED_COMPONENTS
_READ_BYTES = 4 * limits.MIB
_LOADING = (
    ("src", "img, script, iframe, frame, embed, source, video, audio, track, input"),
    ("href", "link[rel~=stylesheet i], link[rel~=icon i], link[rel~=preload i], link[rel~=modulepreload i]"),
    ("href", "image, use"),
    ("poster", "video"),
    ("data", "object"),
    ("background", "body, table, td, th"),
)
_MAKES_FRAME = re.compile(rb"""["'`](?:<iframe|iframe["'`])|(?:\\x3c|\\u003c)iframe""", re.IGNORECASE)
_MAY_LOAD = re.compile(r"url\(|@import|image-set\(|\\", re.IGNORECASE)


@dataclass(slots=True)
class Components:
    roles: dict[int, Role] = field(default_factory=dict)
    frame_ids: list[int] = field(default_factory=list)
    """Documents that turned out to be no pages."""
    wanted: set[int] = field(default_factory=set)
    """Names under which more may come."""
    by_url: dict[str, StoredExchange] = field(default_factory=dict)
    unread: deque[StoredExchange] = field(default_factory=deque)

    def add(self, exchange: StoredExchange, role: Role) -> None:
        if exchange.id not in self.roles:
            if len(self.roles) >= _MOST:
                return
            self.unread.append(exchange)
            self.by_url.setdefault(exchange.url, exchange)
        if self.roles.get(exchange.id, Role.EXTRA) is Role.EXTRA:
            self.roles[exchange.id] = role_in_version(exchange, role)


class ComponentFinder:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._captures = CaptureQueries(archive)
        self._of_style = lru_cache(maxsize=32)(lambda url, body_id: _urls_in_css(url, self._start(body_id)))

    def parts(self, source: StoredExchange) -> Components:
        parts = Components(wanted={name_of(source.url)})
        parts.add(source, Role.SOURCE)
        if (page := self._captures.marks(source.id).page) is not None:
            parts.wanted.add(page)
            self._claim(parts, source, self._of_page(page, source))
        self._claim(parts, source, self._naming(source, source.seen, DAY))
        self._claim(parts, source, self._naming_origin(source))
        self._follow(parts, source)
        for hop in self._redirects_to(source):
            parts.add(hop, Role.EXTRA)
        return parts

    def _follow(self, parts: Components, source: StoredExchange) -> None:
        """Scripts' frames are looked for last, when the scripts are known."""
        documents = deque([source])
        while parts.unread or documents:
            if not parts.unread:
                for frame in self._added_frames(parts, documents.popleft()):
                    parts.frame_ids.append(frame.id)
                    parts.add(frame, Role.COMPONENT)
                continue
            part = parts.unread.popleft()
            if part.kind is Kind.FRAME or part.id in parts.frame_ids:
                documents.append(part)
            if part.kind in REFERRING_KINDS or part.id in parts.frame_ids:
                self._claim(parts, source, self._naming(part, max(part.seen, source.seen), MINUTE))
            for url in self._loaded_by(part):
                self._load(parts, source, self._archive.secrets.url(url))

    def _added_frames(self, parts: Components, parent: StoredExchange) -> list[StoredExchange]:
        """Without Sec-Fetch-Dest, a frame's request is like a followed link's. In doubt it stays a page.

        So it must have come with the parent, which must have no link to it, and a script that makes frames.
        """
        found = self._came_with(parent, is_source=parts.roles.get(parent.id) is Role.SOURCE)
        found = [one for one in found if _may_be_frame(one) and one.id not in parts.roles]
        if not (found and parent.body):
            return []
        markup = self._start(parent.body.id)
        links = set(map(self._archive.secrets.url, _links_in_html(parent.url, markup, parent.content_type)))
        found = [one for one in found if links.isdisjoint(hop.url for hop in (one, *self._redirects_to(one)))]
        scripts = (self._start(one.body.id) for one in parts.by_url.values() if one.kind is Kind.SCRIPT and one.body)
        return found if found and any(map(_MAKES_FRAME.search, chain([markup], scripts))) else []

    def _came_with(self, parent: StoredExchange, *, is_source: bool) -> list[StoredExchange]:
        """A page id does not say which frame asked, so all that has it counts for the source."""
        if (page := self._captures.marks(parent.id).page) is not None:
            found = self._captures.having("page", page, (parent.seen, parent.seen + MINUTE), _MOST)
            return [one for one in found if is_source and (one.seen, one.id) > (parent.seen, parent.id)]
        period = (parent.seen, parent.seen + _SOONER_THAN_A_CLICK)
        origin = _origin(parent.url)
        found = self._captures.having("referrer", name_of(parent.url), period, _MOST)
        if parent.url != origin:
            from_site = self._captures.having("referrer", name_of(origin), period, _MOST)
            found += [one for one in from_site if not one.url.startswith(origin)]
        return [one for one in found if is_from_browser(Request(one.url, headers=one.request_headers))]

    def _claim(self, parts: Components, source: StoredExchange, exchanges: list[StoredExchange]) -> None:
        for exchange in exchanges:
            if exchange.kind is not Kind.DOCUMENT:
                is_loading = exchange.seen - source.seen <= _SETTLING and is_web(exchange.url)
                parts.add(exchange, Role.COMPONENT if is_loading else Role.EXTRA)

    def _of_page(self, page: int, source: StoredExchange) -> list[StoredExchange]:
        return self._captures.having("page", page, (source.seen - DAY, source.seen + DAY), _MOST)

    def _naming(self, referrer: StoredExchange, since: int, longest: int) -> list[StoredExchange]:
        name = name_of(referrer.url)
        until = self._captures.end_of(name, since, since + longest)
        found = self._captures.having("referrer", name, (since, until), _MOST)
        if referrer.url != _origin(referrer.url):
            return found
        # Every page of a site names the home page when it asks another origin.
        return [one for one in found if one.url.startswith(referrer.url) or not is_web(one.url)]

    def _naming_origin(self, source: StoredExchange) -> list[StoredExchange]:
        origin = _origin(source.url)
        until = self._captures.before_next_document(source.seen, source.seen + MINUTE)
        found = self._captures.having("referrer", name_of(origin), (source.seen, until), _MOST)
        return [one for one in found if is_web(one.url) and not one.url.startswith(origin)]

    def _load(self, parts: Components, source: StoredExchange, url: str) -> None:
        found = parts.by_url.get(url) or self._captures.nearest(name_of(url), source.seen, DAY)
        if not found:
            if len(parts.wanted) < _MOST:
                parts.wanted.add(name_of(url))
            return
        if _may_be_frame(found) and found.id not in parts.roles:
            parts.frame_ids.append(found.id)
        parts.add(found, Role.COMPONENT)

    def _loaded_by(self, part: StoredExchange) -> tuple[str, ...]:
        if target := redirect_target(part):
            return (without_fragment(target),)
        if not part.body or not is_web(part.url):
            return ()
        if part.media_type == "text/css":
            return self._of_style(part.url, part.body.id)
        if part.kind in (Kind.DOCUMENT, Kind.FRAME) and part.media_type in ("", *HTML_TYPES):
            return _urls_in_html(part.url, self._start(part.body.id), part.content_type)
        return ()

    def _start(self, body_id: int) -> bytes:
        return b"".join(self._archive.bodies.stream(body_id, 0, _READ_BYTES))

    def _redirects_to(self, end: StoredExchange) -> Iterator[StoredExchange]:
        for _ in range(limits.REDIRECTS):
            hops = self._captures.having("redirects_to", name_of(end.url), (end.seen - MINUTE, end.seen), 100)
            if not hops or hops[-1].id == end.id:
                return
            yield (end := hops[-1])


class _Found:
    """It takes the place of the viewer's addresses, so that an import finds the URLs that a replay will ask for."""

    def __init__(self, base: str) -> None:
        self.urls: dict[str, None] = {}
        self.context = Context(base, base, self)

    def add_css(self, css: str) -> None:
        if _MAY_LOAD.search(css):
            rewrite_css(css, self.context)

    def component(self, url: str, kind: Kind) -> str:
        self.urls[url] = None
        return ""

    def link(self, url: str) -> str:
        return ""

    def frame(self, position: int) -> str:
        return ""


def _origin(url: str) -> str:
    return "/".join(url.split("/", 3)[:3]) + "/"


def _may_be_frame(exchange: StoredExchange) -> bool:
    is_undeclared = not header(exchange.request_headers, "sec-fetch-dest")
    return exchange.kind is Kind.DOCUMENT and exchange.method == "GET" and is_undeclared


def _links_in_html(url: str, data: bytes, content_type: str | None) -> set[str]:
    try:
        document = parse_html(data, content_type)
    except LimitError:
        return set()
    base = _base(url, document)
    links = (absolute(base, node.attributes["href"] or "") for node in document.css("a[href], area[href]"))
    return {without_fragment(link) for link in links if link}


def _base(url: str, document: LexborHTMLParser) -> str:
    base = document.css_first("base[href]")
    return (base and absolute(url, base.attributes["href"] or "")) or url


def _urls_in_html(url: str, data: bytes, content_type: str | None) -> tuple[str, ...]:
    """Those that it loads without running a script, and its lazy pictures."""
    try:
        document = parse_html(data, content_type)
    except LimitError:  # Nested too deeply to be shown, too.
        return ()
    found = _Found(_base(url, document))
    for attribute, selector in _LOADING:
        for node in document.css(selector):
            found.context.component(node.attributes.get(attribute) or "", Kind.OTHER)
    for node in document.css("[srcset]"):
        for reference, _ in srcset_candidates(node.attributes["srcset"] or ""):
            found.context.component(reference, Kind.IMAGE)
    for node in document.css(HOLDING_BACK):
        for reference in held_back(node.tag or "", node.attributes):
            found.context.component(reference, Kind.IMAGE)
    for node in document.css("style, [style]"):
        found.add_css(node.text() if node.tag == "style" else node.attributes["style"] or "")
    return tuple(found.urls)


def _urls_in_css(url: str, data: bytes) -> tuple[str, ...]:
    found = _Found(url)
    found.add_css(data.decode(errors="replace"))
    return tuple(found.urls)
