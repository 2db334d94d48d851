"""What a visit showed: its lines and its pictures, with labelled advertisements set apart.

A class name alone does not make an advertisement.
"""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from revoir.archive.archive import Archive
from revoir.model.addresses.urls import absolute
from revoir.model.errors import LimitError
from revoir.model.markup.html import parse_html
from revoir.model.stored import StoredRendering, StoredVisit
from revoir.search.text import (
    BREAK,
    PICTURES,
    UTF8_HTML,
    Piece,
    is_html,
    lines_of,
    node_lines,
    shown_bytes,
    shown_pieces,
    visible_text,
)

_DRAWN = re.compile(r'\s(?:d|points|[cr]?[xy][12]?|r|width|height|fill|stroke|transform)="(?!url)[^"]*"')
_GAUGES = "input:is([readonly], [disabled]):not([type=hidden], [type=password]), progress, meter"
_ANCESTORS_READ = 12
_WORDS = r"ads?|advert|advertisements?|sponsored|publicité|anzeige|werbung|publicidad|広告|广告"
_LABEL = re.compile(rf"\W*(?:{_WORDS})\W*", re.IGNORECASE)
_LABELLED_LINE = re.compile(
    rf"\W*(?:{_WORDS})\s*[:：|\]】·–—]\W*(?:\d\S* )?[^\W\d]{{2}}(?:.*\s|[^\0-ɏ])", re.IGNORECASE
)
_SLOT_NAME = re.compile(r"(?<![a-z])(?:ads?|advert\w*|sponsor\w*|promo\w*|dfp|gpt)(?![a-z])", re.IGNORECASE)
_CONTENT_NAME = re.compile(r"content|main|story|article|news|post|entry|page", re.IGNORECASE)
_NEVER_A_SLOT = ("html", "body", "main", "nav", "ul", "ol", "dl", "table", "tbody", "tr", "select")
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_LABEL_CHARACTERS = 24
_SLOT_CHARACTERS = 300
_SLOT_LINES = 6
_SLOT_ELEMENTS = 100
_SLOT_DEPTH = 4


class ShownLine(NamedTuple):
    text: str
    node: LexborNode | None = None


class Picture(NamedTuple):
    """`address` is a URL, or a digest of a picture that the document itself holds."""

    address: str
    label: str
    node: LexborNode
    is_ad: bool


@dataclass(slots=True)
class OnScreen:
    """`is_all` is false for what has more to it than text, such as a PDF or a source that only holds scripts."""

    title: str = ""
    lines: list[ShownLine] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    ads: list[str] = field(default_factory=list)
    all_lines: list[str] = field(default_factory=list)  # Advertisements too.
    is_all: bool = True


def shown_in(archive: Archive, visit: StoredVisit, rendering: StoredRendering | None) -> OnScreen:
    data, content_type = shown_bytes(archive, visit, rendering)
    if data and is_html(data, content_type):
        with suppress(LimitError):
            shown = shown_by(data, content_type, visit.url)
            shown.is_all = bool(rendering or shown.lines or shown.pictures)
            return shown
    lines = visible_text(data, content_type).splitlines()
    return OnScreen(
        lines=list(map(ShownLine, lines)), all_lines=lines, is_all=bool(lines) and not data.startswith(b"%PDF")
    )


def shown_by(data: bytes, content_type: str | None = UTF8_HTML, url: str = "") -> OnScreen:
    tree = parse_html(data, content_type)
    title, base = tree.css_first("head > title"), tree.css_first("base[href]")
    url = (base and absolute(url, base.attributes["href"] or "")) or url
    shown = OnScreen(" ".join(title.text().split()) if title else "")
    if not tree.root:
        return shown
    pieces = shown_pieces(tree.root)
    labelled = (_slot_of(node) for text, node, frame in pieces if node and not frame and _is_label(text))
    slots = {slot.mem_id for slot in (*_named_slots(tree.root), *labelled) if slot}

    def is_ad(node: LexborNode) -> bool:
        return bool(slots) and any(one.mem_id in slots for one in (node, *islice(ancestors(node), _ANCESTORS_READ)))

    block: list[Piece] = []
    for piece in (*pieces, BREAK):
        text, node, frame = piece
        if node is None:
            nodes = [frame or node for text, node, frame in block if node and not text.isspace()]
            for line in lines_of(block) if nodes else ():
                shown.all_lines.append(line)
                if _is_labelled_line(line, nodes[0]) or all(map(is_ad, nodes)):
                    shown.ads.append(line)
                else:
                    shown.lines.append(ShownLine(line, nodes[0]))
            block = []
        elif text:
            block.append(piece)
        elif address := _address(node, (frame and frame.attributes.get("data-revoir-url")) or url):
            name = "" if address.startswith("#") else address.partition("?")[0].rpartition("/")[2]
            label = node.attributes.get("alt") or name
            shown.pictures.append(Picture(address, label, frame or node, is_ad(frame or node) or _is_label(label)))
    for gauge in tree.css(_GAUGES):
        if value := _reading(gauge):
            shown.lines.append(ShownLine(value, gauge))
            shown.all_lines.append(value)
    return shown


def ancestors(node: LexborNode) -> Iterator[LexborNode]:
    parent = node.parent
    while parent is not None and parent.is_element_node:
        yield parent
        parent = parent.parent


def _reading(gauge: LexborNode) -> str:
    if gauge.attributes.get("type") in ("checkbox", "radio"):
        return "☑" if "checked" in gauge.attributes else "☐"
    return " ".join((gauge.attributes.get("value") or "").split())


def _address(node: LexborNode, base: str) -> str | None:
    attributes = node.attributes
    if node.tag == "svg":
        drawn = "".join(_DRAWN.findall(node.html or ""))
    elif {attributes.get("width"), attributes.get("height")} <= {"0", "1"}:  # It counts visitors.
        return None
    elif not (drawn := attributes.get("poster") or attributes.get("src") or "").startswith("data:"):
        return absolute(base, drawn) if drawn else None
    return f"#{hashlib.sha256(drawn.encode()).hexdigest()}"


def _is_labelled_line(text: str, node: LexborNode) -> bool:
    """In a headline, such a word may name the topic."""
    if len(text) > _SLOT_CHARACTERS or not _LABELLED_LINE.match(text):
        return False
    return not any(one.tag in _HEADINGS.split(", ") for one in islice(ancestors(node), _SLOT_DEPTH))


def _is_label(text: str) -> bool:
    return len(text := text.strip()) <= _LABEL_CHARACTERS and bool(_LABEL.fullmatch(text))


def _named_slots(root: LexborNode) -> Iterator[LexborNode]:
    """Those that are labelled for screen readers."""
    for node in root.css('[aria-label^="ad" i], [aria-label^="spons" i], iframe[title], ins.adsbygoogle'):
        name = node.attributes.get("aria-label") or node.attributes.get("title") or ""
        if (node.tag == "ins" or _is_label(name) or name == "3rd party ad content") and _could_be_slot(node):
            yield node


def _slot_of(label: LexborNode) -> LexborNode | None:
    """The small box that holds this label's text and the advertisement, and nothing else."""
    if not label.parent or label.parent.tag == "a":
        return None
    for box in islice(ancestors(label), _SLOT_DEPTH):
        if not _could_be_slot(box):
            return None
        name, lines = f"{box.id or ''} {box.attributes.get('class') or ''}", node_lines(box)
        is_named = bool(_SLOT_NAME.search(name)) or box.tag == "aside"
        if len(lines) > 1 or not _is_label("".join(lines)) or box.css_first(", ".join((*PICTURES, "iframe"))):
            return box if is_named or _reads_as_ad(box, name, lines, (label.text_content or "").strip()) else None
        if is_named and box.tag == "div" and "label" not in name:  # A slot that stayed empty.
            return box
    return None


def _could_be_slot(box: LexborNode) -> bool:
    is_large = any(True for _ in islice(box.traverse(), _SLOT_ELEMENTS, None))
    if box.tag in _NEVER_A_SLOT or is_large or box.css_first("h1"):
        return False
    lines = node_lines(box)
    return len(lines) <= _SLOT_LINES and sum(map(len, lines)) <= _SLOT_CHARACTERS


def _reads_as_ad(box: LexborNode, name: str, lines: list[str], label: str) -> bool:
    has_headline = any(not _is_label(heading.text()) for heading in box.css(_HEADINGS))
    if has_headline or box.tag == "article" or _CONTENT_NAME.search(name) or not lines[0].startswith(label):
        return False
    rest = " ".join(lines).removeprefix(label).strip()
    return not rest or (not rest[0].islower() and any(map(str.isalpha, rest)))
