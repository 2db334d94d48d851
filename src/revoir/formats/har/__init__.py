"""Reading HAR, the JSON log that browsers' developer tools and debugging proxies save."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from revoir.formats.har.entries import exchange_of
from revoir.formats.har.grouping import Grouping
from revoir.formats.importing.importer import Importer
from revoir.formats.json_stream import JsonStream
from revoir.model.addresses.urls import is_web
from revoir.model.errors import BadInputError


def read(file: BinaryIO, name: str, importer: Importer) -> None:
    grouping = Grouping(importer)
    count = 0
    faults: list[str] = []
    try:
        for section, item in _items(JsonStream(file)):
            count += section == "entries"
            try:
                _take(section, item, grouping)
            except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
                cause = f"has no {error}" if isinstance(error, KeyError) else f"is malformed ({str(error)[:100]})"
                faults.append(f"entry {count:,} {cause}" if section == "entries" else f"a page {cause}")
    finally:
        grouping.finish()
    if faults:
        raise BadInputError(faults[0] + (f", and {len(faults) - 1:,} more cannot be read." if faults[1:] else "."))


def _take(section: str, item: Any, grouping: Grouping) -> None:
    if section == "pages":
        title = str(item.get("title") or "")
        grouping.titles[str(item["id"])] = "" if is_web(title) else title  # Chrome gives the URL.
    elif exchange := exchange_of(item):
        grouping.add(exchange, str(item.get("pageref") or ""))


def _items(stream: JsonStream) -> Iterator[tuple[str, Any]]:
    has_entries = False
    for name in stream.members():
        if name != "log":
            stream.value()
            continue
        for section in stream.members():
            has_entries |= section == "entries"
            if section in ("pages", "entries"):
                yield from ((section, stream.value()) for _ in stream.elements())
            else:
                stream.value()
    if not has_entries:
        raise BadInputError("it is JSON, but not HAR: its log has no entries.")
