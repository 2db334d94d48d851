"""Where in a list a new item belongs: under its year, in the list's order, or beside its neighbour."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from rapidfuzz.distance import Prefix
from selectolax.lexbor import LexborNode

from revoir.consistency.fixing.lines import ListLine
from revoir.consistency.pages.document import LoadedPage
from revoir.consistency.wrappers import PageItem
from revoir.model.markup.html import ancestors, elements, previous_element

# Not a page number, nor a part of a range or an identifier.
_YEAR = re.compile(r"(?<![\d/])(?<!\d[-–.:])(?<!p\. )(?<!p\.)(?:1[89]|20)\d\d(?!\d|[-–.]\d{3})")
_ONLY_YEAR = re.compile(r"\W*\d{4}\s*(?:年度?)?\W*")
_UP_TO = re.compile(r"before|earlier|older|until|prior|以前", re.IGNORECASE)
_HEADING = re.compile("h[1-6]|caption|summary|legend")
_HEADING_CHARACTERS = 40
_MOSTLY = 0.9
_FEWEST_IN_ORDER = 3


def year_in(text: str) -> int | None:
    """The last, since a citation's title may hold a year too."""
    years = _YEAR.findall(unicodedata.normalize("NFKC", text))
    return int(years[-1]) if years else None


@dataclass(frozen=True, slots=True)
class Section:
    heading: LexborNode | None
    lines: list[ListLine]

    @property
    def title(self) -> str:
        return title_of(self.heading)

    @property
    def year(self) -> int | None:
        return year_of_heading(self.heading)


@dataclass(frozen=True, slots=True)
class NewPlace:
    """With a `new_year`, the place is before or after the whole section, and a section like it is to be made."""

    section: Section
    line: ListLine
    is_before: bool = False
    new_year: int | None = None


def title_of(heading: LexborNode | None) -> str:
    return " ".join(heading.text().split()).casefold() if heading else ""


def year_of_heading(heading: LexborNode | None) -> int | None:
    title = title_of(heading)
    return year_in(title) if len(title) <= _HEADING_CHARACTERS else None


class Headings:
    """The heading above each node. A line that holds only a year is one too, whatever its tag."""

    def __init__(self, document: LoadedPage, taken: Sequence[LexborNode]) -> None:
        """Nothing in the elements that are `taken` by items is a heading."""
        nodes = list(elements(document.tree.root))
        inside = {inner.mem_id for node in taken if node.is_element_node for inner in elements(node)}
        self._order = {node.mem_id: index for index, node in enumerate(nodes)}
        self._found = [node for node in nodes if node.mem_id not in inside and _is_heading(node)]
        self._places = [self._order[node.mem_id] for node in self._found]

    def above(self, node: LexborNode) -> LexborNode | None:
        index = bisect_left(self._places, self._elements_before(node))
        return self._found[index - 1] if index else None

    def _elements_before(self, node: LexborNode) -> int:
        if node.is_element_node:
            return self._order[node.mem_id]
        earlier = previous_element(node)
        last = [*elements(earlier)][-1] if earlier else node.parent
        return self._order[last.mem_id] + 1 if last else 0

    def sections(self, lines: Sequence[ListLine]) -> list[Section]:
        headed = [(self.above(line.node), line) for line in lines]
        groups = (list(group) for _, group in groupby(headed, lambda pair: pair[0] and pair[0].mem_id))
        return [Section(group[0][0], [line for _, line in group]) for group in groups]


def _is_heading(node: LexborNode) -> bool:
    if _HEADING.fullmatch(node.tag or ""):
        return True
    if not _ONLY_YEAR.fullmatch(node.text(deep=False).strip()[:_HEADING_CHARACTERS]):
        return False
    is_link = any(outer.tag == "a" and "href" in outer.attributes for outer in ancestors(node))
    return not is_link and bool(_ONLY_YEAR.fullmatch(node.text().strip()))


def place_for(item: PageItem, heading: LexborNode | None, neighbour: str | None, sections: list[Section]) -> NewPlace:
    """`heading` is above the item on its own page; `neighbour` is the text here of the item that is next to it."""
    year = year_of_heading(heading) or year_in(item.text)
    dated = [section for section in sections if section.year]
    if year and (len(dated) > 1 or any(_ONLY_YEAR.fullmatch(section.title) for section in dated)):
        same = [section for section in dated if section.year == year and not _UP_TO.search(section.title)]
        sections = same or [one for one in dated if _UP_TO.search(one.title) and year <= (one.year or 0)]
        if not sections:
            return _new_section(year, [one for one in dated if not _UP_TO.search(one.title)] or dated)
    else:
        sections = [section for section in sections if section.title == title_of(heading)] or sections
    placed = [NewPlace(section, line) for section in sections for line in section.lines]
    beside = next((place for place in placed if place.line.item.text == neighbour), None)
    if beside and not _alphabetical(item, placed):
        placed = [place for place in placed if place.section is beside.section]
    return _by_year(year, placed) or _alphabetical(item, placed) or beside or placed[-1]


def _new_section(year: int, dated: Sequence[Section]) -> NewPlace:
    sign = 1 if (dated[0].year or 0) < (dated[-1].year or 0) else -1
    for section in dated:
        if sign * (section.year or 0) > sign * year:
            return NewPlace(section, section.lines[0], is_before=True, new_year=year)
    return NewPlace(dated[-1], dated[-1].lines[-1], new_year=year)


def _by_year(year: int | None, placed: Sequence[NewPlace]) -> NewPlace | None:
    dated = [(found, place) for place in placed if (found := year_in(place.line.item.text))]
    years = [found for found, _ in dated]
    if year is None or len(set(years)) < 2 or len(years) < _MOSTLY * len(placed):
        return None
    sign = 1 if years[0] < years[-1] else -1
    if any(sign * one > sign * other for one, other in pairwise(years)):
        return None
    earlier = [place for found, place in dated if sign * found <= sign * year]
    return earlier[-1] if earlier else _before(placed[0])


def _alphabetical(item: PageItem, placed: Sequence[NewPlace]) -> NewPlace | None:
    texts, text = [place.line.item.text.casefold() for place in placed], item.text.casefold()
    if len(texts) < _FEWEST_IN_ORDER or sum(a <= b for a, b in pairwise(texts)) < _MOSTLY * (len(texts) - 1):
        return None
    index = bisect_left(texts, text)
    if index == len(texts):
        return placed[-1]
    # At the border of two sections of an index, the item goes with the words that start like it.
    is_nearer_next = Prefix.similarity(text, texts[index]) > Prefix.similarity(text, texts[index - 1])
    return _before(placed[index]) if index == 0 or is_nearer_next else placed[index - 1]


def _before(place: NewPlace) -> NewPlace:
    return NewPlace(place.section, place.line, is_before=True)
