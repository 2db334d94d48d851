"""Stored documents, rewritten for a scope."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from revoir.model import limits
from revoir.model.errors import DamageError, NotStoredError
from revoir.model.markup.html import decode_html, html_codec
from revoir.model.stored import StoredBody, StoredExchange, StoredRendering
from revoir.replay.rewrite.context import Context
from revoir.replay.rewrite.document import NestedFrame, RewrittenDocument
from revoir.replay.rewrite.html import rewrite_html
from revoir.replay.rewrite.xml import rewrite_xml
from revoir.replay.scope import ReplayScope
from revoir.web import addresses
from revoir.web.addresses import ReplayAddresses
from revoir.web.recent import Recent

UTF8_HTML = "text/html; charset=utf-8"
_FRAME_DEPTH = 32


def is_html(exchange: StoredExchange) -> bool:
    return exchange.media_type in ("text/html", "")


def is_xml(exchange: StoredExchange) -> bool:
    return exchange.media_type.endswith(("/xml", "+xml"))


def page_codec(scope: ReplayScope) -> str:
    source = scope.resolver.source(scope.visit) if scope.visit else None
    if source and source.body and is_html(source) and source.body.size <= limits.PARSED_BYTES:
        with suppress(DamageError):  # Its rendering and style sheets may be sound.
            return html_codec(scope.read(source.body), source.content_type)
    return "utf-8"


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
        address = addresses.document(scope.name, rendering.id)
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
        return rewrite_html(decode_html(data, self.content_type), context)

    def _rewrite_frame(self, frame: NestedFrame, frames: tuple[int, ...]) -> RewrittenDocument:
        return rewrite_html(frame.html, self._context(frame.url, frame.base, frames))

    def _context(self, url: str, base: str, frames: tuple[int, ...]) -> Context:
        own = ReplayAddresses(self.scope.name, self.address, frames)
        return Context(url, base, own, self.scope.loaded, scripts_ran=self.is_rendering)
