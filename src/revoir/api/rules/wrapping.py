"""Running a wrapper on a page."""

from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from msgspec import Struct

from revoir.api.base import Topic, When, past_or_live
from revoir.consistency.pages.sources import PageLoader
from revoir.consistency.wrappers import PageItem, parse_wrapper
from revoir.model.text import xml_text


class WrappedItem(Struct, frozen=True):
    """`key` is the part of the text that rules compare. `fields` has the items of each field that the wrapper names."""

    text: str
    key: str
    fields: dict[str, list["WrappedItem"]]

    @classmethod
    def of(cls, item: PageItem) -> "WrappedItem":
        return cls(item.text, item.key, {name: list(map(cls.of, values)) for name, values in item.fields.items()})


class Wrapping(Topic):
    def wrap(self, page: str | Path, wrapper: str, at: When = None, clock: str = "seen") -> list[WrappedItem]:
        """The items that a wrapper finds on a file or a URL. A URL is live, unless `at` asks for the archive."""
        parsed = parse_wrapper(wrapper)
        with PageLoader(self.user, past_or_live(at, clock)) as pages:
            document = pages.load(str(page), even_a_wall=True)
        for warning in pages.warnings:
            self._remark(warning)
        return list(map(WrappedItem.of, parsed.items(document)))


def as_xml(items: list[WrappedItem], page: str) -> str:
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f"<items page={quoteattr(xml_text(page))}>",
        *(line for item in items for line in _element("item", "", item, "  ")),
        "</items>",
    ]
    return "\n".join(lines)


def _element(tag: str, attributes: str, item: WrappedItem, indent: str) -> Iterator[str]:
    if item.key != item.text:
        attributes += f" key={quoteattr(xml_text(item.key))}"
    text = escape(xml_text(item.text))
    if not item.fields:
        yield f"{indent}<{tag}{attributes}>{text}</{tag}>"
        return
    yield f"{indent}<{tag}{attributes}>"
    yield f"{indent}  <text>{text}</text>"
    for name, values in item.fields.items():
        for value in values:
            yield from _element("field", f" name={quoteattr(xml_text(name))}", value, indent + "  ")
    yield f"{indent}</{tag}>"
