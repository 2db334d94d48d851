"""Reading the pages that SingleFile saves: one HTML file, or a zip, which may be wrapped in HTML that unpacks it.

Either holds the page as it was seen, with its styles cut down and rewritten. So nothing in it is stored under a
component's own URL, where it could stand in for the real file.
"""

import json
import mimetypes
import re
import zipfile
from functools import cache
from typing import Any, BinaryIO

from revoir.formats.importing.files import (
    HEAD_BYTES,
    SINGLE_FILE_MANIFEST,
    UNKNOWN_FORMAT,
    UnknownFormatError,
    open_zip,
)
from revoir.formats.importing.importer import Importer
from revoir.formats.saved_pages.inlining import Inliner, Part
from revoir.formats.saved_pages.page import SavedPage, check_size
from revoir.formats.warc.exchanges import parse_date
from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.model.markup.html import decode_html
from revoir.model.moments import parse_http_date

_HTML = "text/html; charset=utf-8"
_COMMENT = re.compile(r"<!--\s*(?:Page saved with|Archive processed by) SingleFile(.*?)-->", re.DOTALL)
_URL = re.compile(r"^ *url: *(\S+)", re.MULTILINE)
_DATE = re.compile(r"saved date: *\w+ (\w+) (\d+) (\d+ [\d:]+) GMT([-+]\d{4})")  # As JavaScript writes one.


def read(file: BinaryIO, importer: Importer) -> None:
    check_size(len(data := file.read(limits.IMPORTED_PART_BYTES + 1)))
    comment = "".join(_COMMENT.findall(decode_html(data[:HEAD_BYTES], _HTML))[:1])
    url, date = _URL.search(comment), _DATE.search(comment)
    saved = parse_http_date(date.expand(r"\2 \1 \3 \4")) if date else None
    _add(Part(url[1] if url else "", _HTML, data), saved, importer)


def read_zip(file: BinaryIO, importer: Importer) -> None:
    with open_zip(file) as opened:
        check_size(sum(member.file_size for member in opened.infolist()))
        name = next(filter(re.compile(SINGLE_FILE_MANIFEST).fullmatch, opened.namelist()), "")
        manifest = _manifest(opened, name)
        if not (root := _part(opened, name.replace("manifest.json", "index.html"))):
            raise BadInputError("it holds no page.")
        inliner = Inliner(cache(lambda path: _unless_excluded(_part(opened, path), importer)))
        markup = inliner.document(root)
    saved = parse_date(str(manifest.get("archiveTime")))
    _add(Part(str(manifest["originalUrl"]), _HTML, markup.encode()), saved, importer, is_whole=inliner.room >= 0)


def _add(root: Part, saved: int | None, importer: Importer, *, is_whole: bool = True) -> None:
    SavedPage("singlefile", root, saved, importer).add_rendering(decode_html(root.data, _HTML), is_whole=is_whole)


def _manifest(opened: zipfile.ZipFile, name: str) -> dict[str, Any]:
    """A browser extension has a file of the same name."""
    try:
        manifest = json.loads(opened.read(name))
    except (KeyError, ValueError, RecursionError):
        manifest = None
    if not isinstance(manifest, dict) or "originalUrl" not in manifest:
        raise UnknownFormatError(UNKNOWN_FORMAT)
    return manifest


def _unless_excluded(part: Part | None, importer: Importer) -> Part | None:
    return None if part and importer.excludes(part.location) else part


def _part(opened: zipfile.ZipFile, path: str) -> Part | None:
    """A member's comment is the URL that it came from."""
    try:
        member = opened.getinfo(path)
    except KeyError:
        return None
    guessed = mimetypes.guess_type(path)[0] or "application/octet-stream"
    content_type = f"{guessed}; charset=utf-8" if guessed.startswith("text/") else guessed
    folder = path[: path.rfind("/") + 1]
    return Part(member.comment.decode(errors="replace"), content_type, opened.read(member), folder=folder)
