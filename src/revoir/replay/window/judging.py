"""Whether a page that runs again shows what it showed then."""

from contextlib import suppress

from revoir.browser.cdp import Session
from revoir.model import limits
from revoir.model.errors import RevoirError
from revoir.model.http.purposes import HTML_TYPES
from revoir.model.markup.html import as_utf8
from revoir.model.markup.words import shown_words, source_words
from revoir.replay.window.place import ArchivePlace

_FEWEST_LOST = 5  # A greeting, a date or a tip may differ.
_FEWEST_LOST_OF_SOURCE = 9  # Scripts take down a notice that the page is loading.


async def shown_markup(session: Session) -> str:
    """With its shadow roots."""
    root = (await session.call("DOM.getDocument", depth=0))["root"]
    shown = await session.call("DOM.getOuterHTML", backendNodeId=root["backendNodeId"], includeShadowDOM=True)
    return str(shown["outerHTML"])


def has_lost_its_text(place: ArchivePlace, markup: str) -> bool:
    """Whether it lacks most of the words of the visit's first state. Later states followed what the user did.

    A visit with no state goes by its source, unless scripts have drawn as much in place of what they took away.
    """
    archive, source = place.resolver.archive, place.source
    with suppress(RevoirError):  # What cannot be read proves nothing.
        now = _words(markup.encode(errors="replace"))
        for state in archive.visits.renderings(place.visit.id)[:1]:
            then = _words(archive.bodies.read(state.body.id))
            return len(then - now) >= max(_FEWEST_LOST, len(then) // 2 + 1)
        if source and source.body and source.media_type in HTML_TYPES and source.body.size <= limits.PARSED_BYTES:
            then = source_words(as_utf8(archive.bodies.read(source.body.id), source.content_type))
            lost = [word for word in then - now if not word[0].isdigit()]
            return len(lost) >= max(_FEWEST_LOST_OF_SOURCE, len(now) + 1)
    return False


def _words(html: bytes) -> set[str]:
    """Frames are left out, since the browser gives a running page's markup without them."""
    return {word for word in shown_words(html, "[srcdoc]", "noscript") if not word[0].isdigit()}
