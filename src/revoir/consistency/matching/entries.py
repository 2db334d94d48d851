"""Cuts one big element into its entries, so that a row's price cannot be found in the next row."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from revoir.consistency.matching.reading import read
from revoir.consistency.matching.reading.terms import Role
from revoir.consistency.wrappers import Item
from revoir.consistency.wrappers.layout import Layout

LONGEST_ENTRY = 3000  # Characters. A longer text is compared sentence by sentence.
_MOST_LINES = 12
_SHORTEST_CITATION = 30
_CITATION_LINES = range(2, 5)
_OPENING = 300  # Characters that show whether a citation starts.
_LISTS = ("ul", "ol", "dl", "table", "tbody", "select")
_ROWS = ("tr", "li", "option")
_YEAR = regex.compile(r"(?<![\d–-])(?:19|20)\d\d(?!\d)")
_SENTENCE = regex.compile(rf".{{1,{LONGEST_ENTRY}}}?(?:(?<=[\w)\"”]{{2}})[.;] |[。；]|$)|.{{1,{_OPENING}}}(?:, | |)")


def blocks_of(item: Item) -> Sequence[str]:
    """What is compared: the key, if the wrapper names one."""
    return item.blocks if item.key == item.text and item.blocks else [item.key]


def is_list(item: Item) -> bool:
    """Whether the wrapper took a whole list for one item."""
    blocks = blocks_of(item)
    if len(blocks) == 1 or _tag(item) == "tr":
        return False
    return _tag(item) in _LISTS or len(blocks) > _MOST_LINES or sum(map(_is_citation, blocks)) > 1


def entries_of(item: Item, is_alone: bool) -> list[str]:
    """Each with a newline between its cells or lines. An item that is alone on its side may be any sort of list."""
    whole = "\n".join(blocks_of(item))
    is_one_citation = (
        is_alone and len(item.blocks) in _CITATION_LINES and _is_citation(whole) and not _are_alike(item.blocks)
    )
    if is_list(item) or (is_alone and _tag(item) not in _ROWS and not is_one_citation):
        return [entry for text in _with_their_figures(_rows(item)) for entry in _run_on(text, by_semicolons=True)]
    return _run_on(whole, by_semicolons=False)


def _tag(item: Item) -> str | None:
    return item.nodes[0].tag if item.is_element else None


def _is_citation(text: str) -> bool:
    return _SHORTEST_CITATION < len(text) <= LONGEST_ENTRY and bool(_YEAR.search(text)) and read(text).is_citation


def _rows(item: Item) -> list[str]:
    """Its blocks, with those of one row, list item, definition or card kept together."""
    blocks = blocks_of(item)
    layout = Layout(item.nodes, is_xml=False, is_chosen=item.is_element)
    if layout.text.split("\n") != blocks:  # A key, or a part of the nodes.
        return list(blocks)
    joined: set[int] = set()  # The places of the newlines within rows.
    spans = layout.spans
    siblings = Counter((span.node.parent and span.node.parent.mem_id, span.node.tag) for span in spans if span.is_block)
    rows_before = list(itertools.accumulate((span.node.tag in _ROWS for span in spans), initial=0))
    for index, span in enumerate(spans):
        if (
            not span.is_block
            or span.end - span.start > LONGEST_ENTRY
            or rows_before[span.after] > rows_before[index + 1]
        ):
            continue
        lines = layout.text[span.start : span.end].split("\n")
        is_card = siblings[span.node.parent and span.node.parent.mem_id, span.node.tag] > 1 and not _are_alike(lines)
        if span.node.tag in (*_ROWS, "dd") or (is_card and len(lines) <= _MOST_LINES):
            joined.update(range(span.start - (span.node.tag == "dd"), span.end))
    cuts = [found.start() for found in regex.finditer("\n", layout.text) if found.start() not in joined]
    return [layout.text[start + 1 : end] for start, end in itertools.pairwise([-1, *cuts, len(layout.text)])]


def _are_alike(lines: list[str]) -> bool:
    """Whether several of them are each a record: a name with a figure of one kind."""
    readings = [read(line) for line in lines if len(lines) > 1]
    kinds = Counter(
        kind
        for reading in readings
        if reading.subject
        for kind in {term.kind for term in reading.terms if not term.is_word}
    )
    return any(count > 1 for count in kinds.values())


def _with_their_figures(rows: list[str]) -> Iterator[str]:
    """A line that is only a price or a phone number belongs to the name above it. A year heads what follows."""
    entry = ""
    for row in rows:
        is_figure = len(row) < _OPENING and any(map(str.isdigit, row)) and _is_only_figures(row)
        if entry and len(entry) < LONGEST_ENTRY and is_figure and not _is_only_figures(entry.partition("\n")[0]):
            entry += f"\n{row}"
        else:
            yield from filter(None, [entry])
            entry = row
    yield entry


def _is_only_figures(text: str) -> bool:
    return not _YEAR.fullmatch(text) and not any(term.is_content for term in read(text[:_OPENING]).terms)


def _run_on(text: str, by_semicolons: bool) -> list[str]:
    """The entries that follow each other in one paragraph."""
    if len(text) > 2 * _SHORTEST_CITATION and len(_YEAR.findall(text)) > 1 and len(found := list(_citations(text))) > 1:
        return found
    if len(text) > LONGEST_ENTRY:
        return [sentence.strip() for line in text.split("\n") for sentence in _SENTENCE.findall(line)]
    pieces = [piece.strip() for piece in regex.split("[;；]", text) if piece.strip()] if by_semicolons else []
    return pieces if "\n" not in text and _are_alike(pieces) else [text]


def _citations(text: str) -> Iterator[str]:
    """One ends where it has had its title and its year, and authors open another."""
    start = 0
    for sentence in _SENTENCE.finditer(text):
        entry, following = text[start : sentence.end()], text[sentence.end() : sentence.end() + _OPENING]
        is_next = _is_citation(following) and read(following).fields[0].role is Role.PERSON and _is_citation(entry)
        if is_next or len(entry) > LONGEST_ENTRY / 2:
            yield entry.strip()
            start = sentence.end()
    yield from filter(None, [text[start:].strip()])
