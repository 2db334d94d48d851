"""Writing a new line of a list: a sibling's tags around the missing item's content.

Of that content, only text, plain inline tags and harmless links come along.
"""

import html
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from urllib.parse import urlsplit, urlunsplit

from selectolax.lexbor import LexborNode

from revoir.consistency.fixing.lines import ListLine, definitions_of
from revoir.consistency.fixing.places import year_in
from revoir.consistency.fixing.positions import SPACE, Positions
from revoir.consistency.pages.document import LoadedPage
from revoir.consistency.wrappers import PageItem, text_blocks
from revoir.model.addresses.urls import absolute
from revoir.model.markup.html import ancestors, elements

_ATTRIBUTE = re.compile(r"""\s+([^\s=/>]+)(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s>]*))?""")
# These say how a line looks. Others, such as id, value or onclick, belong to the one line that has them.
_OF_LOOK = re.compile(
    "class|style|v?align|width|height|bgcolor|colspan|nowrap|face|size|color|target|rel|role|scope|type|item(?!id).*",
    re.IGNORECASE,
)
_BULLET = re.compile(r"[-*•·・●○■□◆◇–]\s*")
_FIGURE = re.compile(r"\W*\d[\d\W]*")
_NO_SHELL = ("script", "style", "img", "br", "iframe", "svg")

_KEPT = re.compile("a|abbr|b|cite|code|em|i|img|kbd|q|rp|rt|ruby|small|strong|sub|sup|tt|u|var")
_LEFT_OUT = re.compile(
    "script|style|template|iframe|noscript|noembed|noframes|object|embed|svg|button|select|textarea|title"
)
_SEPARATE = re.compile("br|p|div|li|dt|dd|tr|h[1-6]|blockquote|ul|ol")
_PLAIN_ATTRIBUTES = ("alt", "title", "lang", "width", "height")
_LINK_ATTRIBUTE = {"a": "href", "img": "src"}
_SCHEMES = ("http", "https", "ftp", "mailto", "tel")
_CELL_END = "\0"


@dataclass(frozen=True, slots=True)
class Wanted:
    """A missing item, its page, and the element there that holds it and no other item."""

    item: PageItem
    document: LoadedPage
    holder: LexborNode | None


class LineWriter:
    """`siblings` are the lines among which the new one will stand, nearest first."""

    def __init__(self, wanted: Wanted, siblings: Sequence[ListLine], target: LoadedPage, positions: Positions) -> None:
        self._wanted, self._siblings, self._positions = wanted, siblings, positions
        looks = [self._look(line) for line in siblings]
        self._model = siblings[looks.index(Counter(looks).most_common(1)[0][0])]
        in_capitals = bool(re.match("<[A-Z]", positions.text[self._model.start : self._model.end]))
        self._copier = _ItemCopier(wanted.document, target, in_capitals)
        # In a list without images, one would be another page's bullet or icon.
        has_images = any("<img" in positions.text[line.start : line.end].lower() for line in siblings)
        self._unwanted = () if has_images else ("img",)

    def spellings(self) -> Iterator[str]:
        """Best first. The caller takes the first in which the rule's wrapper finds the item."""
        element, item = self._model.element, self._wanted.item
        if element is None:
            yield self._run()
        elif element.tag == "tr":
            yield from self._rows(element)
        else:
            definitions = self._definitions(element)
            is_whole = element.mem_id == self._model.item.nodes[0].mem_id or self._wanted.holder is None
            if not is_whole and self._wanted.holder:  # Both wrappers may pick a part of the line, such as its title.
                yield self._inside(_only_children(element), [self._wanted.holder]) + definitions
            yield self._inside(self._path(element), _nodes_of(item)) + definitions
            if not definitions and item.is_element and (own := list(definitions_of(item.nodes[0]))):
                yield self._inside(self._path(element), [*item.nodes, *own])  # Its key has more than the term.

    def _look(self, line: ListLine) -> tuple[str, ...]:
        return tuple(map(self._opening, _only_children(line.element))) if line.element else ()

    def _run(self) -> str:
        content = self._content(_nodes_of(self._wanted.item))
        own, theirs = _BULLET.match(content), _BULLET.match(self._model.item.text)
        return theirs[0] + content[own.end() if own else 0 :] if theirs else content

    def _path(self, element: LexborNode) -> list[LexborNode]:
        """From an element down to the model's item, and on through any tags around the whole of that."""
        outwards = list(takewhile(lambda node: node.mem_id != element.mem_id, ancestors(self._model.item.nodes[0])))
        *outer, innermost = [element, *reversed(outwards)]
        return [*outer, *_only_children(innermost)]

    def _content(self, nodes: Sequence[LexborNode] | None, without: Sequence[str] = ()) -> str:
        return (
            _escaped(self._wanted.item.text)
            if nodes is None
            else self._copier.markup(nodes, (*without, *self._unwanted))
        )

    def _inside(self, shells: Sequence[LexborNode], nodes: Sequence[LexborNode] | None) -> str:
        link = self._only_link(nodes)
        shells = [shell for shell in shells if shell.tag != "a" or link]
        markup = self._content(nodes, [shell.tag or "" for shell in shells])
        for shell in reversed(shells):
            markup = self._wrapped(shell, markup, link if shell.tag == "a" else None)
        return markup

    def _only_link(self, nodes: Sequence[LexborNode] | None) -> str | None:
        """Where a list's lines are links, an item with no link of its own is linked to, if it has an id."""
        if links := self._copier.links(nodes or ()):
            return links[0] if len(set(links)) == 1 else None
        for node in (inner for outer in nodes or () if outer.is_element_node for inner in elements(outer)):
            if name := node.attributes.get("id") or (node.tag == "a" and node.attributes.get("name")):
                return self._copier.link(f"#{name}")
        return None

    def _opening(self, shell: LexborNode) -> str:
        extent = self._positions.of(shell)
        tag = self._positions.text[extent.start : extent.inner_start]
        return _ATTRIBUTE.sub(lambda found: found[0] if _OF_LOOK.fullmatch(found[1]) else "", tag)

    def _wrapped(self, shell: LexborNode, markup: str, link: str | None = None) -> str:
        extent, text, opening = self._positions.of(shell), self._positions.text, self._opening(shell)
        if not opening:
            return markup
        if link:
            opening = f'{opening[:2]} {"HREF" if opening[1] == "A" else "href"}="{_escaped(link, True)}"{opening[2:]}'
        inner, closing = text[extent.inner_start : extent.inner_end], text[extent.inner_end : extent.end]
        if not closing and shell.tag not in ("li", "p", "dt", "dd", "tr", "td", "th", "option"):
            closing = f"</{shell.tag}>"
        before, after = inner[: len(inner) - len(inner.lstrip(SPACE))], inner[len(inner.rstrip(SPACE)) :]
        return f"{opening}{before}{markup}{after if inner.strip(SPACE) else ''}{closing}"

    def _definitions(self, term: LexborNode) -> str:
        """A term gets a <dd>, if only an empty one, or it would share that of the next term."""
        if not (model := next(definitions_of(term), None)):
            return ""
        gap = self._gap(term, model)
        own = list(definitions_of(self._wanted.holder)) if self._wanted.holder else []
        return "".join(gap + self._wrapped(model, self._content([one])) for one in own) or gap + self._wrapped(
            model, ""
        )

    def _gap(self, one: LexborNode, other: LexborNode) -> str:
        gap = self._positions.text[self._positions.of(one).end : self._positions.of(other).start]
        return "" if gap.strip(SPACE) else gap

    def _rows(self, row: LexborNode) -> Iterator[str]:
        cells = _cells(row)
        gap = self._gap(cells[0], cells[1]) if len(cells) > 1 else ""
        if own := self._own_cells(row):
            pairs = zip(cells, own, strict=True)
            written = (
                self._inside(_only_children(cell), [one]) if one else self._wrapped(cell, "") for cell, one in pairs
            )
            yield self._wrapped(row, gap.join(written))
        if len(parts := self._wanted.item.text.split(", ")) == len(cells) > 1 and self._fit_columns(parts):
            yield self._wrapped(row, gap.join(map(self._wrapped, cells, map(_escaped, parts))))
        if cells:
            yield self._wrapped(row, gap.join(self._filled_cells(cells)))

    def _own_cells(self, row: LexborNode) -> Sequence[LexborNode | None]:
        """For an item that is a row itself: by the columns' headings, else in order if there are as many."""
        holder = self._wanted.holder
        if holder is None or holder.tag != "tr":
            return []
        own, ours, theirs = _cells(holder), _column_names(holder), _column_names(row)
        named = dict(zip(ours, own, strict=False))
        if theirs and ours and (set(ours) <= set(theirs) or set(theirs) <= set(ours)):
            return [named.get(name) for name in theirs]
        return own if len(own) == len(_cells(row)) else []

    def _columns(self, width: int) -> list[tuple[str, ...]]:
        rows = (_cells(line.element) for line in self._siblings if line.element)
        return list(zip(*([one.text().strip() for one in row] for row in rows if len(row) == width), strict=True))

    def _fit_columns(self, parts: Sequence[str]) -> bool:
        """Whether a plain line's parts are in the table's order, as far as a column of figures can tell."""
        has_figures = [all(map(_FIGURE.fullmatch, column)) for column in self._columns(len(parts))]
        is_plain = not self._copier.links(_nodes_of(self._wanted.item) or ())
        return is_plain and any(has_figures) and has_figures == [bool(_FIGURE.fullmatch(part)) for part in parts]

    def _filled_cells(self, cells: Sequence[LexborNode]) -> Iterator[str]:
        """The item goes in the column that the wrapper reads, else the widest. A column of years gets its year."""
        columns = self._columns(len(cells))
        holding = {node.mem_id for node in ancestors(self._model.item.nodes[0])}
        main = max(range(len(cells)), key=lambda at: (cells[at].mem_id in holding, sum(map(len, columns[at]))))
        for index, cell in enumerate(cells):
            if index == main:
                shells = self._path(cell) if cell.mem_id in holding else _only_children(cell)
                yield self._inside(shells, _nodes_of(self._wanted.item))
            else:
                has_years = all(text == str(year_in(text)) for text in columns[index])
                yield self._wrapped(cell, str(year_in(self._wanted.item.text) or "") if has_years else "")


def _nodes_of(item: PageItem) -> Sequence[LexborNode] | None:
    """None for an item that is only a part of its nodes' text."""
    is_whole = item.is_element or "".join("".join(text_blocks(item.nodes)).split()) == "".join(item.text.split())
    return item.nodes if is_whole else None


def _only_children(element: LexborNode) -> list[LexborNode]:
    """An element, and each below it that holds all its content: <li><a><code>."""
    chain = [element]
    while chain[-1].tag != "tr":
        children = chain[-1].iter(include_text=True)
        content = [node for node in children if node.is_element_node or (node.text_content or "").strip()]
        if len(content) != 1 or not content[0].is_element_node or content[0].tag in _NO_SHELL:
            break
        chain += content
    return chain


def _cells(row: LexborNode) -> list[LexborNode]:
    return [cell for cell in row.iter() if cell.tag in ("td", "th")]


def _column_names(row: LexborNode) -> list[str]:
    table = next((node for node in ancestors(row) if node.tag == "table"), None)
    first = _cells(head) if table and (head := table.css_first("tr")) else []
    has_names = len(first) == len(_cells(row)) and all(cell.tag == "th" for cell in first)
    return [cell.text().strip().casefold() for cell in first] if has_names else []


def _escaped(text: str, quote: bool = False) -> str:
    """Braces too where they would open a tag for a site's template engine."""
    return re.sub(r"\{(?=[{%#])", "&#123;", html.escape(text, quote))


def rebased(reference: str, source: LoadedPage, target: LoadedPage) -> str | None:
    """A link of the source page, spelled for the target. None for one that could run a script."""
    url = absolute(source.base_url, reference)
    if url is None:
        return None
    parts, reference = urlsplit(url), reference.strip()
    if source.path and reference.startswith("/"):  # The site's root is not the disk's.
        return reference
    if parts.scheme in _SCHEMES:
        if reference.lower().startswith(f"{parts.scheme}:"):
            return reference
        if parts[:2] != urlsplit(target.base_url)[:2] or source.path:
            return url
        if reference.startswith("/"):
            return reference
        here = urlsplit(target.base_url).path
    elif parts.scheme == "file" and source.path and target.path:
        here = urlsplit(target.base_url if target.base_url.startswith("file:") else target.path.as_uri()).path
    else:
        return None
    path = posixpath.relpath(parts.path, posixpath.dirname(here)) + "/" * parts.path.endswith("/")
    if parts.path == here and parts.fragment and not parts.query:
        path = ""
    elif ":" in path.partition("/")[0]:  # It would read as a scheme.
        path = f"./{path}"
    return urlunsplit(("", "", path, parts.query, parts.fragment))


class _ItemCopier:
    def __init__(self, source: LoadedPage, target: LoadedPage, in_capitals: bool = False) -> None:
        self.source, self._target, self._in_capitals = source, target, in_capitals

    def link(self, reference: str) -> str | None:
        return rebased(reference, self.source, self._target)

    def links(self, nodes: Iterable[LexborNode]) -> list[str]:
        found = (link for node in nodes if node.is_element_node for link in node.css("a[href]"))
        return [url for link in found if (url := self.link(link.attributes["href"] or ""))]

    def markup(self, nodes: Iterable[LexborNode], without: Collection[str] = ()) -> str:
        """On one line. The tags named in `without` give only their content."""
        pieces: list[str] = []
        pending: list[LexborNode | str] = [*reversed(list(nodes))]
        while pending:
            node = pending.pop()
            if isinstance(node, str):
                pieces.append(node)
            elif node.is_text_node:
                pieces.append(_escaped((node.text_content or "").replace(_CELL_END, "")))
            elif node.is_element_node and not _LEFT_OUT.fullmatch(node.tag or ""):
                opening, closing = ("", "") if node.tag in without else self._tags(node)
                pieces.append(opening)
                pending += [closing, *reversed(list(node.iter(include_text=True)))]
        cells = re.sub(r"[ \t\r\n\f]+", " ", "".join(pieces)).split(_CELL_END)
        return ", ".join(filter(None, map(str.strip, cells)))

    def _tags(self, node: LexborNode) -> tuple[str, str]:
        tag = node.tag or ""
        if tag in ("td", "th", "dt"):
            return "", _CELL_END
        if not _KEPT.fullmatch(tag):
            return (" ", " ") if _SEPARATE.fullmatch(tag) else ("", "")
        attributes = {name: value or "" for name, value in node.attributes.items() if name in _PLAIN_ATTRIBUTES}
        if name := _LINK_ATTRIBUTE.get(tag):
            if name not in node.attributes or (url := self.link(node.attributes[name] or "")) is None:
                return "", ""
            attributes = {name: url} | attributes
        cased = str.upper if self._in_capitals else str
        written = "".join(f' {cased(name)}="{_escaped(value, quote=True)}"' for name, value in attributes.items())
        return f"<{cased(tag)}{written}>", "" if tag == "img" else f"</{cased(tag)}>"
