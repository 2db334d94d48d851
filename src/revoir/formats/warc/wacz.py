"""Importing a WACZ: a zip of WARCs with a list of pages, or a zip of other WACZ files."""

import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, BinaryIO

from revoir.formats.importing.importer import Importer
from revoir.formats.importing.zips import open_zip
from revoir.formats.visits.grouping import ListedPage, VisitMaker
from revoir.formats.warc.exchanges import parse_date
from revoir.formats.warc.reading import Loader
from revoir.model import limits
from revoir.model.addresses.urls import normalised
from revoir.model.errors import BadInputError
from revoir.model.text import counted, well_formed

_WARC = re.compile(r"archive/.+\.w?arc(?:\.gz)?", re.IGNORECASE)
_PAGE_LIST = re.compile(r"pages/.+\.jsonl")


def read_wacz(file: BinaryIO, importer: Importer) -> None:
    _read(file, importer, 0)


def _read(file: IO[bytes], importer: Importer, depth: int) -> None:
    """A damaged member does not stop the others."""
    with open_zip(file, depth) as opened:
        members = [name for name in opened.namelist() if _WARC.fullmatch(name) or name.lower().endswith(".wacz")]
        if not members:
            raise BadInputError("it has a datapackage.json, but no WARC in archive/.")
        loader = Loader(importer)
        loader.exclude(
            page_id for page, page_id in _pages(opened) if page and page_id and not importer.allows(page.url)
        )
        problems = [problem for name in members if (problem := _load(opened, name, loader, importer, depth))]
        visits = VisitMaker(importer)
        _add_listed(opened, loader, visits, importer)
        loader.finish(visits)
    if problems:
        raise BadInputError(" ".join(problems))


def _load(opened: zipfile.ZipFile, name: str, loader: Loader, importer: Importer, depth: int) -> str | None:
    try:
        with opened.open(name) as member:
            if _WARC.fullmatch(name):
                _check(member)
                loader.load(member)
            else:
                _read(member, importer, depth + 1)
    except (BadInputError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        return f"in {name!r}: {str(error).rstrip('.') or 'it is cut short'}."
    return None


def _check(member: IO[bytes]) -> None:
    """The zip's checksum comes at the member's end, too late to keep altered bodies out."""
    if member.read(2) != b"\x1f\x8b":  # Gzip has checksums of its own.
        while member.read(limits.MIB):
            pass
    member.seek(0)


def _add_listed(opened: zipfile.ZipFile, loader: Loader, visits: VisitMaker, importer: Importer) -> None:
    absent = unreadable = 0
    for page, page_id in _pages(opened):
        if page is None:
            unreadable += 1
        elif importer.allows(page.url) and not loader.was_forgotten(page, page_id):
            absent += not visits.listed(page)
    if absent:
        importer.warn(f"No record was found for {counted(absent, 'listed page')}.")
    if unreadable:
        importer.warn(f"{counted(unreadable, 'line')} of the list of pages could not be read.")


def _line_starts(file: IO[bytes]) -> Iterator[bytes]:
    """Each line, cut at the limit."""
    while start := file.readline(limits.LISTED_PAGE_BYTES):
        piece = start
        while piece and not piece.endswith(b"\n"):
            piece = file.readline(limits.LISTED_PAGE_BYTES)
        yield start


def _pages(opened: zipfile.ZipFile) -> Iterator[tuple[ListedPage | None, str]]:
    """Each web page and its id; None for a line that cannot be read."""
    for name in filter(_PAGE_LIST.fullmatch, opened.namelist()):
        with opened.open(name) as file:
            for line in _line_starts(file):
                try:
                    entry = json.loads(line) if line.strip() else {}
                except (ValueError, RecursionError):
                    entry = None
                if not isinstance(entry, dict):
                    yield None, ""
                elif url := normalised(well_formed(str(entry.get("url")))):
                    seen = parse_date(str(entry.get("ts") or entry.get("timestamp")))
                    yield ListedPage(url, seen, str(entry.get("title") or "")), str(entry.get("id") or "")
