"""Estimating how deeply HTML nests, in linear time. A parser takes time quadratic in the depth.

It follows those of HTML's rules that decide whether an end tag closes anything: text that is no markup, inline
elements that do not close over a block, and blocks that do not close over a table cell or an object.

A parser also reopens every unclosed formatting element in each later block, so a small page can make a huge tree.
"""

import hashlib
import re
from collections import Counter, defaultdict, deque

from revoir.model import limits
from revoir.model.errors import LimitError


def _names(text: bytes) -> frozenset[bytes]:
    return frozenset(text.split())


# Closed inline elements around text change nothing, and come by the thousand.
_SPANS = rb"""(?:<span(?: class="[^"<>]*+")?>[^<]*+</span>[^<]*+)"""
_ATTRIBUTES = rb"""(?: [a-z]++="[^"<>]*+")*+"""
_CODE = rb"(?:<code%b>[^<]*+%b*+</code>[^<]*+)" % (_ATTRIBUTES, _SPANS)
_LINK = rb"(?:<a%b>[^<]*+(?:%b|%b)*+</a>[^<]*+)" % (_ATTRIBUTES, _SPANS, _CODE)
_MARKUP = re.compile(
    rb"""<!--(?:-?>|.*?(?:--!?>|\Z))|<[!?][^>]*+"""
    rb"""|(?:%b|%b|%b)++"""
    rb"""|<(/?)([a-zA-Z][^\s/>]*+)(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))*+""" % (_SPANS, _CODE, _LINK),
    re.S,
)
_RAW_TEXT_ENDS = {
    name: re.compile(rb"</%b[\s/>]|\Z" % name, re.I)
    for name in _names(b"iframe noembed noframes script style textarea title xmp")
}
_EMPTY = _names(b"area base body br col embed frame head hr html img input link meta param source track wbr")
_CLOSED_BY_SIBLING = _names(b"a button dd dt li nobr optgroup option p rp rt tbody td th tr")
_CONTAINERS = _names(b"dl ol table ul")
_FORMATTING = _names(b"a b big code em font i nobr s small strike strong tt u")
_REOPENED_WITH_ATTRIBUTES = re.compile(
    rb"<(?=(?i:%b)[\s/])(?!%b)" % (b"|".join(sorted(_FORMATTING - {b"a"})), _CODE.replace(b"<", b"", 1))
)
_REOPENED_ALIKE = 3
_TABLE_PARTS = _names(b"caption table tbody td tfoot th thead tr template")
_WALLS = _names(b"applet caption marquee object table td th template")
_BLOCKS = (_WALLS | _TABLE_PARTS) | _names(
    b"address article aside blockquote button center dd details dir div dl dt fieldset figcaption figure footer form"
    b" h1 header hgroup li listing main menu nav noscript ol p pre search section select summary ul"
)
_ITEMS = _names(b"dd dt li")
_AROUND_ITEMS = _BLOCKS - _ITEMS - _names(b"address div p")
_HEADINGS = _names(b"h1 h2 h3 h4 h5 h6")

_passed: deque[bytes] = deque(maxlen=256)  # Digests. A long page is often parsed again, and is slow to check.


def refuse_deep_nesting(data: bytes) -> None:
    """Raises LimitError."""
    tags = data.count(b"<")
    if tags <= 2 * limits.HTML_DEPTH and tags * len(_REOPENED_WITH_ATTRIBUTES.findall(data)) <= limits.HTML_REOPENED:
        return
    if (digest := hashlib.sha256(data).digest()) not in _passed:
        _follow_tags(data)
        _passed.append(digest)


def _follow_tags(data: bytes) -> None:
    elements, position = _OpenElements(), 0
    while found := _MARKUP.search(data, position):
        position = found.end()
        if not found[2] and elements.has_link and found[0][1] not in b"!?" and b"</a>" in found[0]:
            elements.open(b"a", b"<a>")  # Even a closed link ends the one that was open.
            elements.close(b"a")
        if not found[2] or (name := found[2].lower()) in _EMPTY:
            continue
        name = b"h1" if name in _HEADINGS else name  # Any heading's end tag closes any other.
        if found[1]:
            elements.close(name)
        elif name in _RAW_TEXT_ENDS and not elements.is_foreign:
            end = _RAW_TEXT_ENDS[name].search(data, position)
            position = end.start() if end else position
        elif data[position - 1] != ord("/") or not (name == b"svg" or (elements.is_foreign and name not in _BLOCKS)):
            elements.open(name, found[0])


class _Formatting:
    """The formatting elements of a cell, or of the body, that have had no end tag."""

    def __init__(self) -> None:
        self.count = 0
        self._tags: defaultdict[bytes, list[bytes]] = defaultdict(list)
        self._alike: Counter[bytes] = Counter()

    def begin(self, name: bytes, tag: bytes) -> None:
        if name == b"a":
            self.end(name)
        if self._alike[tag] < _REOPENED_ALIKE:
            self._tags[name].append(tag)
            self._alike[tag] += 1
            self.count += 1

    def end(self, name: bytes) -> None:
        if tags := self._tags.get(name):
            self._alike[tags.pop()] -= 1
            self.count -= 1


class _OpenElements:
    def __init__(self) -> None:
        self._stack: list[bytes] = []
        self._places: defaultdict[bytes, list[int]] = defaultdict(list)
        self._blocks, self._walls = [-1], [-1]
        self._formatting = [_Formatting()]  # One for each wall.
        self._reopened = 0

    @property
    def has_link(self) -> bool:
        return bool(self._places[b"a"])

    @property
    def is_foreign(self) -> bool:
        return bool(self._places[b"svg"] or self._places[b"math"])

    def open(self, name: bytes, tag: bytes) -> None:
        if name in _CLOSED_BY_SIBLING and self._places[name] and self._is_sibling_open(name):
            self.close(name)
        place = len(self._stack)
        if place >= limits.HTML_DEPTH:
            raise LimitError(f"the document is nested more than {limits.HTML_DEPTH:,} elements deep")
        self._stack.append(name)
        self._places[name].append(place)
        if name in _BLOCKS:
            self._blocks.append(place)
        if name in _WALLS:
            self._walls.append(place)
            self._formatting.append(_Formatting())
        elif name in _FORMATTING:
            self._formatting[-1].begin(name, tag)
        self._reopened += max(0, self._formatting[-1].count - (place - self._walls[-1]))
        if self._reopened > limits.HTML_REOPENED:
            raise LimitError(f"the document's unclosed tags would be nested anew over {limits.HTML_REOPENED:,} times")

    def close(self, name: bytes) -> None:
        self._formatting[-1].end(name)
        if not (places := self._places.get(name)):
            return
        place = places[-1]
        if name in _TABLE_PARTS or place >= (self._walls if name in _BLOCKS else self._blocks)[-1]:
            self._close_from(place)
        elif name in _FORMATTING and place > self._walls[-1]:  # <b><p></b>: the block stays open.
            self._stack[places.pop()] = b""

    def _close_from(self, place: int) -> None:
        while len(self._stack) > place or (self._stack and not self._stack[-1]):
            if name := self._stack.pop():
                self._places[name].pop()
                if name in _BLOCKS:
                    self._blocks.pop()
                if name in _WALLS:
                    self._walls.pop()
                    self._formatting.pop()

    def _is_sibling_open(self, name: bytes) -> bool:
        if self._places[name][-1] == self._blocks[-1]:  # However many inline elements lie between.
            return True
        stops = _AROUND_ITEMS if name in _ITEMS else _CONTAINERS
        return next((one for one in reversed(self._stack[-20:]) if one == name or one in stops), None) == name
