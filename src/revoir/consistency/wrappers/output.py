"""Items as XML and as JSON."""

import re
from collections.abc import Iterator
from xml.sax.saxutils import escape, quoteattr

from revoir.consistency.wrappers.items import Item
from revoir.model.text import printable

_NOT_IN_XML = re.compile("[\ufffe\uffff]")


def as_json(item: Item) -> dict[str, object]:
    fields = {name: list(map(as_json, values)) for name, values in item.fields.items()}
    return {"text": item.text, "key": item.key, "fields": fields}


def as_xml(items: list[Item], page: str) -> str:
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f"<items page={quoteattr(_allowed(page))}>",
        *(line for item in items for line in _element("item", "", item, "  ")),
        "</items>",
    ]
    return "\n".join(lines)


def _element(tag: str, attributes: str, item: Item, indent: str) -> Iterator[str]:
    if item.key != item.text:
        attributes += f" key={quoteattr(_allowed(item.key))}"
    text = escape(_allowed(item.text))
    if not item.fields:
        yield f"{indent}<{tag}{attributes}>{text}</{tag}>"
        return
    yield f"{indent}<{tag}{attributes}>"
    yield f"{indent}  <text>{text}</text>"
    for name, values in item.fields.items():
        for value in values:
            yield from _element("field", f" name={quoteattr(_allowed(name))}", value, indent + "  ")
    yield f"{indent}</{tag}>"


def _allowed(text: str) -> str:
    """XML cannot hold most control characters even as references, and a terminal would act on the rest."""
    return _NOT_IN_XML.sub("\ufffd", printable(text))
