"""The table of the lists that Revoir reads: how to know each, and which of its fields hold what."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

from revoir.formats.lists import syntaxes
from revoir.formats.lists.syntaxes import DESCRIPTION, HEADER_ROWS, LINK_TEXT, MOZILLA_LZ4, LinkRow
from revoir.model.moments import SECOND
from revoir.model.values import Via

_FROM_1601 = 11_644_473_600 * SECOND


@dataclass(frozen=True, slots=True, kw_only=True)
class Fields:
    """The names of a row's fields, and how to read their values."""

    url: str = "url"
    title: str = "title"
    time: str
    tags: str = "tags"
    note: str = ""
    folder: str = ""  # A path, for a list that is not nested.
    tag_separator: str = ","
    built_in_folders: tuple[str, ...] = ()
    epoch: int = 0  # How long before 1970 its clock began.
    # Times are cut to the second, as in the same tool's HTML export, so that both files give one visit.
    precision: int = SECOND
    via: Via = Via.BOOKMARK


@dataclass(frozen=True, slots=True)
class Dialect:
    start: str
    rows: Callable[[IO[bytes]], Iterator[LinkRow]]
    fields: Fields


def _titled(title: str) -> str:
    return rf"<.*?<title>\s*{title}\s*</title>"


def _with_columns(*names: str) -> str:
    """A column of URLs is not enough: an export of passwords has one too."""
    columns = "".join(rf'(?=(?:[^\r\n]{{0,500}}[,;\t])?[" ]*{name}[" ]*(?:[,;\t\r\n]|\Z))' for name in names)
    return rf"(?:[^\r\n]*+(?:\r\n?+|\n)){{0,{HEADER_ROWS - 1}}}?{columns}"


FIREFOX = Fields(url="uri", time="dateadded")
_POCKET = Fields(time="time_added", tag_separator="|")
_INSTAPAPER_FOLDERS = ("unread", "archive")
_PINBOARD_JSON = Fields(url="href", title="description", time="time", note="extended", tag_separator=" ")
_PINBOARD_XML = Fields(url="href", title="description", time="time", tags="tag", note="extended", tag_separator=" ")

DIALECTS = {
    # Every browser writes this, and so do Pinboard, Raindrop and Google Takeout.
    "Netscape": Dialect(
        r"<!DOCTYPE\s+NETSCAPE-Bookmark-file"
        r"|(?=<)(?:(?:<(?!script|style|link|div|nav|table)[^<]*+)*?<dt>\s*<(?:a|h3)\s(?:[^<>]*\s)?add_date\s*="
        r"|(?:<(?:!|meta|/?title|/?h[13]|/?dl|/?p\b|dt>\s*(?=<h3))[^<]*+)*+<dt>\s*<a\s+href\s*=\s*.?https?:)",
        syntaxes.netscape,
        Fields(
            url="href", title=LINK_TEXT, time="add_date", note=DESCRIPTION, built_in_folders=("unsorted",), precision=1
        ),
    ),
    "Pocket HTML": Dialect(
        _titled(r"Pocket\sExport"),
        syntaxes.flat_markup,
        Fields(url="href", title=LINK_TEXT, time="time_added", built_in_folders=("unread", "read archive")),
    ),
    "Instapaper HTML": Dialect(
        _titled(r"Instapaper:\sExport"),
        syntaxes.flat_markup,
        Fields(url="href", title=LINK_TEXT, time="", built_in_folders=_INSTAPAPER_FOLDERS),
    ),
    "Pinboard XML": Dialect(r"(?:<\?xml[^>]*>\s*)?<posts[\s>]", syntaxes.flat_markup, _PINBOARD_XML),
    "Pinboard JSON": Dialect(r'\[\s*\{(?=.*?"href"\s*:)(?=.*?"extended"\s*:)', syntaxes.json_array, _PINBOARD_JSON),
    "Takeout history": Dialect(
        r'\{.*?"Browser History"\s*:\s*\[',
        syntaxes.takeout_history,
        Fields(time="time_usec", precision=1, via=Via.HISTORY),
    ),
    "Chrome": Dialect(
        r'\{(?=.*?"roots"\s*:\s*\{).*?"bookmark_bar"\s*:',
        syntaxes.chrome_tree,
        Fields(title="name", time="date_added", epoch=_FROM_1601),
    ),
    "Firefox": Dialect(r'\{.*?"text/x-moz-place', syntaxes.firefox_tree, FIREFOX),
    # Firefox compresses its session and its settings in the same way.
    "Firefox backup": Dialect(
        MOZILLA_LZ4.decode() + r'.{0,16}?\{"(?:guid|title)"', syntaxes.compressed_firefox_tree, FIREFOX
    ),
    "Pocket CSV": Dialect(_with_columns("url", "time[_ ]added"), syntaxes.table, _POCKET),
    "Instapaper CSV": Dialect(
        _with_columns("url", "selection", "folder"),
        syntaxes.table,
        Fields(time="timestamp", note="selection", folder="folder", built_in_folders=_INSTAPAPER_FOLDERS),
    ),
    "Raindrop CSV": Dialect(
        _with_columns("url", "tags", "created"),
        syntaxes.table,
        Fields(time="created", note="note", folder="folder", built_in_folders=("unsorted",)),
    ),
}


def dialect_of(head: bytes) -> Dialect | None:
    text = head.decode(json.detect_encoding(head), "replace").lstrip()
    return next((one for one in DIALECTS.values() if re.match(one.start, text, re.DOTALL | re.IGNORECASE)), None)
