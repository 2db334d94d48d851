"""Naming a part of a page, so that a mute finds it again in other versions and on the site's other pages.

A name that is too narrow only lets a change be shown. One that is too wide would hide it, so prose has none here.
"""

import hashlib
import re
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from revoir.changes.ads import ancestors

_LISTS = ("ul", "ol", "dl")
_INLINE = ("a", "b", "i", "u", "em", "strong", "span", "small", "time", "code", "mark", "font", "picture")
_DIGITS = re.compile(r"\d+")
_SERIAL = re.compile(r"\d{3,}")
_LIST_DEPTH = 6
_NAMED_DEPTH = 3
_SIBLINGS_READ = 6


class PagePart(NamedTuple):
    place: str = ""
    is_list: bool = False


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
