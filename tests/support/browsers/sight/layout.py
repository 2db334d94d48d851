"""The box and computed style of everything that a page lays out, live or in the viewer, and where two pages differ.

It is read from Chromium's own layout tree, so it owes nothing to the code that makes renderings. It reaches closed
shadow trees, frames of other sites, pseudo-elements, and what is scrolled out of view.
"""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import Error as PlaywrightError

TOLERANCE = 0.1  # In CSS pixels. Layout rounds each piece of text to 1/64, and scripts split text into other pieces.
_ELEMENT, _DOCUMENT = 1, 9
_FRAMES = ("IFRAME", "FRAME", "OBJECT", "EMBED")
_COLUMNS = ("nodeIndex", "bounds", "styles", "text")
# How a value came about, or another name for one that is compared.
_NOT_COMPARED = re.compile(r"--.*|(animation|transition).*|.*(block|inline)-(start|end|size).*")
_FOLLOWING = re.compile(r"(text )?box|width|height|.*-origin|(?!background).*-color")  # Mostly from other values.
_LINK_MARK = ("background-image",)
_CANVAS = ("content",)
_URL = re.compile(r'url\("((?:[^"\\]|\\.)*)"\)')
_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)")
_FIELD_STATES = {"inputChecked": "checked", "optionSelected": "selected"}


@dataclass
class Box:
    """An element or a pseudo-element that is laid out. Its `values` are its place, its text and its style."""

    path: str
    key: tuple
    values: dict
    exempt: tuple = ()  # What the viewer changes on purpose.


@dataclass(frozen=True)
class Difference:
    path: str
    values: dict  # By name, the live one and the viewer's.

    def __str__(self):
        causes = sorted(self.values.items(), key=lambda item: bool(_FOLLOWING.fullmatch(item[0])))
        told = [f"{name}: {live!s:.80} -> {shown!s:.80}" for name, (live, shown) in causes[:5]]
        return f"{self.path}: {'; '.join(told)}" + (f"; and {len(self.values) - 5} more" * (len(self.values) > 5))


@dataclass(frozen=True)
class Comparison:
    boxes: int
    differences: list

    @property
    def share(self):
        """Of the live page's boxes, from 0 to 1, that the viewer has alike."""
        return max(0, 1 - len(self.differences) / self.boxes)

    def report(self, most=20):
        """Those that were only moved come last, since they mostly follow from the others."""
        names = Counter(name for one in self.differences for name in one.values)
        told = sorted(self.differences, key=lambda one: all(map(_FOLLOWING.fullmatch, one.values)))[:most]
        summary = ", ".join(f"{name} ({count})" for name, count in names.most_common(8))
        return "\n".join([f"{len(self.differences)} of {self.boxes} boxes differ: {summary}", *map(str, told)])


def live_layout(page):
    """Of a Playwright page."""
    documents = _Documents(page)
    return list(documents.boxes(documents.top))


def viewer_layout(page):
    """Of the stored page in a viewer that has loaded, and whose frame is as large as the live window was."""
    page.wait_for_selector("body[data-ready]")
    documents = _Documents(page)
    return list(documents.boxes(documents.in_frame("page")))


def compare_layouts(live, shown):
    differences = []
    keys = [[box.key for box in boxes] for boxes in (live, shown)]
    is_aligned = keys[0] == keys[1]
    runs = [("equal", 0, len(live), 0, len(live))] if is_aligned else SequenceMatcher(None, *keys).get_opcodes()
    for kind, start, end, other_start, other_end in runs:
        ones, others = live[start:end], shown[other_start:other_end]
        if kind == "equal":
            differences += filter(None, map(_difference, ones, others))
        else:
            differences += (Difference(box.path, {"laid out": (True, False)}) for box in ones)
            differences += (Difference(box.path, {"laid out": (False, True)}) for box in others)
    return Comparison(len(live), differences)


def _difference(live, shown):
    if live.values == shown.values:
        return None
    pairs = {name: (live.values.get(name), shown.values.get(name)) for name in live.values | shown.values}
    unlike = {name: pair for name, pair in pairs.items() if name not in shown.exempt and not _are_alike(*pair)}
    if shown.values.get("cursor") == "help":  # On a link that is not stored, and all within it.
        unlike.pop("cursor", None)
    if "box" not in unlike:  # Chromium gives an automatic margin as 0 after some layouts.
        unlike = {name: pair for name, pair in unlike.items() if not (name.startswith("margin-") and "0px" in pair)}
    return Difference(live.path, unlike) if unlike else None


def _are_alike(live, shown):
    if live == shown:
        return True
    one, other = (_NUMBER.split(_URL.sub(_original_url, str(value))) for value in (live, shown))
    if one[::2] != other[::2]:
        return False
    tolerance = TOLERANCE if isinstance(live, tuple) or "px" in str(live) else 0.001
    return all(abs(float(a) - float(b)) <= tolerance for a, b in zip(one[1::2], other[1::2], strict=True))


def _original_url(found):
    parts = urlsplit(found[1])
    if parts.scheme in ("blob", "data"):
        return "url(bytes)"
    is_replayed = parts.path.startswith("/replay/")
    url = parse_qs(parts.query).get("url", [""])[0] if is_replayed else found[1].partition("#")[0]
    return f"url(#{parts.fragment})" if parts.fragment else f"url({url})"


class _Documents:
    """Those of all the processes that draw one tab."""

    def __init__(self, page):
        listed = page.evaluate("[...getComputedStyle(document.documentElement)]")
        self._properties = [name for name in listed if not _NOT_COMPARED.fullmatch(name)]
        self._by_frame = {}
        for frame in page.frames:
            with suppress(PlaywrightError):  # A frame in its parent's process is in its parent's snapshot.
                self._read(page.context.new_cdp_session(page if frame is page.main_frame else frame))
        self.top = next(iter(self._by_frame.values()))

    def _read(self, session):
        snapshot = session.send("DOMSnapshot.captureSnapshot", {"computedStyles": self._properties})
        strings = [*snapshot["strings"], ""]  # -1 stands for none.
        for document in snapshot["documents"]:
            nodes = document["nodes"]
            holders = [at for at, name in enumerate(nodes["nodeName"]) if strings[name].upper() in _FRAMES]
            frames = {
                at: session.send("DOM.describeNode", {"backendNodeId": nodes["backendNodeId"][at]})["node"].get(
                    "frameId"
                )
                for at in set(holders).intersection(document["layout"]["nodeIndex"])
            }
            self._by_frame[strings[document["frameId"]]] = _Document(document, strings, frames, self._properties)
        session.detach()

    def in_frame(self, element_id):
        [frame] = [frame for at, frame in self.top.frames.items() if self.top.attributes(at).get("id") == element_id]
        return self._by_frame[frame]

    def boxes(self, document, within=""):
        for at, box in document.boxes(within).items():
            yield box
            is_seen = min(box.values["box"][2:]) > 1 and box.values.get("visibility") == "visible"
            if is_seen and (inner := self._by_frame.get(document.frames.get(at))):
                yield from self.boxes(inner, f"{box.path} | ")


class _Document:
    def __init__(self, snapshot, strings, frames, properties):
        self.frames = frames
        self._snapshot, self._nodes, self._strings, self._properties = snapshot, snapshot["nodes"], strings, properties
        self._pseudo = self._rare("pseudoType")

    def attributes(self, at):
        words = [self._strings[word] for word in self._nodes["attributes"][at]]
        return dict(zip(words[::2], words[1::2], strict=True))

    def boxes(self, within):
        """By node, in the order of the flat tree."""
        layout, nodes, boxes = self._snapshot["layout"], self._nodes, {}
        for at, bounds, styles, text in zip(*(layout[name] for name in _COLUMNS), strict=True):
            if nodes["nodeType"][at] == _DOCUMENT:
                scrolled = self._snapshot["scrollOffsetX"], self._snapshot["scrollOffsetY"]
                boxes[at] = Box(f"{within}document", (), {"box": tuple(bounds), "scrolled": scrolled})
            elif nodes["nodeType"][at] == _ELEMENT and at not in boxes:
                boxes[at] = self._box(at, within, bounds, styles)
            elif self._strings[text].strip():
                while at not in boxes:
                    at = nodes["parentIndex"][at]
                _add_text(boxes[at].values, self._strings[text], bounds)
        for at, value in (self._rare("inputValue") | self._rare("textValue")).items():
            if at in boxes and self.attributes(at).get("type") != "password":
                boxes[at].values["value"] = value
        for column, name in _FIELD_STATES.items():
            for at in boxes.keys() & nodes[column]["index"]:
                boxes[at].values[name] = True
        return boxes

    def _box(self, at, within, bounds, styles):
        attributes = self.attributes(at)
        values = {"box": tuple(bounds)} | dict(
            zip(self._properties, map(self._strings.__getitem__, styles), strict=False)
        )
        key = self._strings[self._nodes["nodeName"][at]].lower(), attributes.get("id"), attributes.get("class")
        exempt = _LINK_MARK if "data-revoir-link" in attributes else ()
        return Box(within + self._path(at), key, values, exempt + _CANVAS * ("data-revoir-canvas" in attributes))

    def _path(self, at, steps=3):
        attributes, parent = self.attributes(at), self._nodes["parentIndex"][at]
        name = self._strings[self._nodes["nodeName"][at]].lower()
        if attributes.get("id"):
            return f"{name}#{attributes['id']}"
        name = ".".join([name, *attributes.get("class", "").split()[:2]])
        if steps == 1 or self._nodes["nodeType"][parent] != _ELEMENT:
            return name
        return self._path(parent, steps - 1) + ("" if at in self._pseudo else " > ") + name

    def _rare(self, column):
        found = self._nodes[column]
        return {at: self._strings[value] for at, value in zip(found["index"], found["value"], strict=True)}


def _add_text(values, text, bounds):
    """Scripts can split text over neighbouring nodes, which HTML cannot express, so an element's pieces are joined."""
    left, top, width, height = bounds
    edges = left, top, left + width, top + height
    known = values.get("text box", edges)
    values["text box"] = (*map(min, known[:2], edges[:2]), *map(max, known[2:], edges[2:]))
    values["text"] = values.get("text", "") + "".join(text.split())
