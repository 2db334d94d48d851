"""Finds a page's groups: the lists and single blocks that could be one side of a rule.

Each element is filed under every wrapper that would find it, so a group is all that one wrapper gives, however many
elements and year headings its items are spread over. Texts are read the quick way here; the wrappers themselves are
run only for the best pairs.
"""

import enum
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import itemgetter
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from revoir.consistency.discovery import naming
from revoir.consistency.pages.document import LoadedPage
from revoir.model.markup.html import following

LONGEST_ITEM = 1000
SHORTEST_BLOCK = 30

_WHOLE_PAGE = f"h1{naming.SECTION}"
_LONG_LIST = 20
_YEAR_LINE = 30  # At most.
_LABEL_WORDS = 3
_LONGEST_WRAPPER = 1200
_BREAK = "\u2029"
_HEADINGS = frozenset(["h1", "h2", "h3", "h4", "h5", "h6"])
_LISTS = frozenset(["ul", "ol", "dl", "table"])
_PROSE = frozenset(["p", "address", "blockquote", "div", "dd", "td", "center"])
_ITEMS = _PROSE | _HEADINGS | {"li", "tr", "dt", "article", "section", "option", "figure", "figcaption"}
_BLOCKS = _ITEMS | _LISTS | {"br", "hr", "th", "pre", "form", "main", "nav", "header", "footer", "aside", "select"}
_FIELDS = frozenset(["a", "b", "i", "em", "strong", "cite", "code", "span", "q"])
_HAS_FIELDS = _HEADINGS | {"li", "td", "dt", "div"}
_AROUND_HEADINGS = frozenset(["div", "center", "a", "font", "header"])
_MAY_HEAD = _HEADINGS | {"b", "strong"}
_SKIPPED = frozenset(["nav", "footer", "pre", "head", "svg", "br", "hr"])


class GroupShape(enum.Enum):
    LIST = enum.auto()
    FIELD = enum.auto()  # One column of a table, or the link or title in each item.
    RECORD = enum.auto()  # XML elements with all their fields, links and dates among them.
    BLOCK = enum.auto()


class Basis(enum.IntEnum):
    """What a wrapper rests on. Of wrappers that give the same items, the first kind is proposed."""

    NAME = 0
    HEADING = 1
    OUTER_HEADING = 2
    ANCESTOR = 3
    TITLE = 4  # The only <h1>, which has the whole page under it.
    TAG = 5
    WORDS = 6


@dataclass(frozen=True, eq=False, slots=True)
class ItemGroup:
    page: str
    wrapper: str
    shape: GroupShape
    texts: tuple[str, ...]  # One block to a line.
    places: tuple[int, ...]  # Which elements of the page, to tell when two groups are one list.
    basis: Basis
    characters: int  # Of all its items, furniture included.
    by_heading: str | None  # A wrapper that gives the same items by the heading above them.


class _Scope(NamedTuple):
    """The wrappers of what is around an element."""

    sections: tuple[str, ...] = ()
    ancestor: str | None = None
    is_in_item: bool = False
    path: str = ""  # From the nearest named ancestor down to its parent.


_Found = list[tuple[int, str]]  # Places and texts.


def groups_of(document: LoadedPage, has_prose: bool = True) -> tuple[list[ItemGroup], str]:
    """The groups, and the page's whole text. Raises BadInputError if it cannot be parsed.

    Without `has_prose`, paragraphs are neither items nor blocks, which is much quicker on a manual.
    """
    tree = replace(document).tree  # A tree of its own, to mark up and then to free.
    if tree.root is None:
        return [], ""
    if not document.is_xml:
        tree.strip_tags(["script", "style", "template", "rt", "rp"])
    blocks = tree.css("* > *") if document.is_xml else [node for node in tree.root.traverse() if node.tag in _BLOCKS]
    for node in blocks:
        node.insert_before(_BREAK)
        node.insert_after(_BREAK)
    title = tree.css_first("title")
    finder = _Finder(
        [node for node in blocks if node.tag in _HEADINGS], _lines(title.text()) if title else "", has_prose
    )
    if document.is_xml:
        finder.read_xml(blocks)
    else:
        finder.read_html(tree.root)
    return list(finder.groups(document.name)), _lines(tree.root.text())


def _lines(text: str) -> str:
    if _BREAK not in text:
        return " ".join(text.split())
    return "\n".join(filter(None, map(" ".join, map(str.split, text.split(_BREAK)))))


class _Finder:
    def __init__(self, headings: list[LexborNode], title: str, has_prose: bool) -> None:
        self._title, self._has_prose = title, has_prose
        self._own_sections: tuple[str, ...] = (_WHOLE_PAGE,)  # Their headings name this page, and so no other.
        self._headings = [_lines(node.text()) for node in headings]
        self._has_one_title = sum(node.tag == "h1" for node in headings) == 1
        self._filed: dict[tuple[Basis, str, GroupShape], _Found] = defaultdict(list)
        self._lists: dict[tuple[object, ...], list[_Found]] = {}  # Where each kind of element is filed.

    def groups(self, page: str) -> Iterator[ItemGroup]:
        known: set[tuple[bool, tuple[str, ...]]] = set()
        long: list[set[str]] = []
        alike: dict[tuple[bool, tuple[tuple[int, str], ...]], list[tuple[Basis, str, GroupShape]]] = defaultdict(list)
        for way in sorted(self._filed, key=itemgetter(0)):
            alike[way[2] is GroupShape.BLOCK, tuple(self._filed[way])].append(way)
        for (_, found), ways in alike.items():
            basis, wrapper, shape = ways[0]
            items = [item for item in found if len(item[1]) > _YEAR_LINE or not naming.YEAR_LINE.match(item[1])]
            texts = tuple(text for _, text in items)
            if not texts or (len(texts) == 1 and len(texts[0]) < SHORTEST_BLOCK):
                continue
            if (shape is GroupShape.BLOCK and len(texts) > 1) or 4 * texts.count("") > len(texts):
                continue
            if (key := (shape is GroupShape.BLOCK, texts)) in known:
                continue
            known.add(key)
            if len(texts) >= _LONG_LIST:
                if _is_nearly_one_of(set(texts), long):
                    continue
                long.append(set(texts))
            if len(wrapper) > _LONGEST_WRAPPER:
                continue
            ending = naming.WITHOUT_YEAR_LINES * (len(items) < len(found))
            headed = (way for _, way, _ in ways if naming.is_under_heading(way))
            heading = next((way for way in headed if not way.startswith(self._own_sections)), None)
            places, characters = tuple(place for place, _ in items), sum(map(len, texts))
            yield ItemGroup(
                page, wrapper + ending, shape, texts, places, basis, characters, heading and heading + ending
            )

    def read_xml(self, nodes: list[LexborNode]) -> None:
        for node in nodes:
            if (parent := node.parent) is not None and (text := _lines(node.text())):
                is_field = "\n" not in text and parent.css_first(naming.tag_of(node)) == node
                item = ((parent if is_field else node).mem_id, text if len(text) <= LONGEST_ITEM else "")
                shape = GroupShape.RECORD if next(node.iter(), None) is not None and "\n" in text else GroupShape.LIST
                self._filed[Basis.TAG, f"{naming.tag_of(parent)} > {naming.tag_of(node)}", shape].append(item)

    def read_html(self, root: LexborNode) -> None:
        pending = [(root, _Scope())]
        while pending:
            pending += reversed(list(self._read_children(*pending.pop())))

    def _read_children(self, parent: LexborNode, around: _Scope) -> Iterator[tuple[LexborNode, _Scope]]:
        """Files them, and gives those that are worth going into."""
        children = [(child, child.tag or "") for child in parent.iter() if child.is_element_node]
        if not children:
            return
        parent_tag = naming.tag_of(parent)
        name = naming.named(parent, parent_tag)
        path = name or (parent_tag if parent_tag in ("html", "body") else f"{around.path} > {parent_tag}")
        is_in_item = around.is_in_item or parent_tag == "li"
        scope = outer = _Scope(around.sections, name or around.ancestor, is_in_item, path)
        tags = {tag for _, tag in children}
        if has_breaks := "br" in tags:
            is_item = parent_tag in _ITEMS and _HEADINGS.isdisjoint(tags)
            wrappers = self._wrappers(f"{parent_tag}:has(> br)" if is_item else parent_tag, name, None, around)
            self._file_lines(list(parent.iter(include_text=True)), wrappers, parent.mem_id if is_item else 0)
        headings: list[tuple[str, str | None]] = []
        label = None
        has_entries = self._has_prose and "dd" in tags and _terms_are_titles(children)
        for number, (child, tag) in enumerate(children, 1):
            if has_entries and tag in ("dt", "dd"):
                if tag == "dt":
                    self._file_entry(
                        [child, *(dd for dd, kind in children[number : number + 1] if kind == "dd")], name, scope
                    )
                yield child, scope
                continue
            if tag == "p" and not self._has_prose:
                label = None
                continue
            if tag in _SKIPPED or (tag == "div" and child.attrs.get("role") in ("navigation", "contentinfo")):
                continue
            if tag in _LISTS or (tag == "dd" and not self._has_prose):  # Only what is in it matters.
                is_labelled = label and tag in _LISTS
                yield child, scope._replace(sections=(*scope.sections, f"{label} | + {tag}")) if is_labelled else scope
                label = None
                continue
            raw = child.text()
            if tag not in _BLOCKS and _BREAK not in raw and not (has_breaks or _may_matter(tag, parent_tag)):
                continue
            text = _lines(raw) if len(raw) < 4 * LONGEST_ITEM else None
            if text != "" and (tag in _ITEMS or (tag in _FIELDS and parent_tag in _HAS_FIELDS)):
                self._file(child, number, text, parent, name, scope)
            if tag in _HAS_FIELDS or _BREAK in raw:
                yield child, scope
            label = None
            may_head = tag in _MAY_HEAD or (tag in _AROUND_HEADINGS and _BREAK in raw)
            if text and may_head and (rank := _heading_rank(child, text, has_breaks)):
                is_title = rank == "h1" and self._has_one_title
                section = _WHOLE_PAGE if is_title else self._section(rank, text)
                headings = [*(heading for heading in headings if _level(heading[0]) < _level(rank)), (rank, section)]
                scope = outer._replace(sections=(*outer.sections, *(found for _, found in headings if found)))
                if section and has_breaks:
                    basis = Basis.TITLE if is_title else Basis.HEADING
                    self._file_lines(_until_heading(child, rank), [(basis, section)])
            elif text and len(text) < SHORTEST_BLOCK and tag in ("p", "b", "strong", "div", "font"):
                label = naming.label(tag, text)

    def _section(self, tag: str, text: str) -> str | None:
        if naming.DATED.search(text):
            return None
        section = naming.by_text(tag, text.replace("\n", " "), self._headings) + naming.SECTION
        if self._title.startswith(text) and len(self._own_sections) == 1:
            self._own_sections += (section,)
        return section

    def _file(
        self, node: LexborNode, number: int, text: str | None, parent: LexborNode, name: str | None, scope: _Scope
    ) -> None:
        tag, parent_tag = node.tag or "", parent.tag or ""
        text = sys.intern(text) if text and len(text) <= LONGEST_ITEM else ""  # Too long to be an item.
        shape, place, selector = GroupShape.LIST, node.mem_id, tag
        if tag == "td" or tag in _FIELDS:
            shape, place = GroupShape.FIELD, ((parent_tag == "td" and parent.parent) or parent).mem_id
            selector = f"td:nth-child({number})" if tag == "td" else f"{parent_tag} > {tag}"
        elif tag == "tr":
            if node.css_first("td") is None:
                return
            selector = "tr:has(td)"
        elif tag == "li" and 0 < text.find("\n") < SHORTEST_BLOCK and node.css_first("ul, ol") is not None:
            text = ""  # It only labels a list inside it.
        elif tag in _PROSE and not self._has_prose:
            return
        own = naming.classed(node, tag)
        if tag == "span" and not own:
            return
        is_leaf = tag == "div" and bool(text) and len(node.css("div")) == 1
        if (lists := self._lists.get(kind := (selector, own, name, scope, is_leaf))) is None:
            wrappers = self._wrappers(selector, own, name if tag in _ITEMS else None, scope)
            if is_leaf:
                wrappers += _under_headings("div:not(:has(div))", scope)
            if tag == "li":
                wrappers.append((Basis.TAG, "li li" if scope.is_in_item else f"{parent_tag} > li"))
            lists = self._lists[kind] = [self._filed[basis, wrapper, shape] for basis, wrapper in wrappers]
        for found in lists:
            found.append((place, text))
        is_prose = self._has_prose and tag in _PROSE and len(text) >= SHORTEST_BLOCK
        if is_prose and not any(inner.tag in _ITEMS for inner in node.iter()):
            opening = naming.by_opening(tag, text.partition("\n")[0])
            for basis, wrapper in [*self._wrappers(tag, naming.named(node, tag), None, scope), (Basis.WORDS, opening)]:
                self._filed[basis, wrapper, GroupShape.BLOCK].append((place, text))

    def _file_entry(self, nodes: list[LexborNode], name: str | None, scope: _Scope) -> None:
        """A title in <dt> and its authors in <dd> are one item: either alone would leave the other unchecked."""
        text = _lines("".join(node.text() for node in nodes))
        for basis, wrapper in self._wrappers(naming.TERM_AND_DEFINITION, None, name, scope):
            self._filed[basis, wrapper, GroupShape.LIST].append(
                (nodes[0].mem_id, text if len(text) <= LONGEST_ITEM else "")
            )

    @staticmethod
    def _wrappers(selector: str, own: str | None, parent: str | None, scope: _Scope) -> list[tuple[Basis, str]]:
        wrappers = [(Basis.NAME if selector == "address" else Basis.TAG, selector)]
        if selector in ("div", "div:has(> br)"):  # Most of a page's divs are no items, so only their place tells.
            is_near = scope.ancestor and scope.path.count(">") < 2
            wrappers = [(Basis.NAME if is_near else Basis.TAG, f"{scope.path} > {selector}")]
        if own:
            wrappers.append((Basis.NAME, own))
        if parent:
            wrappers.append((Basis.NAME, f"{parent} > {selector}"))
        if selector == "div":
            return wrappers
        if scope.ancestor:
            wrappers.append((Basis.ANCESTOR, f"{scope.ancestor} {selector}"))
        return wrappers + _under_headings(selector, scope)

    def _file_lines(self, nodes: list[LexborNode], wrappers: list[tuple[Basis, str]], place: int = 0) -> None:
        """Text between <br>s. Blocks among it are separators too, which keeps subheadings out of the items."""
        separators = sorted({node.tag or "" for node in nodes if node.tag in _BLOCKS} - {"br"})
        text = "".join(node.text() for node in nodes if node.tag not in _BLOCKS and not node.is_comment_node)
        lines = _lines(text).splitlines()
        items = [(place or hash(line), line if len(line) <= LONGEST_ITEM else "") for line in lines]
        for basis, wrapper in wrappers:
            self._filed[basis, f"{wrapper} | split({', '.join(['br', *separators])})", GroupShape.LIST] += items


def _under_headings(selector: str, scope: _Scope) -> list[tuple[Basis, str]]:
    sections = zip((Basis.HEADING, Basis.OUTER_HEADING), reversed(scope.sections), strict=False)
    return [(Basis.TITLE if one == _WHOLE_PAGE else basis, f"{one} | {selector}") for basis, one in sections]


def _terms_are_titles(children: list[tuple[LexborNode, str]]) -> bool:
    """A shorter <dt> is a name, or a label such as a year."""
    lengths = [len(child.text().split()) for child, tag in children if tag == "dt"]
    return sum(lengths) > _LABEL_WORDS * len(lengths)


def _may_matter(inline_tag: str, parent_tag: str) -> bool:
    """As a field or a label. Most of a long page's elements are only markup within its sentences."""
    return parent_tag != "p" and (inline_tag != "span" or parent_tag != "dt")


def _is_nearly_one_of(texts: set[str], others: list[set[str]]) -> bool:
    """A long list with a few items fewer is no other list. One with more may be the whole of it."""
    return any(0.8 * len(other) <= len(texts) and texts <= other for other in others)


def _heading_rank(node: LexborNode, text: str, has_breaks: bool) -> str | None:
    """The tag of the heading that it is or wraps. Among <br>s, bold text on a line of its own counts."""
    if node.tag in _HEADINGS:
        return node.tag
    if len(text) > 2 * SHORTEST_BLOCK:
        return None
    if node.tag in ("b", "strong") and has_breaks:
        beside = [side.text() for side in (node.prev, node.next) if side is not None]
        return None if any(map(str.strip, beside)) else node.tag
    if node.tag in _AROUND_HEADINGS:
        inner = node.css_first("h1, h2, h3, h4, h5, h6")
        return inner.tag if inner is not None and _lines(inner.text()) == text else None
    return None


def _until_heading(heading: LexborNode, rank: str) -> list[LexborNode]:
    ends = {rank, *(tag for tag in _HEADINGS if tag <= _level(rank))}
    return list(takewhile(lambda node: node.tag not in ends, following(heading)))


def _level(tag: str | None) -> str:
    return tag if tag and tag in _HEADINGS else "h7"
