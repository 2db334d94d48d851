"""What the viewer's frame loads: stored documents, rewritten for a scope, and their components."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import web

from revoir.model import limits
from revoir.model.errors import BadInputError, DamageError, LimitError, NotStoredError
from revoir.model.gaps import is_damage, is_withheld
from revoir.model.http.headers import charset, media_type
from revoir.model.http.purposes import PDF
from revoir.model.markup.html import decode_html, html_codec
from revoir.model.stored import StoredBody, StoredExchange, StoredRendering
from revoir.model.values import Kind
from revoir.replay.content import is_pdf
from revoir.replay.fonts import ScriptFonts
from revoir.replay.resolver import Match, Resolution
from revoir.replay.rewrite.context import Context
from revoir.replay.rewrite.css import decode_css, is_refused_sheet, rewrite_css
from revoir.replay.rewrite.document import NestedFrame, RewrittenDocument
from revoir.replay.rewrite.scriptless.page import rewrite_page
from revoir.replay.rewrite.xml import rewrite_xml
from revoir.replay.scope import ReplayScope
from revoir.replay.video.values import is_manifest
from revoir.web import addresses
from revoir.web.addresses import SCOPE, ReplayAddresses
from revoir.web.guard import policies
from revoir.web.reader import READER, Reader, Recent
from revoir.web.responses import notice, view, wants_html
from revoir.web.viewer.bodies import gap_notice, stored_bytes
from revoir.web.viewer.pdf import pages_response
from revoir.web.viewer.videos import manifest_response

routes = web.RouteTableDef()

_FRAME_POSITIONS = re.compile(r"(\d{1,6}(\.\d{1,6}){0,31})?", re.ASCII)
_INERT_TYPE = re.compile(r"(image|audio|video|font)/[-.\w]+|text/vtt")
_TEXT_TYPE = re.compile(r"text/.*|application/(.*json|.*script)")
UTF8_HTML = "text/html; charset=utf-8"
_FRAME_DEPTH = 32


@dataclass(frozen=True, slots=True)
class Markup:
    """A body of HTML or XML, which the viewer serves at `address`."""

    scope: ReplayScope
    address: str
    url: str
    body: StoredBody
    content_type: str | None
    is_xml: bool = False
    is_rendering: bool = False

    @classmethod
    def of_rendering(cls, scope: ReplayScope, rendering: StoredRendering) -> "Markup":
        assert scope.visit
        address = addresses.document(scope.name, addresses.name_of(rendering))
        return cls(scope, address, scope.visit.url, rendering.body, UTF8_HTML, is_rendering=True)

    @classmethod
    def of_exchange(cls, scope: ReplayScope, exchange: StoredExchange, address: str) -> "Markup | None":
        if exchange.body and (is_html(exchange) or is_xml(exchange)):
            return cls(scope, address, exchange.url, exchange.body, exchange.content_type, is_xml(exchange))
        return None

    def rewritten(self, recent: Recent, frames: tuple[int, ...] = ()) -> RewrittenDocument:
        """The document, or the one nested in it at these positions."""
        document = recent.document(self.address, (self.body.sha256, self.scope.loaded), self.rewrite)
        for depth, position in enumerate(frames, 1):
            if position >= len(document.frames):
                raise NotStoredError("The page has no such frame.")
            document = self._rewrite_frame(document.frames[position], frames[:depth])
        return document

    def with_frames(self, recent: Recent) -> Iterator[RewrittenDocument]:
        waiting: list[tuple[RewrittenDocument, tuple[int, ...]]] = [(self.rewritten(recent), ())]
        while waiting:
            document, frames = waiting.pop()
            yield document
            for position, frame in enumerate(document.frames if len(frames) < _FRAME_DEPTH else []):
                waiting.append((self._rewrite_frame(frame, (*frames, position)), (*frames, position)))

    def rewrite(self) -> RewrittenDocument:
        data, context = self.scope.read(self.body), self._context(self.url, self.url, ())
        if self.is_xml:
            return rewrite_xml(data, self.content_type, context)
        return rewrite_page(decode_html(data, self.content_type), context, self.scope.fetched_later)

    def _rewrite_frame(self, frame: NestedFrame, frames: tuple[int, ...]) -> RewrittenDocument:
        return rewrite_page(frame.html, self._context(frame.url, frame.base, frames), self.scope.fetched_later)

    def _context(self, url: str, base: str, frames: tuple[int, ...]) -> Context:
        own = ReplayAddresses(self.scope.name, self.address, frames)
        fonts = ScriptFonts(self.scope.archive, self.scope.visit) if self.scope.visit else None
        videos = addresses.videos(self.scope.name)
        return Context(
            url, base, own, self.scope.loaded, scripts_ran=self.is_rendering, find_fonts=fonts, videos=videos
        )


@routes.get(f"/replay/{SCOPE}/page")
@view
def page(request: web.Request, reader: Reader) -> web.Response:
    scope = ReplayScope.named(reader.resolver, request.match_info["scope"])
    if "frame" not in request.query:
        reader.recent.clear_requests(scope.name)
    return page_response(request, scope, chosen_rendering(scope, request.query.get("shown")), _frames(request))


@routes.get(f"/replay/{SCOPE}/{{kind:frame|style|image|media|other}}")
@view
def component(request: web.Request, reader: Reader) -> web.Response:
    scope = ReplayScope.named(reader.resolver, request.match_info["scope"])
    url, kind = request.query.get("url", ""), Kind(request.match_info["kind"])
    reader.recent.note_request(scope.name, url, kind)
    resolution = scope.resolve(url)
    if resolution is None:
        raise NotStoredError(f"The archive does not hold {url}")
    return component_response(request, scope, resolution, kind, _frames(request))


def chosen_rendering(scope: ReplayScope, shown: str | None) -> StoredRendering | None:
    """The rendering with this id, or by default the last. None stands for the source."""
    if scope.visit is None:
        raise NotStoredError("The archive holds no such visit.")
    if shown == addresses.SOURCE:
        return None
    if shown == addresses.LATER:
        return scope.archive.later_renderings.of(scope.visit.id)
    return scope.rendering(int(shown) if shown and re.fullmatch(addresses.ID, shown, re.ASCII) else None)


def page_response(
    request: web.Request, scope: ReplayScope, rendering: StoredRendering | None, frames: tuple[int, ...] = ()
) -> web.Response:
    assert scope.visit
    if rendering:
        return _markup_response(request[READER], Markup.of_rendering(scope, rendering), frames)
    source = scope.resolver.source(scope.visit)
    if not scope.visit.via.brings_content:
        raise NotStoredError("This visit has no content: it is from a browser's history or bookmarks.")
    if source is None:
        raise NotStoredError("This visit ended before anything of the page had arrived.")
    address = addresses.document(scope.name, addresses.SOURCE)
    return _document_response(request, scope, Resolution(source, Match.EXACT, False), address, frames)


def component_response(
    request: web.Request, scope: ReplayScope, resolution: Resolution, kind: Kind, frames: tuple[int, ...] = ()
) -> web.Response:
    """The answer depends on what the component is for, since servers often name the wrong type."""
    exchange = resolution.exchange
    if kind is Kind.STYLE:
        return _style_response(request, scope, exchange)
    if kind is Kind.MEDIA and scope.visit and is_manifest(exchange):  # Some browsers play HLS by themselves.
        return manifest_response(request, scope, exchange)
    if (
        kind is Kind.FRAME
        and scope.visit
        and _is_framed(request)
        and is_pdf(exchange, scope.resolver.content(resolution))
    ):
        # The page's sandbox holds for its frames too, and there the pictures of all pages would load at once.
        opening = ("Open the PDF", addresses.when_seen(exchange.seen, exchange.url))
        return notice(request, 200, "A PDF", "It opens on its own.", opening)
    if kind is Kind.FRAME or exchange.media_type == "image/svg+xml":
        address = addresses.component(scope.name, exchange.url, kind)
        return _document_response(request, scope, resolution, address, frames)
    content_type = exchange.media_type if _INERT_TYPE.fullmatch(exchange.media_type) else None
    return stored_bytes(request, exchange, scope.resolver.content(resolution), content_type, policies.ARCHIVED)


def as_plain_text(exchange: StoredExchange) -> str:
    default = "" if exchange.media_type.startswith("text/") else "utf-8"
    label = re.sub(r"[^-\w]", "", charset(exchange.content_type) or default)
    return f"text/plain; charset={label}" if label else "text/plain"


def is_html(exchange: StoredExchange) -> bool:
    return exchange.media_type in ("text/html", "")


def is_xml(exchange: StoredExchange) -> bool:
    return exchange.media_type.endswith(("/xml", "+xml"))


def _document_response(
    request: web.Request, scope: ReplayScope, resolution: Resolution, address: str, frames: tuple[int, ...]
) -> web.Response:
    exchange, content = resolution.exchange, scope.resolver.content(resolution)
    if content is None or (exchange.problem and content.size == 0):
        title = "This is damaged" if is_damage(exchange.error) else "This page did not load"
        title = "The source was not recorded" if is_withheld(exchange.error) else title
        return notice(request, 502, title, f"{exchange.url}: {exchange.problem or 'no body'}")
    content_type, policy = exchange.content_type, policies.ARCHIVED
    if is_pdf(exchange, content):
        if wants_html(request):
            return pages_response(request, scope, exchange, content)
        content_type, policy = PDF, policies.ARCHIVED_PDF
    elif markup := Markup.of_exchange(scope, exchange, address):
        try:
            return _markup_response(request[READER], markup, frames, content.status if content.status >= 400 else 200)
        except BadInputError as error:
            if isinstance(error, LimitError) or not is_xml(exchange):
                raise
            content_type = "text/plain; charset=utf-8"  # Ill-formed XML can still be read.
    elif _INERT_TYPE.fullmatch(exchange.media_type):
        content_type = exchange.media_type
    elif _TEXT_TYPE.fullmatch(exchange.media_type):
        content_type = as_plain_text(exchange)
    elif _is_framed(request):
        download = ("Download it", addresses.when_seen(exchange.seen, exchange.url, "id_"))
        return notice(
            request, 200, "A file that a browser cannot show", f"Its type is {exchange.media_type}.", download
        )
    else:
        content_type = None
    return stored_bytes(request, exchange, content, content_type, policy)


def _is_framed(request: web.Request) -> bool:
    return request.headers.get("Sec-Fetch-Dest") in ("iframe", "frame", "embed", "object")


def _markup_response(reader: Reader, markup: Markup, frames: tuple[int, ...], status: int = 200) -> web.Response:
    body = markup.rewritten(reader.recent, frames).text(markup.scope.link_states).encode()
    content_type = "text/html"
    if markup.is_xml and not frames:
        stored_type = media_type(markup.content_type)
        content_type = stored_type if stored_type in ("image/svg+xml", "application/xhtml+xml") else "application/xml"
    headers = {"Content-Type": f"{content_type}; charset=utf-8", policies.CSP: policies.ARCHIVED}
    return web.Response(status=status, body=body, headers=headers)


def _style_response(request: web.Request, scope: ReplayScope, exchange: StoredExchange) -> web.Response:
    if exchange.body is None or not exchange.is_usable or is_refused_sheet(exchange, scope.visit):
        return gap_notice(request, exchange)
    data = scope.read(exchange.body)
    css = decode_css(data, exchange.content_type, "utf-8" if data.isascii() else _page_codec(scope))
    own = addresses.ReplayAddresses(scope.name, request.raw_path)
    context = Context(exchange.url, exchange.url, own, scope.loaded if "image-set" in css else (), True)
    return web.Response(text=rewrite_css(css, context), content_type="text/css")


def _frames(request: web.Request) -> tuple[int, ...]:
    positions = request.query.get("frame", "")
    if not _FRAME_POSITIONS.fullmatch(positions):
        raise BadInputError("A frame is named by up to 32 positions, such as 0.2.")
    return tuple(int(position) for position in positions.split(".") if position)


def _page_codec(scope: ReplayScope) -> str:
    source = scope.resolver.source(scope.visit) if scope.visit else None
    if source and source.body and is_html(source) and source.body.size <= limits.PARSED_BYTES:
        with suppress(DamageError):  # Its rendering and style sheets may be sound.
            return html_codec(scope.read(source.body), source.content_type)
    return "utf-8"
