"""A document's tags, to be edited in place. What is not edited stays as the page spelled it."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from revoir.replay.rewrite import tokens
from revoir.replay.rewrite.document import start_tag
from revoir.replay.rewrite.elements import Attributes

_HIDING = re.compile(r"(?i)(?<![-\w])(?:opacity\s*:\s*0(?:\.0\d*)?|visibility\s*:\s*hidden)(?![.\d])[^;]*;?")
_UNDISPLAYED = re.compile(r"(?i)(?<![-\w])display\s*:\s*none[^;]*;?")


class PageTag:
    """An end tag's name has a slash. An element that holds no markup is one tag, and `text` is what it holds."""

    def __init__(self, html: str, name: str, start: int, end: int, text_before: str) -> None:
        self.name, self.start, self.end, self.text_before = name, start, end, text_before
        self.replacement: str | None = None
        self._html = html

    @property
    def markup(self) -> str:
        return self._html[self.start : self.end]

    @cached_property
    def _opening(self) -> re.Match[str]:
        found = tokens.ANY_TAG.match(self._html, self.start)
        assert found
        return found

    @cached_property
    def _as_given(self) -> tuple[Attributes, bool]:
        return tokens.read_attributes(self._opening["attributes"] or "")

    @cached_property
    def attributes(self) -> Attributes:
        return dict(self._as_given[0])

    def get(self, name: str) -> str:
        return self.attributes.get(name, "").strip()

    @property
    def text(self) -> str:
        return self._html[self._opening.end() : tokens.end_of_text(self._html, self._opening.end(), self.name)]

    def set_text(self, text: str) -> None:
        self.replacement = f"{self._opening[0]}{text}</{self.name}>"

    def change_classes(self, removed: Iterable[str] = (), added: Iterable[str] = ()) -> None:
        given, removed = self.get("class").split(), set(removed)
        if (classes := [name for name in (*given, *added) if name not in removed]) != given:
            self.attributes["class"] = " ".join(dict.fromkeys(classes))

    @property
    def is_undisplayed(self) -> bool:
        return "hidden" in self.attributes or bool(_UNDISPLAYED.search(self.get("style")))

    def display(self) -> None:
        self.attributes.pop("hidden", None)
        self._drop_styles(_UNDISPLAYED)

    def make_opaque(self) -> None:
        self._drop_styles(_HIDING)

    def _drop_styles(self, declaration: re.Pattern[str]) -> None:
        if "style" in self.attributes:
            self.attributes["style"] = declaration.sub("", self.attributes["style"])

    def edited(self) -> str | None:
        if self.replacement is not None or "attributes" not in vars(self):
            return self.replacement
        given, has_slash = self._as_given
        if self.attributes == given:
            return None
        ending = "/>" if has_slash else ">"
        return start_tag(self.name, self.attributes) + ending + self._html[self._opening.end() : self.end]


def tags_in(html: str) -> Iterator[PageTag]:
    """As a browser with scripts reads them, without comments and templates. The last is nameless, at the very end."""
    position, text, depth = 0, "", 0
    for name, start, end in tokens.markup_in(html, scripts_run=True):
        if depth:
            depth += (name == "template") - (name == "/template")
        else:
            text += html[position:start].strip()
            if name:
                tag, text = PageTag(html, name, start, end, text), ""
                depth = int(name == "template" and "shadowrootmode" not in tag.attributes)
                yield tag
        position = end
    yield PageTag(html, "", len(html), len(html), text + html[position:].strip())


def with_edits(html: str, tags: Iterable[PageTag]) -> str:
    parts, position = list[str](), 0
    for tag in tags:
        if (edited := tag.edited()) is not None:
            parts += (html[position : tag.start], edited)
            position = tag.end
    return "".join(parts) + html[position:]
