"""Whether a page that runs again shows what it showed then."""

from contextlib import suppress

from revoir.browser.cdp import Session
from revoir.model.errors import RevoirError
from revoir.model.markup.words import shown_words
from revoir.replay.window.place import ArchivePlace

_FEWEST_LOST = 5  # A greeting, a date or a tip may differ.


async def shown_markup(session: Session) -> str:
    """With its shadow roots."""
    root = (await session.call("DOM.getDocument", depth=0))["root"]
    shown = await session.call("DOM.getOuterHTML", backendNodeId=root["backendNodeId"], includeShadowDOM=True)
    return str(shown["outerHTML"])


def has_lost_its_text(place: ArchivePlace, markup: str) -> bool:
    """Whether it lacks most of the words of the visit's first state. Later states followed what the user did."""
    archive = place.resolver.archive
    with suppress(RevoirError):  # What cannot be read proves nothing.
        for state in archive.visits.renderings(place.visit.id)[:1]:
            then = _words(archive.bodies.read(state.body.id))
            return len(then - _words(markup.encode(errors="replace"))) >= max(_FEWEST_LOST, len(then) // 2 + 1)
    return False


def _words(html: bytes) -> set[str]:
    """Frames are left out, since the browser gives a running page's markup without them."""
    return {word for word in shown_words(html, "[srcdoc]", "noscript") if not word[0].isdigit()}
