"""What a visit showed: its lines and its pictures, with labelled advertisements set apart."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from revoir.archive.archive import Archive
from revoir.changes.ads import ancestors, is_label, is_labelled_line, named_slots, slot_of
from revoir.model.addresses.urls import absolute
from revoir.model.errors import LimitError
from revoir.model.markup.html import parse_html
from revoir.model.stored import StoredRendering, StoredVisit
from revoir.search.markup import BREAK, UTF8_HTML, Piece, lines_of, shown_pieces
from revoir.search.text import is_html, shown_bytes, visible_text

_DRAWN = re.compile(r'\s(?:d|points|[cr]?[xy][12]?|r|width|height|fill|stroke|transform)="(?!url)[^"]*"')
_GAUGES = "input:is([readonly], [disabled]):not([type=hidden], [type=password]), progress, meter"
_ANCESTORS_READ = 12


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
class ShownContent:
    """`is_all` is false for what has more to it than text, such as a PDF or a source that only holds scripts."""

    title: str = ""
    lines: list[ShownLine] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    ads: list[str] = field(default_factory=list)
    all_lines: list[str] = field(default_factory=list)  # Advertisements too.
    is_all: bool = True


def shown_in(archive: Archive, visit: StoredVisit, rendering: StoredRendering | None) -> ShownContent:
    data, content_type = shown_bytes(archive, visit, rendering)
    if data and is_html(data, content_type):
        with suppress(LimitError):
            shown = shown_by(data, content_type, visit.url)
            shown.is_all = bool(rendering or shown.lines or shown.pictures)
            return shown
    lines = visible_text(data, content_type).splitlines()
    return ShownContent(
        lines=list(map(ShownLine, lines)), all_lines=lines, is_all=bool(lines) and not data.startswith(b"%PDF")
    )


def shown_by(data: bytes, content_type: str | None = UTF8_HTML, url: str = "") -> ShownContent:
    tree = parse_html(data, content_type)
    title, base = tree.css_first("head > title"), tree.css_first("base[href]")
    url = (base and absolute(url, base.attributes["href"] or "")) or url
    shown = ShownContent(" ".join(title.text().split()) if title else "")
    if not tree.root:
        return shown
    pieces = shown_pieces(tree.root)
    labelled = (slot_of(node) for text, node, frame in pieces if node and not frame and is_label(text))
    slots = {slot.mem_id for slot in (*named_slots(tree.root), *labelled) if slot}

    def is_ad(node: LexborNode) -> bool:
        return bool(slots) and any(one.mem_id in slots for one in (node, *islice(ancestors(node), _ANCESTORS_READ)))

    block: list[Piece] = []
    for piece in (*pieces, BREAK):
        text, node, frame = piece
        if node is None:
            nodes = [frame or node for text, node, frame in block if node and not text.isspace()]
            for line in lines_of(block) if nodes else ():
                shown.all_lines.append(line)
                if is_labelled_line(line, nodes[0]) or all(map(is_ad, nodes)):
                    shown.ads.append(line)
                else:
                    shown.lines.append(ShownLine(line, nodes[0]))
            block = []
        elif text:
            block.append(piece)
        elif address := _address(node, (frame and frame.attributes.get("data-revoir-url")) or url):
            name = "" if address.startswith("#") else address.partition("?")[0].rpartition("/")[2]
            label = node.attributes.get("alt") or name
            shown.pictures.append(Picture(address, label, frame or node, is_ad(frame or node) or is_label(label)))
    for gauge in tree.css(_GAUGES):
        if value := _reading(gauge):
            shown.lines.append(ShownLine(value, gauge))
            shown.all_lines.append(value)
    return shown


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
