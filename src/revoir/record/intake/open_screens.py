"""Keeping what was forgotten out of the later states of a tab that still shows it. For the writer thread.

The archive keeps no word of it, so this holds each open visit's latest screen in memory. Whatever that screen has and
the archive has lost is what to erase.
"""

from dataclasses import dataclass, field, replace

import zstandard
from cachetools import LRUCache

from revoir.archive.archive import Archive
from revoir.archive.removal.forget_spans import eraser_for_screen, forgotten_spans
from revoir.archive.removal.tombstones import Span
from revoir.model.markup.erasing import Eraser, ShownContent
from revoir.model.text import well_formed
from revoir.model.values import DroppedText, Rendering

_VISITS_REMEMBERED = 200
_QUICKEST_LEVEL = 1


@dataclass(slots=True)
class _Screen:
    packed: bytes = b""
    spans: list[Span] = field(default_factory=list)  # Those that `eraser` allows for.
    eraser: Eraser = field(default_factory=Eraser)


class OpenScreens:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._screens: LRUCache[bytes, _Screen] = LRUCache(_VISITS_REMEMBERED)

    def rendering(self, rendering: Rendering, uid: bytes) -> Rendering | None:
        """None if it is of a forgotten time."""
        screen, markup = self._screens.setdefault(uid, _Screen()), well_formed(rendering.html)
        spans, packed = forgotten_spans(self._archive, uid), _packed(markup)
        is_forgotten = any(span.holds(rendering.taken) for span in spans)
        if spans != screen.spans or is_forgotten:
            self._catch_up(screen, uid, spans, packed if is_forgotten else screen.packed or packed)
        screen.packed = packed
        if is_forgotten:
            return None
        erased = screen.eraser.state(markup)
        return rendering if erased == markup else replace(rendering, html=erased, thumbnail=None)

    def dropped_text(self, dropped: DroppedText, uid: bytes) -> DroppedText | None:
        screen, spans = self._screens.setdefault(uid, _Screen()), forgotten_spans(self._archive, uid)
        if spans and (not screen.packed or any(span.holds(dropped.seen) for span in spans)):
            return None
        if spans != screen.spans:
            self._catch_up(screen, uid, spans, screen.packed)
        return replace(dropped, text=screen.eraser.text(dropped.text))

    def _catch_up(self, screen: _Screen, uid: bytes, spans: list[Span], packed: bytes) -> None:
        on_screen = ShownContent()
        on_screen.add_state(zstandard.decompress(packed).decode() if packed else "")
        screen.eraser |= eraser_for_screen(self._archive, uid, spans, on_screen)
        screen.spans = spans


def _packed(markup: str) -> bytes:
    return zstandard.compress(markup.encode(), _QUICKEST_LEVEL)
