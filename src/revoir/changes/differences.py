"""The differences between the texts of two versions, each with a name for its place, by which it can be muted.

A mute finds its place again in other versions and on the site's other pages. A name that is too narrow only lets a
change be shown. One that is too wide would hide it, so prose has none.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from revoir.changes.clocks import ViewingTimes, without_ages, without_clocks
from revoir.changes.shown import OnScreen, ShownLine, ancestors
from revoir.changes.text_diff import AlignedSpan, Aligner, Piece, diff_text, shared_ends
from revoir.model import limits

_NUMBER = re.compile(r"(?:(?<!\w)[-+−▲▼])?\d+(?:[.,:]\d+)*")
_LETTER = re.compile(r"[^\W\d]")
_EXCERPT_CHARACTERS = 90
_AROUND_CHARACTERS = 35
_LISTS = ("ul", "ol", "dl")
_INLINE = ("a", "b", "i", "u", "em", "strong", "span", "small", "time", "code", "mark", "font", "picture")
_DIGITS = re.compile(r"\d+")
_SERIAL = re.compile(r"\d{3,}")
_LIST_DEPTH = 6
_NAMED_DEPTH = 3
_SIBLINGS_READ = 6


class Nature(StrEnum):
    WORDING = "wording"
    FIGURE = "figure"
    PICTURE = "picture"
    FILE = "file"  # Its bytes changed, and its text does not tell how.
    DATA = "data"  # A frame or an API's answer changed, and no rendering tells to what effect.
    CLOCK = "clock"
    AD = "ad"

    @property
    def is_noise(self) -> bool:
        return self in (Nature.CLOCK, Nature.AD)


class Difference(NamedTuple):
    """`list_place` names the list or table that it is in. A difference with no place cannot be muted."""

    nature: Nature
    place: str = ""
    list_place: str = ""
    old: str = ""
    new: str = ""

    @property
    def pieces(self) -> list[Piece]:
        return diff_text(self.old, self.new).pieces

    @property
    def is_of_text(self) -> bool:
        return self.nature not in (Nature.PICTURE, Nature.FILE, Nature.DATA) and bool(self.old or self.new)

    def is_edit(self, muted: Container[str]) -> bool:
        return not (self.nature.is_noise or self.place in muted or self.list_place in muted)


class PagePart(NamedTuple):
    place: str = ""
    is_list: bool = False


def bounded(differences: Iterable[Difference]) -> list[Difference]:
    """One of each kind of noise. Past the limit, a list counts as one difference and the rest cannot be muted."""
    noise: dict[Nature, Difference] = {}
    edits: list[Difference] = []
    lists: dict[str, Difference] = {}
    for one in differences:
        if one.nature.is_noise:
            noise.setdefault(one.nature, one)
        elif len(edits) < limits.FOLDED_DIFFERENCES:
            edits.append(one)
        elif one.list_place and len(lists) < limits.FOLDED_DIFFERENCES:
            lists.setdefault(one.list_place, one._replace(place=one.list_place))
        else:
            return [*edits, one._replace(place="", list_place="")]
    return [*edits, *lists.values(), *noise.values()]


def text_differences(
    old: OnScreen, new: OnScreen, old_seen: ViewingTimes, new_seen: ViewingTimes
) -> Iterator[Difference]:
    yield from _Pair(old.lines, new.lines, old_seen, new_seen).differences()
    if old.title and new.title:
        for one in _Pair([ShownLine(old.title)], [ShownLine(new.title)], old_seen, new_seen).differences():
            yield one._replace(place=place_of("title", one.place))
    if old.ads != new.ads:
        yield _difference(Nature.AD, " ".join(old.ads), " ".join(new.ads))


def place_of(*features: object) -> str:
    return hashlib.blake2b(ascii(features).encode(), digest_size=8).hexdigest()


def part_of(node: LexborNode | None) -> PagePart:
    """The list or the named element that holds a text or a picture, if any does."""
    chain = [one for one in ancestors(node) if one.tag not in ("body", "html")] if node else []
    blocks = [one for one in chain if one.tag not in _INLINE]
    holders = ("table",) if blocks and blocks[0].tag in ("td", "th") else _LISTS
    for depth, block in enumerate(blocks[:_LIST_DEPTH]):
        if block.tag in holders:
            lead = "" if _name(block) else _lead(block)
            return PagePart(place_of("list", _path(blocks[depth:]), lead), is_list=True)
    if not blocks or _is_one_of_several(blocks[0]) or not any(map(_name, blocks[:_NAMED_DEPTH])):
        return PagePart()
    return PagePart(place_of("element", _path(blocks)))


class _Pair:
    def __init__(
        self, old: list[ShownLine], new: list[ShownLine], old_seen: ViewingTimes, new_seen: ViewingTimes
    ) -> None:
        self._old, self._new, self._seen = old, new, (old_seen, new_seen)
        self._shapes = _shapes(new)

    def differences(self) -> Iterator[Difference]:
        settings = None
        for span in Aligner().align(_shapes(self._old), self._shapes):
            if not span.is_same:
                yield from self._in_words(span)
                continue
            for index, old in enumerate(self._old[span.old], span.new.start):
                if old.text != self._new[index].text:
                    settings = settings or list(self._settings())
                    yield from self._in_figures(old.text, self._new[index], settings[index])

    def _settings(self) -> Iterator[tuple[str, str, int]]:
        """What tells each line's figures from all others: its words, or else the last words before it."""
        repeats: Counter[tuple[str, str]] = Counter()
        label = ""
        for shape in self._shapes:
            has_words = _LETTER.search(shape)
            setting = ("" if has_words else label, shape)
            label = shape if has_words else label
            repeats[setting] += 1
            yield *setting, repeats[setting]

    def _in_figures(self, old: str, line: ShownLine, setting: object) -> Iterator[Difference]:
        bare_old, bare_new = without_clocks(old, line.text, *self._seen)
        if bare_old == bare_new:
            yield _difference(Nature.CLOCK, old, line.text)
            return
        part = part_of(line.node)
        list_place = part.place if part.is_list else ""
        if _NUMBER.sub("#", bare_old) != _NUMBER.sub("#", bare_new):
            yield _difference(Nature.WORDING, old, line.text, place_of("line", setting), list_place)
            return
        old, new = bare_old.replace("\0", "…"), bare_new.replace("\0", "…")
        for position, (was, now) in enumerate(zip(_NUMBER.finditer(old), _NUMBER.finditer(new), strict=False)):
            if was[0] != now[0]:
                excerpts = _excerpt(old, *was.span()), _excerpt(new, *now.span())
                yield Difference(Nature.FIGURE, place_of("figure", setting, position), list_place, *excerpts)

    def _in_words(self, span: AlignedSpan) -> Iterator[Difference]:
        old, new = self._old[span.old], self._new[span.new]
        if len(old) == len(new):
            edited = []
            for was, now in zip(old, new, strict=True):
                if len(set(without_clocks(was.text, now.text, *self._seen))) > 1:
                    edited.append((was, now))
                else:
                    yield _difference(Nature.CLOCK, was.text, now.text)
            old, new = [was for was, _ in edited], [now for _, now in edited]
        by_part: defaultdict[PagePart, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, lines in enumerate((old, new)):
            for line in lines:
                by_part[part_of(line.node)][side].append(line.text)
        start, stop = span.new.start, span.new.stop
        anchor = ("after", self._shapes[start - 1]) if start else ("before", self._shapes[stop : stop + 1])
        for part, (gone, come) in by_part.items():
            place = part.place or place_of(*anchor, len(gone), len(come))
            yield _difference(Nature.WORDING, " ".join(gone), " ".join(come), place, place * part.is_list)


def _shapes(lines: list[ShownLine]) -> list[str]:
    """Lines are matched without their numbers, or a column of figures would match itself out of step."""
    return _NUMBER.sub("#", "\n".join(without_ages(line.text) for line in lines)).split("\n")[: len(lines)]


def _difference(nature: Nature, old: str, new: str, place: str = "", list_place: str = "") -> Difference:
    head, tail = shared_ends(old, new)
    excerpts = _excerpt(old, head, len(old) - tail), _excerpt(new, head, len(new) - tail)
    return Difference(nature, place, list_place, *excerpts)


def _excerpt(line: str, start: int, end: int) -> str:
    start, end = max(0, start - _AROUND_CHARACTERS), min(end, start + _EXCERPT_CHARACTERS) + _AROUND_CHARACTERS
    return f"{'…' * (start > 0)}{line[start:end]}{'…' * (end < len(line))}"


def _name(element: LexborNode) -> str:
    if element.id:
        return f"#{_SERIAL.sub('', element.id)}"
    return ".".join(sorted(_SERIAL.sub("", element.attributes.get("class") or "").split()))


def _path(outwards: list[LexborNode]) -> list[tuple[str | None, str]]:
    path = []
    for element in outwards[: _NAMED_DEPTH + 1]:
        path.append((element.tag, _name(element)))
        if element.id:
            break
    return path


def _neighbours(element: LexborNode, way: str) -> list[LexborNode]:
    found = []
    for _ in range(_SIBLINGS_READ):
        if (element := getattr(element, way)) is None:
            break
        found.append(element)
    return [one for one in found if one.is_element_node]


def _lead(element: LexborNode) -> str:
    """The start of what comes before it, usually its heading."""
    return "".join(_DIGITS.sub("#", one.text(strip=True)[:80]) for one in islice(_neighbours(element, "prev"), 1))


def _is_one_of_several(block: LexborNode) -> bool:
    """Such as a paragraph of an article."""
    others = _neighbours(block, "prev") + _neighbours(block, "next")
    return block.tag in ("p", "div") and any((one.tag, _name(one)) == (block.tag, _name(block)) for one in others)
