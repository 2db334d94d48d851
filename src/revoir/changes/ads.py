"""Finding the parts of a document that are labelled as advertisements. A class name alone proves nothing."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from revoir.search.markup import PICTURES, node_lines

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


def is_labelled_line(text: str, node: LexborNode) -> bool:
    """In a headline, such a word may name the topic."""
    if len(text) > _SLOT_CHARACTERS or not _LABELLED_LINE.match(text):
        return False
    return not any(one.tag in _HEADINGS.split(", ") for one in islice(ancestors(node), _SLOT_DEPTH))


def is_label(text: str) -> bool:
    return len(text := text.strip()) <= _LABEL_CHARACTERS and bool(_LABEL.fullmatch(text))


def named_slots(root: LexborNode) -> Iterator[LexborNode]:
    """Those that are labelled for screen readers."""
    for node in root.css('[aria-label^="ad" i], [aria-label^="spons" i], iframe[title], ins.adsbygoogle'):
        name = node.attributes.get("aria-label") or node.attributes.get("title") or ""
        if (node.tag == "ins" or is_label(name) or name == "3rd party ad content") and _could_be_slot(node):
            yield node


def slot_of(label: LexborNode) -> LexborNode | None:
    """The small box that holds this label's text and the advertisement, and nothing else."""
    if not label.parent or label.parent.tag == "a":
        return None
    for box in islice(ancestors(label), _SLOT_DEPTH):
        if not _could_be_slot(box):
            return None
        name, lines = f"{box.id or ''} {box.attributes.get('class') or ''}", node_lines(box)
        is_named = bool(_SLOT_NAME.search(name)) or box.tag == "aside"
        if len(lines) > 1 or not is_label("".join(lines)) or box.css_first(", ".join((*PICTURES, "iframe"))):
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
    has_headline = any(not is_label(heading.text()) for heading in box.css(_HEADINGS))
    if has_headline or box.tag == "article" or _CONTENT_NAME.search(name) or not lines[0].startswith(label):
        return False
    rest = " ".join(lines).removeprefix(label).strip()
    return not rest or (not rest[0].islower() and any(map(str.isalpha, rest)))


def ancestors(node: LexborNode) -> Iterator[LexborNode]:
    parent = node.parent
    while parent is not None and parent.is_element_node:
        yield parent
        parent = parent.parent
