"""The pictures that a page names and its visit never loaded, such as those below where the reader stopped."""

from collections.abc import Iterator
from contextlib import suppress

from revoir.model.errors import BadInputError, DamageError
from revoir.model.gaps import Cause, is_abort
from revoir.model.http.purposes import HTML_TYPES
from revoir.model.markup.html import decode_html
from revoir.model.values import Kind
from revoir.replay.rewrite.context import Context
from revoir.replay.rewrite.html import rewrite_html
from revoir.replay.rewrite.scriptless.page import alternative_pictures
from revoir.replay.scope import ReplayScope

_FRAME_DEPTH = 4


class _Unchanged:
    def component(self, url: str, kind: Kind) -> str:
        return url

    def link(self, url: str) -> str:
        return url

    def frame(self, position: int) -> str:
        return ""


def unreached_pictures(scope: ReplayScope) -> list[str]:
    """One URL for each, in the page's order. One that was asked for and failed, or was blocked, is not among them."""
    found: dict[str, None] = {}
    with suppress(BadInputError, DamageError):  # The viewer says what is wrong with such a page.
        for urls in _pictures(scope):
            if urls and urls[0] not in found and all(_is_unreached(scope, url) for url in urls):
                found[urls[0]] = None
    return list(found)


def _pictures(scope: ReplayScope) -> Iterator[list[str]]:
    assert scope.visit
    rendering, source, url = scope.rendering(None), scope.resolver.source(scope.visit), scope.visit.url
    if rendering:
        html = scope.read(rendering.body).decode(errors="replace")
    elif source and source.body and source.media_type in ("", *HTML_TYPES):
        html, url = decode_html(scope.read(source.body), source.content_type), source.url
    else:
        return
    yield from _with_frames(html, Context(url, url, _Unchanged(), scope.loaded, bool(rendering)), _FRAME_DEPTH)


def _with_frames(html: str, context: Context, depth: int) -> Iterator[list[str]]:
    yield from alternative_pictures(html, context)
    for frame in rewrite_html(html, context).frames if depth and " srcdoc=" in html else ():
        inner = Context(frame.url, frame.base, context.addresses, context.loaded, context.scripts_ran)
        yield from _with_frames(frame.html, inner, depth - 1)


def _is_unreached(scope: ReplayScope, url: str) -> bool:
    if url in scope.loaded:
        return False
    if not (resolution := scope.resolve(url)):
        return True
    gap = resolution.exchange.error
    return is_abort(gap) or bool(gap and gap.cause in (Cause.PAGE_LEFT, Cause.PAGE_CLOSED))
