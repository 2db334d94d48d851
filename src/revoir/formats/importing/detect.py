"""Telling a file's format from its content."""

import importlib
import re
import zlib
from collections.abc import Callable
from typing import BinaryIO

from revoir.formats.importing.importer import Importer
from revoir.formats.importing.zips import open_zip
from revoir.model.errors import BadInputError

Reader = Callable[[BinaryIO, str, Importer], None]

_HEAD_BYTES = 64 * 1024
_BOM = rb"(?:\xef\xbb\xbf)?\s*+"
_WARC = _BOM + rb"(?:WARC/\d|filedesc://)"
# How a file begins, and its reader as `module:function` within this package.
_BY_START = {
    _WARC: "warc:read",
    rb"SQLite format 3\0": "history:read",
    _BOM + rb'\{(?:\s*"log"\s*:|.*?"log"\s*:\s*\{\s*"(?:version|creator|pages|entries)")': "har:read",
    _BOM + rb"(?i:<!DOCTYPE\s+NETSCAPE-Bookmark-file)": "bookmarks:read",
    _BOM + rb"(?i:(?:[^\r\n]+\r?\n){0,50}?content-type:\s*multipart/related)": "mhtml:read",
}
# A member that marks a kind of zip.
_BY_MEMBER = {
    "revoir.json": "exchange_file.reading:read",
    "datapackage.json": "warc:read_wacz",
}


class UnknownFormatError(BadInputError):
    """The file is of no kind that Revoir reads."""


def reader_for(file: BinaryIO) -> Reader:
    """Leaves the file at its start."""
    head = file.read(_HEAD_BYTES)
    found = _of_zip(file) if head.startswith(b"PK\3\4") else _of_start(head)
    file.seek(0)
    if not found:
        raise UnknownFormatError(
            "it is not a Revoir exchange file, WARC, ARC, WACZ, HAR, MHTML, browser history or bookmark export."
            if head
            else "it is empty."
        )
    module, _, function = found.partition(":")
    reader: Reader = getattr(importlib.import_module(f"revoir.formats.{module}"), function)
    return reader


def _of_zip(file: BinaryIO) -> str | None:
    with open_zip(file) as opened:
        names = set(opened.namelist())
    return next((reader for member, reader in _BY_MEMBER.items() if member in names), None)


def _of_start(head: bytes) -> str | None:
    if head.startswith(b"\x1f\x8b"):
        try:
            start = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(head, 64)
        except zlib.error:
            raise BadInputError("its gzip compression is corrupt.") from None
        return _BY_START[_WARC] if re.match(_WARC, start) else None
    return next((reader for start, reader in _BY_START.items() if re.match(start, head, re.DOTALL)), None)
