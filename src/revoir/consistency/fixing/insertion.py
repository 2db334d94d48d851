"""Adding one item to a page. Every edit is tried on a copy, and kept only if the wrapper then finds just that more."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from selectolax.lexbor import LexborNode

from revoir.consistency.fixing.lines import ListLine, line_break_before, lines_of, separator_at
from revoir.consistency.fixing.markup import LineWriter, Wanted
from revoir.consistency.fixing.places import Headings, NewPlace, place_for, year_in
from revoir.consistency.fixing.positions import CannotFixError, Positions, text_in
from revoir.consistency.fixing.source_file import SourceFile
from revoir.consistency.matching import match_items
from revoir.consistency.pages.document import LoadedPage
from revoir.consistency.wrappers import PageItem, Wrapper
from revoir.model.markup.html import ancestors

_NEAREST = 20
_NOT_COPIED = re.compile(r"<!--.*?-->|<script\b.*?</script\s*>", re.IGNORECASE | re.DOTALL)
_NAME = re.compile(r"""\s+(?:id|name)\s*=\s*(?:"[^"]*"|'[^']*'|[^\s>]*)""", re.IGNORECASE)


def with_item(
    document: LoadedPage, wrapper: Wrapper, wanted: Wanted, heading: LexborNode | None, neighbour: str | None
) -> LoadedPage:
    """Raises CannotFixError. For `heading` and `neighbour`, see `place_for`."""
    file = SourceFile(document.data, document.content_type)
    positions, items = Positions(file.text, document.tree), wrapper.items(document)
    if not (lines := lines_of(items, positions)):
        raise CannotFixError("the wrapper gives no line of a list to copy. Make it name each item, as in `ul > li`")
    sections = Headings(document, [line.node for line in lines]).sections(lines)
    place = place_for(wanted.item, heading, neighbour, sections)
    siblings = [line for line in place.section.lines if line.parent_id == place.line.parent_id]
    siblings.sort(key=lambda line: abs(line.start - place.line.start))
    for markup in LineWriter(wanted, siblings[:_NEAREST], document, positions).spellings():
        for position, addition in _edits(markup, place, lines, positions, file.newline):
            edited = replace(document, data=file.inserted(position, addition))
            if _gained_only(wanted.item, items, wrapper.items(edited)):
                return edited
    where = f"under a new heading for {place.new_year}" if place.new_year else "beside the others"
    raise CannotFixError(f"the wrapper would not find it {where}")


def _edits(
    markup: str, place: NewPlace, lines: Sequence[ListLine], positions: Positions, newline: str
) -> Iterator[tuple[int, str]]:
    text, line = positions.text, place.line
    if place.new_year is None:
        start, end, gap = line.start, line.end, separator_at(line, lines, text, newline)
    else:
        start, end = _extent_of_section(place, lines, positions)
        opening, closing = text[start : place.section.lines[0].start], text[place.section.lines[-1].end : end]
        markup = _dated(opening, place) + markup + _dated(closing, place)
        is_plain = text_in(opening + closing).casefold() == "".join(place.section.title.split())
        if not is_plain or year_in(text_in(_dated(opening, place))) != place.new_year:
            raise CannotFixError(f"there is no heading for {place.new_year}, and none that is plain enough to copy")
        gap = _gap_between_sections(start, end, text) or line_break_before(start, text, newline)
    for separator in (gap, f"<br>{gap}") if place.new_year and not line.is_block else (gap,):
        yield (start, markup + separator) if place.is_before else (end, separator + markup)


def _extent_of_section(place: NewPlace, lines: Sequence[ListLine], positions: Positions) -> tuple[int, int]:
    """From the heading to the end of its list, or all of a <div> that holds the two and no other item."""
    heading, first, last = place.section.heading, place.section.lines[0], place.section.lines[-1]
    assert heading is not None, "a section with a year has a heading"
    above = [positions.of(node) for node in ancestors(heading)]
    start = min(extent.start for extent in above if extent.end <= first.start or extent is above[0])
    holding = [(node.tag, positions.of(node)) for node in ancestors(last.node)]
    end = max([last.end, *(extent.end for _, extent in holding if extent not in above)])
    for tag, extent in holding:
        is_own = sum(extent.start <= line.start < extent.end for line in lines) == len(place.section.lines)
        if extent in above and is_own and tag in ("div", "section", "li", "details", "table", "tbody"):
            if text_in(positions.text[extent.start : start] + positions.text[end : extent.end]):
                break
            if tag != "div" or len(place.section.lines) < len(lines):
                start, end = extent.start, extent.end
    return start, end


def _dated(source: str, place: NewPlace) -> str:
    """An id is copied only if it holds the year, and so becomes a new one."""
    old, new = str(place.section.year), str(place.new_year)
    source = _NAME.sub(lambda found: found[0] if old in found[0] else "", _NOT_COPIED.sub("", source))
    wide = str.maketrans("0123456789", "０１２３４５６７８９")
    return source.replace(old, new).replace(old.translate(wide), new.translate(wide))


def _gap_between_sections(start: int, end: int, text: str) -> str:
    """The blank lines around a section, as many as on its more open side."""
    before, after = text[len(text[:start].rstrip()) : start], text[end : len(text) - len(text[end:].lstrip())]
    lines = max(before, after, key=lambda gap: gap.count("\n")).rstrip(" \t")
    return lines + before[len(before.rstrip(" \t")) :]


def _gained_only(wanted: PageItem, before: Sequence[PageItem], after: Sequence[PageItem]) -> bool:
    old, new = Counter(item.text for item in before), Counter(item.text for item in after)
    if old - new or len(after) != len(before) + 1:
        return False
    gained = new - old
    return not match_items([wanted], [item for item in after if item.text in gained])[0].is_fault
