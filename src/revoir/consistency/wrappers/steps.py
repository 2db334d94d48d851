"""What each step of a wrapper does. A step turns one part into any number of them."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from itertools import takewhile

from selectolax.lexbor import LexborNode

from revoir.consistency.pages.document import LoadedPage
from revoir.consistency.wrappers.items import ItemPart, PageItem, PageText
from revoir.consistency.wrappers.patterns import Found, Pattern
from revoir.consistency.wrappers.selectors import Selector
from revoir.model import limits
from revoir.model.addresses.urls import absolute
from revoir.model.errors import LimitError
from revoir.model.markup.html import ancestors, following, previous_element

Step = Callable[["WrapperRun", ItemPart], Iterable[ItemPart]]
_HEADING = re.compile("h[1-6]")
_HEADINGS = "h1, h2, h3, h4, h5, h6"


class WrapperRun:
    """One wrapper's work on one document, within the limits."""

    def __init__(self, document: LoadedPage) -> None:
        self.document = document
        self._matches: dict[Selector, set[int]] = {}
        root = document.tree.root
        self.page = ItemPart((root,) if root else (), PageText(document.name, document.is_xml))
        self._deadline = time.thread_time() + limits.WRAPPER_SECONDS
        self._made = 0
        self._characters = 0

    def through(self, steps: Sequence[Step], part: ItemPart) -> list[ItemPart]:
        parts = [part]
        for step in steps:
            parts = list(self._distinct(made for source in self._in_time(parts) for made in step(self, source)))
        return parts

    def _in_time(self, parts: list[ItemPart]) -> Iterator[ItemPart]:
        """A step that finds nothing takes time too."""
        for part in parts:
            self.check_time()
            yield part

    def _distinct(self, parts: Iterable[ItemPart]) -> Iterator[ItemPart]:
        """An element that is reached in two ways is one item."""
        seen: set[int] = set()
        for part in parts:
            self.check_time()
            if part.is_element and part.value is None:
                if part.nodes[0].mem_id in seen:
                    continue
                seen.add(part.nodes[0].mem_id)
            self._made += len(part.nodes) or 1
            if self._made > limits.WRAPPER_NODES:
                raise LimitError(f"{self.document.name}: the wrapper finds over {limits.WRAPPER_NODES:,} nodes")
            yield part

    def item(self, part: ItemPart) -> PageItem:
        self.check_time()
        self._characters += len(part.lines)
        if self._characters > (most := limits.WRAPPER_TEXT_CHARACTERS):
            raise LimitError(f"{self.document.name}: the wrapper's items hold over {most:,} characters")
        fields = {name: list(map(self.item, parts)) for name, parts in part.fields.items()}
        text = part.text
        return PageItem(text, part.lines.strip().splitlines(), part.key or text, fields, part.nodes, part.is_element)

    def check_time(self) -> None:
        if time.thread_time() > self._deadline:
            raise LimitError(f"{self.document.name}: the wrapper takes over {limits.WRAPPER_SECONDS} seconds")

    def spelling(self, selector: Selector) -> str:
        return selector.for_xml if self.document.is_xml else selector.for_html

    def matches(self, selector: Selector) -> set[int]:
        if selector not in self._matches:
            if selector.chains:
                self._matches[selector] = set().union(*map(self._chain_matches, selector.chains))
            else:
                self._matches[selector] = {node.mem_id for node in self.document.tree.css(self.spelling(selector))}
        return self._matches[selector]

    def _chain_matches(self, chain: Sequence[tuple[str, Selector]]) -> set[int]:
        """From left to right, in one pass over the document for each combinator."""
        elements = self.document.tree.css("*")
        matched = self.matches(chain[0][1])
        for combinator, compound in chain[1:]:
            self.check_time()
            reached: set[int] = set()
            for node in elements:
                before = node.parent if combinator in " >" else previous_element(node)
                if before and (before.mem_id in matched or (combinator in " ~" and before.mem_id in reached)):
                    reached.add(node.mem_id)
            matched = reached & self.matches(compound)
        return matched

    def within(self, node: LexborNode, selector: Selector) -> list[LexborNode]:
        """The node itself counts."""
        if not selector.chains:
            return node.css(self.spelling(selector))
        matches = self.matches(selector)
        return [inner for inner in node.css("*") if inner.mem_id in matches]

    def found(self, pattern: Pattern, part: ItemPart) -> Iterator[Found]:
        self.check_time()
        for found in pattern.find(part.text):
            self.check_time()
            if found.whole[0] < found.whole[1]:
                yield found

    def element(self, node: LexborNode) -> ItemPart:
        return ItemPart((node,), self.page.reading, is_element=True)


def select(selector: Selector, run: WrapperRun, part: ItemPart) -> Iterator[ItemPart]:
    itself = part.nodes[0].mem_id if part.is_element else None
    for node in _elements(part):
        yield from (run.element(match) for match in run.within(node, selector) if match.mem_id != itself)


def select_near(combinator: str, selector: Selector, run: WrapperRun, part: ItemPart) -> Iterator[ItemPart]:
    """For `>`, `+` and `~`."""
    near: Iterable[LexborNode]
    if combinator == ">":
        near = part.nodes[0].iter() if part.is_element else part.nodes
    else:
        near = (node for last in part.nodes[-1:] for node in following(last))
    for node in near:
        if node.mem_id in run.matches(selector):
            yield run.element(node)
        if combinator == "+" and node.is_element_node:
            return


def attribute(name: str, _run: WrapperRun, part: ItemPart) -> Iterator[ItemPart]:
    for node in _elements(part):
        if name in (attributes := {key.lower(): value for key, value in node.attributes.items()}):
            yield ItemPart((node,), part.reading, is_element=True).with_value(attributes[name] or "")


def absolute_link(run: WrapperRun, part: ItemPart) -> Iterator[ItemPart]:
    yield part.with_value(absolute(run.document.base_url, part.text) or part.text)


def search(pattern: Pattern, run: WrapperRun, part: ItemPart) -> Iterator[ItemPart]:
    for found in run.found(pattern, part):
        made = part.cut(*found.kept)
        made.fields = {name: [part.cut(*span)] if span else [] for name, span in found.named.items()}
        if made.text:
            yield made


def until(stop: Selector, run: WrapperRun, part: ItemPart) -> Iterator[ItemPart]:
    stops = run.matches(stop)
    for start in part.nodes[-1:]:
        yield _siblings(start, lambda node: node.mem_id in stops, part.reading)


def section(_run: WrapperRun, part: ItemPart) -> Iterator[ItemPart]:
    for node in part.nodes[-1:]:
        heading = next((outer for outer in ancestors(node) if _HEADING.fullmatch(outer.tag or "")), node)
        yield _siblings(_with_its_wrapping(heading), _ends_section_of(heading), part.reading)


def split_at_text(separator: Pattern, run: WrapperRun, part: ItemPart) -> Iterator[ItemPart]:
    edges = [0, *(edge for found in run.found(separator, part) for edge in found.whole), len(part.text)]
    return _with_text(part.cut(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True))


def split_at_elements(separator: Selector, run: WrapperRun, part: ItemPart) -> Iterator[ItemPart]:
    if part.value is not None:
        return _with_text([part])
    return _with_text(map(part.with_stretch, part.stretch.around(run.matches(separator))))


def blocks(_run: WrapperRun, part: ItemPart) -> Iterator[ItemPart]:
    return (part.cut(*line.span()) for line in re.finditer(".+", part.lines.strip()))


def keep(is_wanted: bool, test: Sequence[Step], run: WrapperRun, part: ItemPart) -> list[ItemPart]:
    return [part] if bool(run.through(test, part)) == is_wanted else []


def either(alternatives: list[list[Step]], run: WrapperRun, part: ItemPart) -> list[ItemPart]:
    results = (run.through(steps, part) for steps in alternatives)
    return next((parts for parts in results if any(found.text for found in parts)), [])


def union(alternatives: list[list[Step]], run: WrapperRun, part: ItemPart) -> Iterator[ItemPart]:
    """What each finds, unless that lies in or around something that an earlier one found."""
    taken: set[int] = set()
    around: set[int] = set()
    for steps in alternatives:
        found = [one for one in _with_text(run.through(steps, part)) if not _overlaps(one, taken, around)]
        for one in found:
            run.check_time()
            taken.update(node.mem_id for node in one.nodes)
            around.update(outer for node in one.nodes for outer in _ancestry(node))
        yield from found


def _overlaps(part: ItemPart, taken: set[int], around: set[int]) -> bool:
    return bool(taken) and any(node.mem_id in around or not taken.isdisjoint(_ancestry(node)) for node in part.nodes)


def _ancestry(start: LexborNode) -> Iterator[int]:
    node: LexborNode | None = start
    while node is not None:
        yield node.mem_id
        node = node.parent


def with_fields(fields: dict[str, list[Step]], run: WrapperRun, part: ItemPart) -> Iterator[ItemPart]:
    made = copy(part)
    for name, steps in fields.items():
        made.fields = made.fields | {name: run.through(steps, part)}
    yield made


def field(name: str, _run: WrapperRun, part: ItemPart) -> list[ItemPart]:
    return part.fields.get(name, [])


def with_key(sources: list[list[Step]], run: WrapperRun, part: ItemPart) -> Iterator[ItemPart]:
    made = copy(part)
    texts = (found.text for steps in sources for found in run.through(steps, part))
    made.key = " ".join(map(part.reading.counted, filter(None, texts)))
    yield made


def _with_text(parts: Iterable[ItemPart]) -> Iterator[ItemPart]:
    return (part for part in parts if part.text)


def _elements(part: ItemPart) -> Iterator[LexborNode]:
    return (node for node in part.nodes if node.is_element_node)


def _siblings(start: LexborNode, is_stop: Callable[[LexborNode], bool], reading: PageText) -> ItemPart:
    nodes = takewhile(lambda node: not (node.is_element_node and is_stop(node)), following(start))
    return ItemPart(tuple(nodes), reading)


def _with_its_wrapping(heading: LexborNode) -> LexborNode:
    """Headings are often alone in a <center>, an <a name> or a <div>, whose siblings are then the section."""
    while not any(map(_has_content, following(heading))):
        parent = heading.parent
        if parent is None or not parent.is_element_node or parent.text().strip() != heading.text().strip():
            break
        heading = parent
    return heading


def _has_content(node: LexborNode) -> bool:
    return not node.is_comment_node and bool(node.text().strip() or (node.is_element_node and node.css_first("img")))


def _ends_section_of(heading: LexborNode) -> Callable[[LexborNode], bool]:
    rank = heading.tag or ""
    if not _HEADING.fullmatch(rank):
        return lambda node: node.tag == rank or bool(_HEADING.fullmatch(node.tag or ""))

    def is_end(node: LexborNode) -> bool:
        inner = node.css_first(_HEADINGS)  # It may be the node itself.
        return inner is not None and (inner.tag or "") <= rank and node.text().strip().startswith(inner.text().strip())

    return is_end
