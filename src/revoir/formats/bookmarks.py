"""Reading bookmark exports in Netscape's format, which every browser writes. Folders become tags."""

import html
import re
import unicodedata
from typing import BinaryIO

from revoir.formats.importing.importer import Importer, derived_uid
from revoir.model import limits
from revoir.model.addresses.urls import normalised
from revoir.model.annotations import bare_tag, clean_name
from revoir.model.errors import BadInputError, LimitError
from revoir.model.markup.html import decode_html
from revoir.model.moments import DAY, SECOND, now
from revoir.model.text import printable
from revoir.model.values import Via, Visit
from revoir.protocol.messages import ImportedVisit

# The format leaves <DT> and <p> open, so an HTML tree says less about its nesting than the tags themselves do.
_TOKEN = re.compile(r"""<(/?dl|/html|h3|a)(?=[\s>])((?:[^"<>]++|"[^"]*+")*+)>([^<]*+)""", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""([^\s="']++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S++)))?""")
_BUILT_IN_FOLDERS = {"personal_toolbar_folder", "unfiled_bookmarks_folder"}


def read(file: BinaryIO, importer: Importer) -> None:
    data = file.read(limits.IMPORTED_PART_BYTES + 1)
    if len(data) > limits.IMPORTED_PART_BYTES:
        raise LimitError(f"it is over the limit of {limits.IMPORTED_PART_BYTES // limits.MIB} MiB for bookmarks.")
    folders: list[str] = []
    heading, has_ended, undated = "", False, 0
    for token in _TOKEN.finditer(decode_html(data, None)):
        tag, text = token[1].lower(), html.unescape(token[3])
        attributes = {key.lower(): "".join(value) for key, *value in _ATTRIBUTE.findall(token[2])}
        if tag == "h3":
            heading = "" if attributes.keys() & _BUILT_IN_FOLDERS else text
        elif tag == "dl":
            folders.append(heading)
            heading = ""
        elif tag == "/dl":
            del folders[-1:]
        elif tag == "a" and "href" in attributes:
            undated += not _time(attributes.get("add_date", ""))
            _add(attributes, text, folders[-limits.TAGS_AT_ONCE :], importer)
        has_ended = tag in ("/dl", "/html") and not folders
    if undated:
        importer.warn(f"bookmarks with no date, which take that of their first import: {undated:,}")
    if not has_ended:
        raise BadInputError("it is cut short: a folder of bookmarks does not end.")


def _add(attributes: dict[str, str], title: str, folders: list[str], importer: Importer) -> None:
    # Only whole references: browsers write `&copy=1` in a URL as it is.
    address = re.sub(r"&#?\w+;", lambda found: html.unescape(found[0]), attributes["href"])
    url, added = normalised(address) or "", _time(attributes.get("add_date", ""))
    names = [*folders, *html.unescape(attributes.get("tags", "")).split(",")]
    visit = Visit(url, added or now(), Via.BOOKMARK, title, uid=derived_uid("bookmark", url, added or 0))
    importer.add(ImportedVisit(visit, sorted(set(filter(None, map(_tag, names))))[: limits.TAGS_AT_ONCE]))


def _tag(name: str) -> str:
    """A comma would make a tag that cannot be named."""
    tag = unicodedata.normalize("NFC", bare_tag(printable(name.replace(",", " "))).lower())
    return tag and clean_name(tag[: limits.NAME_CHARACTERS])


def _time(text: str) -> int | None:
    """Seconds as a rule, but some services write milliseconds or microseconds."""
    if not (digits := re.fullmatch(r"\s*([0-9]{1,17})(?:\.[0-9]*)?\s*", text)):
        return None
    times = (int(digits[1]) * unit for unit in (SECOND, 1000, 1))
    return next((time for time in times if time <= now() + DAY), None) or None
