"""What a visit keeps: which snapshots are new states and since when, and which dropped lines. Free of I/O.

The rules for states:
- A state's time is never earlier than its last change, and each state of a visit has a time of its own.
- Typing, scrolling and moving the focus make no state, except the last.
- A state that lacked its frames, blobs or closed roots is completed in place, if nothing has changed meanwhile.
- Only the last state holds drafts. If the visit goes on after all, the next state takes its place.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from revoir.model import limits
from revoir.model.moments import SECOND
from revoir.model.values import GAP_MARK, DroppedText, Rendering, RenderingEnd, Visit

_VIEW = re.compile(r' data-revoir-(?:scroll|focus[-a-z]*|hover|user-(?:in)?valid|lacks-canvas|viewport)="[^"]*"')
_COMPLETED_WITHIN = 5 * SECOND
_ONE_CHANGE = SECOND // 20

Entry = Rendering | RenderingEnd
_WORD_WITH_DIGIT = re.compile(r"(?a)\b[A-Za-z_]*+\d\w*+|(?u:\d)")
_NOT_LETTER = re.compile(r"\W+")

_LINES_OF_A_SHAPE = 30
_LETTERS_OF_A_POST = 4

_FULL = "The limit on one visit's dropped text was reached, so later lines are not kept."
_ALIKE = f"Of lines that differ only in numbers, no more than the first {_LINES_OF_A_SHAPE} are kept."
_UNWATCHED = "The page had more text than could be watched, so some lines may be missing."


class StateKeeper(Protocol):
    """What a tab needs of a recorder."""

    def allows(self, url: str) -> bool: ...
    def rendering(self, rendering: Rendering, visit: Visit) -> None: ...
    def rendering_ended(self, end: RenderingEnd, visit: Visit) -> None: ...
    def dropped_text(self, dropped: DroppedText, visit: Visit) -> None: ...
    def typed_password(self, password: str, url: str) -> None: ...


@dataclass(frozen=True, slots=True)
class Sight:
    """A tab at the time `at`. `since` has each document's last change; `known`, what had been found of its parts."""

    html: str
    at: int
    since: Mapping[float, int]
    known: Hashable = None
    is_typed_over: bool = False


class States:
    def __init__(self, started: int) -> None:
        self._started = started
        self._count = 0
        self._latest: Rendering | None = None
        self._sight: Sight | None = None
        self._closing: Rendering | None = None
        self._stale_at: int | None = None
        self._has_ended = False

    def went_stale(self, at: int) -> None:
        """The screen has stopped being as in the latest state."""
        self._stale_at = min(at, self._stale_at or at)

    def end(self, typed_over_at: int | None = None) -> Iterator[Entry]:
        """For when the next state will be a while in coming, or typing has redrawn the page and so makes none."""
        if self._latest and (at := self._stale_at or typed_over_at) and not self._has_ended:
            self._has_ended = True
            yield RenderingEnd(self._latest.taken, max(at, self._latest.taken + 1))

    def see(self, sight: Sight, thumbnail: bytes | None = None) -> Iterator[Entry]:
        latest, before = self._latest, self._sight
        self._sight = sight
        if not (latest and before):
            yield from self._add(sight.html, max(sight.since.values()), thumbnail)
            return
        has_changed = any(since != before.since.get(born, since) for born, since in sight.since.items())
        is_only_typed = sight.is_typed_over and not self._stale_at
        if is_only_typed or (_is_alike(sight.html, latest.html) and not (self._has_ended and has_changed)):
            if thumbnail and not is_only_typed:
                yield from self._complete(latest.html, thumbnail)
        elif has_changed:
            yield from self._add(sight.html, max(sight.since.values()), thumbnail)
        elif sight.known != before.known and sight.at - before.at < _COMPLETED_WITHIN:
            yield from self._complete(sight.html, thumbnail)
        else:  # Nothing told of this change, so all that is known is that it has happened by now.
            yield from self._add(sight.html, sight.at, thumbnail)
        self._stale_at = None

    def close(self, html: str, at: int, thumbnail: bytes | None = None) -> Iterator[Entry]:
        """The page as it was left, after `see` was given it without its drafts."""
        if not self._latest:
            return
        is_kept = html == self._latest.html
        if (is_kept and not self._closing) or (self._closing and html == self._closing.html and not thumbnail):
            return
        if is_kept:
            yield from self._complete(html, thumbnail)
            return
        replaces = self._take_back()
        self._closing = Rendering(html, max(at, self._latest.taken + 1), thumbnail)
        yield replace(self._closing, replaces=replaces)

    def _take_back(self) -> int | None:
        closing, self._closing = self._closing, None
        return closing.taken if closing else None

    def _add(self, html: str, since: int, thumbnail: bytes | None) -> Iterator[Entry]:
        if self._count >= limits.RENDERINGS_PER_VISIT - 1:
            self.went_stale(since)
            yield from self.end()
            return
        if self._stale_at and since - self._stale_at > _ONE_CHANGE:
            yield from self.end()
        taken = max(since, self._latest.taken + 1 if self._latest else self._started)
        self._latest, self._has_ended = Rendering(html, taken), False
        self._count += 1
        self._stale_at = None
        yield Rendering(html, taken, thumbnail, self._take_back())

    def _complete(self, html: str, thumbnail: bytes | None) -> Iterator[Entry]:
        assert self._latest
        self._latest = Rendering(html, self._latest.taken)
        yield Rendering(html, self._latest.taken, thumbnail, self._take_back())


class DroppedLines:
    """Lets each line of a visit's dropped text through once, and only the first few of a clock or a ticker.

    Those change all day without saying anything new, so a line is judged by its shape: its text without the words that
    hold a digit.
    """

    def __init__(self) -> None:
        self._lines: set[int] = set()
        self._shapes: Counter[int] = Counter()
        self._characters = 0
        self._gaps: list[str] = []
        self._gaps_told = 0

    def admit(self, lines: Iterable[tuple[str, bool]]) -> list[str]:
        """Each line comes with whether it left while the page was scrolled. An empty one means some were missed."""
        return [line for line, scrolled in lines if self._admits(line, scrolled)]

    def new_gaps(self) -> list[str]:
        """Each cause is given once, as a line to store with the rest."""
        untold, self._gaps_told = self._gaps[self._gaps_told :], len(self._gaps)
        return [GAP_MARK + gap for gap in untold]

    def _refuse(self, gap: str) -> bool:
        if gap not in self._gaps:
            self._gaps.append(gap)
        return False

    def _admits(self, line: str, scrolled: bool) -> bool:
        if not line:
            return self._refuse(_UNWATCHED)
        if hash(line) in self._lines:
            return False
        is_full = len(self._lines) >= limits.DROPPED_LINES_PER_VISIT
        if is_full or self._characters + len(line) > limits.DROPPED_CHARACTERS_PER_VISIT:
            return self._refuse(_FULL)
        shape = _NOT_LETTER.sub("", _WORD_WITH_DIGIT.sub("", line))
        # The rows of a list may differ only in their numbers, as a clock does; but they leave by scrolling.
        if not (scrolled and len(shape) >= _LETTERS_OF_A_POST):
            if self._shapes[hash(shape)] >= _LINES_OF_A_SHAPE:
                return self._refuse(_ALIKE)
            self._shapes[hash(shape)] += 1
        self._lines.add(hash(line))
        self._characters += len(line)
        return True


def _is_alike(one: str, other: str) -> bool:
    return one == other or _VIEW.sub("", one) == _VIEW.sub("", other)
