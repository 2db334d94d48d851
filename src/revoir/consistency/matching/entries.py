"""Cuts one big element into its entries, so that a row's price cannot be found in the next row.

The markup shows the rows and the headings that they stand under; the text shows where one row holds several entries.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import regex

from revoir.consistency.matching.reading import read
from revoir.consistency.matching.reading.terms import FieldRole
from revoir.consistency.wrappers import PageItem
from revoir.consistency.wrappers.items import Layout, NodeSpan

_ROWS = ("tr", "li", "option")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

LONGEST_ENTRY = 3000  # Characters. A longer text is compared sentence by sentence.
_MOST_LINES = 12
_SHORTEST_CITATION = 30
_CITATION_LINES = range(2, 5)
_OPENING = 300  # Characters that show whether a citation starts.
_MOST_STOPS = 30  # After a citation's year. Each costs a reading of what follows it.
_LISTS = ("ul", "ol", "dl", "table", "tbody", "select")
_SEPARATORS = (regex.compile("[;；]"), regex.compile(", |[、，]"))
_STOP = regex.compile(r"\w\w\. |。")
_YEAR = regex.compile(r"(?<![\d–-])(?:19|20)\d\d(?!\d)")
_SENTENCE = regex.compile(
    rf".{{1,{LONGEST_ENTRY}}}?(?:(?<=[\w)\"”]{{2}})[.;] |[。；]|$)"
    # One that is too long is cut into pieces, each at the best place that it has.
    + "".join(f"|.{{1,{_OPENING}}}{end}" for end in (r"(?=\n)", "(?:, |[、，])", " ", ""))
)


class ItemRow(NamedTuple):
    text: str  # With a newline between its cells or lines.
    headings: tuple[str, ...] = ()  # The nearest last.


class _Section(NamedTuple):
    start: int
    end: int
    heading: str


def _rows_of(item: PageItem, blocks: Sequence[str], is_card: Callable[[list[str]], bool]) -> list[ItemRow]:
    """Its blocks, with those of one row, list item, definition or card kept together."""
    layout = Layout(item.nodes, is_xml=False, is_chosen=item.is_element)
    if layout.text.split("\n") != blocks:  # A key, or a part of the nodes.
        return list(map(ItemRow, blocks))
    rows_before = list(itertools.accumulate((span.node.tag in _ROWS for span in layout.spans), initial=0))
    nesting = {id(span) for index, span in enumerate(layout.spans) if rows_before[span.after] > rows_before[index + 1]}
    joined = set(_within_rows(layout, nesting, is_card))
    cuts = [found.start() for found in regex.finditer("\n", layout.text) if found.start() not in joined]
    waiting = sorted(_sections(layout, nesting), reverse=True)
    rows, around = [], list[_Section]()
    for before, end in itertools.pairwise([-1, *cuts, len(layout.text)]):
        while waiting and waiting[-1].start <= before:
            around.append(waiting.pop())
        around = [section for section in around if section.end >= end]
        rows.append(ItemRow(layout.text[before + 1 : end], tuple(section.heading for section in around)))
    return rows


def _within_rows(layout: Layout, nesting: set[int], is_card: Callable[[list[str]], bool]) -> Iterator[int]:
    """The places in the text where no row ends."""
    blocks = [span for span in layout.spans if span.is_block and id(span) not in nesting]
    siblings = Counter(map(_family, blocks))
    for span in blocks:
        is_row = span.node.tag in (*_ROWS, "dd")
        if is_row or (siblings[_family(span)] > 1 and is_card(layout.text[span.start : span.end].split("\n"))):
            yield from range(span.start - (span.node.tag == "dd"), span.end)


def _family(span: NodeSpan) -> tuple[int | None, str | None]:
    return span.node.parent.mem_id if span.node.parent else None, span.node.tag


def _sections(layout: Layout, nesting: set[int]) -> Iterator[_Section]:
    """What follows a heading, the first line of an item that has a list in it, or a cell that spans rows."""
    text, open_headings = layout.text, list[NodeSpan]()
    table_rows = [span for span in layout.spans if span.node.tag == "tr"]
    row = -1
    for span in layout.spans:
        tag = span.node.tag or ""
        row += tag == "tr"
        if tag in _HEADINGS:
            while open_headings and (open_headings[-1].node.tag or "") >= tag:
                ended = open_headings.pop()
                yield _Section(ended.end, span.start, text[ended.start : ended.end])
            open_headings.append(span)
        elif tag == "li" and id(span) in nesting and (line_end := text.find("\n", span.start, span.end)) > 0:
            yield _Section(line_end, span.end, text[span.start : line_end])
        elif tag in ("td", "th") and row >= 0 and (count := span.node.attributes.get("rowspan") or "").isdecimal():
            last = table_rows[min(row + int(count[:4]), len(table_rows)) - 1]
            yield _Section(span.start - 1, last.end, text[span.start : span.end])
    yield from (_Section(span.end, len(text), text[span.start : span.end]) for span in open_headings)


def blocks_of(item: PageItem) -> Sequence[str]:
    """What is compared: the key, if the wrapper names one."""
    return item.blocks if item.key == item.text and item.blocks else [item.key]


def is_list(item: PageItem) -> bool:
    """Whether the wrapper took a whole list for one item."""
    blocks = blocks_of(item)
    if len(blocks) == 1 or _tag(item) == "tr":
        return False
    return _tag(item) in _LISTS or len(blocks) > _MOST_LINES or sum(map(_is_citation, blocks)) > 1


def entries_of(item: PageItem, is_alone: bool) -> list[ItemRow]:
    """An item that is alone on its side may be any sort of list."""
    whole = "\n".join(blocks_of(item))
    has_few_lines = is_alone and len(item.blocks) in _CITATION_LINES
    is_one_citation = has_few_lines and _is_citation(whole) and not _are_alike(item.blocks)
    if not is_list(item) and (not is_alone or _tag(item) in _ROWS or is_one_citation):
        return [ItemRow(text) for text in _run_on(whole, by_punctuation=False)]
    marked_up = _rows_of(item, blocks_of(item), _is_card)
    rows = list(_with_their_figures(marked_up))
    if not is_list(item) and "\n" not in marked_up[0].text:  # It may be one card, whose first line heads the rest.
        rows[1:] = [ItemRow(row.text, row.headings or (rows[0].text.partition("\n")[0],)) for row in rows[1:]]
    return [ItemRow(text, row.headings) for row in rows for text in _run_on(row.text, by_punctuation=True)]


def _tag(item: PageItem) -> str | None:
    return item.nodes[0].tag if item.is_element else None


def _may_be_citation(text: str) -> bool:
    return _SHORTEST_CITATION < len(text) <= LONGEST_ENTRY and bool(_YEAR.search(text))


def _is_citation(text: str) -> bool:
    return _may_be_citation(text) and read(text).is_citation


def _opens_citation(text: str) -> bool:
    return _is_citation(text) and read(text).fields[0].role is FieldRole.PERSON


def _is_card(lines: list[str]) -> bool:
    return len(lines) <= _MOST_LINES and sum(map(len, lines)) <= LONGEST_ENTRY and not _are_alike(lines)


def _are_alike(lines: list[str], every: bool = False) -> bool:
    """Whether several of them, or all, are each a record: a name with a figure of one kind."""
    readings = [read(line) for line in lines if len(lines) > 1]
    kinds = Counter(
        kind
        for reading in readings
        if reading.subject
        for kind in {term.kind for term in reading.terms if not term.is_word}
    )
    return any(count >= (len(lines) if every else 2) for count in kinds.values())


def _with_their_figures(rows: list[ItemRow]) -> Iterator[ItemRow]:
    """A line that is only a price or a phone number belongs to the name above it. A year heads what follows."""
    entry, *rest = rows
    for row in rest:
        is_figure = len(row.text) < _OPENING and any(map(str.isdigit, row.text)) and _is_only_figures(row.text)
        if is_figure and len(entry.text) < LONGEST_ENTRY and not _is_only_figures(entry.text.partition("\n")[0]):
            entry = ItemRow(f"{entry.text}\n{row.text}", entry.headings)
        else:
            yield entry
            entry = row
    yield entry


def _is_only_figures(text: str) -> bool:
    return not _YEAR.fullmatch(text) and not any(term.is_content for term in read(text[:_OPENING]).terms)


def _run_on(text: str, by_punctuation: bool) -> list[str]:
    """The entries that follow each other in one paragraph."""
    has_sentences = len(text) > 2 * _SHORTEST_CITATION and _STOP.search(text) is not None
    if has_sentences and len(_YEAR.findall(text)) > 1 and len(found := list(_citations(text))) > 1:
        return found
    for separator in _SEPARATORS if by_punctuation and "\n" not in text else ():
        pieces = [piece.strip() for piece in separator.split(text) if piece.strip()]
        is_long_list = len(text) > LONGEST_ENTRY and not has_sentences and max(map(len, pieces)) < _OPENING
        if is_long_list or (len(text) <= LONGEST_ENTRY and _are_alike(pieces, every=separator is _SEPARATORS[1])):
            return pieces
    if len(text) > LONGEST_ENTRY:
        return [sentence.strip() for line in text.split("\n") for sentence in _SENTENCE.findall(line)]
    return [text]


def _citations(text: str) -> Iterator[str]:
    """One ends where it has had its title and its year, and authors open another."""
    start = tried = 0
    for sentence in _SENTENCE.finditer(text):
        entry, following = text[start : sentence.end()], text[sentence.end() : sentence.end() + _OPENING]
        tried += (may_end := _may_be_citation(entry))
        is_next = may_end and tried <= _MOST_STOPS and _opens_citation(following) and _is_citation(entry)
        if is_next or len(entry) > LONGEST_ENTRY / 2:
            yield entry.strip()
            start, tried = sentence.end(), 0
    yield from filter(None, [text[start:].strip()])
