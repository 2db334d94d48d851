"""The rows of a list of links, in each syntax that tools write one in. `dialects.py` says what their fields mean."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import cramjam

from revoir.formats.importing.json_stream import JsonStream
from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError
from revoir.model.markup.html import decode_html
from revoir.model.text import unescape_html

LINK_TEXT, DESCRIPTION = "#text", "#description"  # The fields of a row of markup that are no attributes.
MOZILLA_LZ4 = b"mozLz40\0"
HEADER_ROWS = 10

_TAG = r"""<({})(?=[\s>])((?:[^"<>]++|"[^"]*+")*+)>([^<]*+)"""
# Netscape's format leaves <DT> and <p> open, so an HTML tree says less about its nesting than the tags themselves do.
_NETSCAPE_TAG = re.compile(_TAG.format("/?dl|/html|h3|dd|a"), re.IGNORECASE)
_FLAT_TAG = re.compile(_TAG.format("h1|a|post|/posts|/body|/html|/[ou]l"), re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""([^\s="']++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S++)))?""")
_BUILT_IN_FOLDERS = {"personal_toolbar_folder", "unfiled_bookmarks_folder"}
_SEPARATOR = re.compile(r'\burl["\s]*?([,;\t])|([,;\t])[" ]*url\b', re.IGNORECASE)


class LinkRow(NamedTuple):
    """The names of its fields are in lower case. The innermost folder comes last."""

    fields: Mapping[str, Any]
    folders: tuple[str, ...] = ()


def netscape(file: IO[bytes]) -> Iterator[LinkRow]:
    """A link is held until the next tag, which may be its description."""
    folders: list[str] = []
    heading, link = "", None
    for tag, attributes, text in _tags(_NETSCAPE_TAG, file):
        if link:
            yield link._replace(fields={**link.fields, DESCRIPTION: text}) if tag == "dd" else link
            link = None
        if tag == "h3":
            heading = "" if attributes.keys() & _BUILT_IN_FOLDERS else text
        elif tag == "dl":
            folders.append(heading)
            heading = ""
        elif tag == "/dl":
            del folders[-1:]
        elif tag == "a" and "href" in attributes:
            link = LinkRow(attributes | {LINK_TEXT: text}, tuple(folders[-limits.TAGS_AT_ONCE :]))
    if link:
        yield link
    if folders:
        raise BadInputError("it is cut short: a folder of bookmarks does not end.")


def flat_markup(file: IO[bytes]) -> Iterator[LinkRow]:
    """Links under headings, or the elements of an XML list."""
    heading = tag = ""
    for tag, attributes, text in _tags(_FLAT_TAG, file):
        if tag == "h1":
            heading = text
        elif "href" in attributes:
            yield LinkRow(attributes | {LINK_TEXT: text}, (heading,))
    if not tag.startswith("/"):
        raise BadInputError("it is cut short: the list does not end.")


def table(file: IO[bytes]) -> Iterator[LinkRow]:
    """CSV, also as a spreadsheet saves it again."""
    try:
        lines = io.StringIO((data := _whole(file)).decode(json.detect_encoding(data)), newline="")
    except UnicodeError:
        raise BadInputError("it is not UTF-8 text. Save it as CSV in UTF-8.") from None
    header = next((line for line in islice(lines, HEADER_ROWS) if _SEPARATOR.search(line)), "")
    separator = "".join(next(iter(_SEPARATOR.findall(header)), ","))
    rows = csv.reader(chain([header], lines), delimiter=separator, skipinitialspace=True, strict=True)
    csv.field_size_limit(limits.IMPORTED_PART_BYTES)  # One cell may hold all the passages marked in a book.
    try:
        names = _names(next(rows))
        for cells in rows:
            if any(map(str.strip, cells)) and _names(cells) != names:
                yield LinkRow(dict(zip(names, cells, strict=False)))
    except csv.Error as error:
        raise BadInputError(f"it is cut short or corrupt: line {rows.line_num:,} cannot be read ({error}).") from None


def json_array(file: IO[bytes]) -> Iterator[LinkRow]:
    stream = _json(file)
    return (_row(stream.value()) for _ in stream.elements())


def takeout_history(file: IO[bytes]) -> Iterator[LinkRow]:
    stream = _json(file)
    for name in stream.members():
        if name == "Browser History":
            yield from (_row(stream.value()) for _ in stream.elements())
        else:
            stream.value()


def chrome_tree(file: IO[bytes]) -> Iterator[LinkRow]:
    """The roots are built in, and have no name here. Vivaldi keeps deleted bookmarks under one."""
    roots = _row(_json(file).value()).fields.get("roots")
    folders = (_row(root).fields for name, root in _row(roots).fields.items() if name != "trash")
    return _leaves(({**folder, "name": ""} for folder in folders), "name", "url")


def firefox_tree(file: IO[bytes]) -> Iterator[LinkRow]:
    """The folder of tags repeats the bookmarks, which name their tags themselves."""
    roots = _children(_row(_json(file).value()).fields)
    kept = ({**root, "title": ""} if "root" in root else root for root in roots if root.get("root") != "tagsFolder")
    return _leaves(kept, "title", "uri")


def compressed_firefox_tree(file: IO[bytes]) -> Iterator[LinkRow]:
    block = _whole(file).removeprefix(MOZILLA_LZ4)
    _check_size(size := int.from_bytes(block[:4], "little"))
    try:
        expanded = cramjam.lz4.decompress_block(block[4:], output_len=size)
    except cramjam.DecompressionError:
        raise BadInputError("its compression is cut short or corrupt.") from None
    return firefox_tree(io.BytesIO(bytes(expanded)))


def _names(header: list[str]) -> list[str]:
    return ["_".join(name.lower().split()) for name in header]


def _whole(file: IO[bytes]) -> bytes:
    _check_size(len(data := file.read(limits.IMPORTED_PART_BYTES + 1)))
    return data


def _check_size(size: int) -> None:
    if size > limits.IMPORTED_PART_BYTES:
        raise LimitError(f"it is over the limit of {limits.IMPORTED_PART_BYTES // limits.MIB} MiB for bookmarks.")


def _tags(pattern: re.Pattern[str], file: IO[bytes]) -> Iterator[tuple[str, dict[str, str], str]]:
    """Each tag's name and attributes, and the text after it."""
    for tag in pattern.finditer(decode_html(_whole(file), None)):
        attributes = {key.lower(): _unescaped("".join(value)) for key, *value in _ATTRIBUTE.findall(tag[2])}
        yield tag[1].lower(), attributes, unescape_html(tag[3])


def _unescaped(value: str) -> str:
    """Only whole references: browsers write `&copy=1` in a URL as it is."""
    return re.sub(r"&#?\w{1,32};", lambda found: unescape_html(found[0]), value)


def _json(file: IO[bytes]) -> JsonStream:
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    return JsonStream(file, encoding=encoding)


def _row(value: object) -> LinkRow:
    return LinkRow({name.lower(): field for name, field in value.items()} if isinstance(value, dict) else {})


def _children(folder: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    children = folder.get("children")
    return [_row(child).fields for child in children] if isinstance(children, list) else []


def _leaves(roots: Iterable[Mapping[str, Any]], name: str, url: str) -> Iterator[LinkRow]:
    unread = [LinkRow(root) for root in roots][::-1]
    while unread:
        if url in (row := unread.pop()).fields:
            yield row
        else:
            folders = (*row.folders, str(row.fields.get(name) or ""))[-limits.TAGS_AT_ONCE :]
            unread += [LinkRow(child, folders) for child in reversed(_children(row.fields))]
