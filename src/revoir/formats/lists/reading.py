"""Importing a list of links, alone or in a zip, as visits with no content. Folders become tags."""

import json
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, BinaryIO

from revoir.formats.importing.files import HEAD_BYTES, UNKNOWN_FORMAT, UnknownFormatError, open_zip
from revoir.formats.importing.importer import Importer, derived_uid
from revoir.formats.lists.dialects import Fields, dialect_of
from revoir.formats.lists.syntaxes import LinkRow
from revoir.formats.warc.exchanges import parse_date
from revoir.model import limits
from revoir.model.addresses.urls import normalised
from revoir.model.annotations import bare_tag, clean_name
from revoir.model.errors import BadInputError
from revoir.model.moments import DAY, SECOND, now
from revoir.model.text import printable, well_formed
from revoir.model.values import Via, Visit
from revoir.protocol.messages import ImportedVisit

_LIST_NAME = re.compile(r"(?!__MACOSX/).*\.(?:csv|html?|json|xml)", re.IGNORECASE)
_OTHER_GOOGLE_PRODUCT = re.compile(r"Takeout/(?![^/]*Chrome/)")
_HAS_SCHEME = re.compile(r"(?!https?:)[a-z][a-z0-9+.-]*:(?!\s)", re.IGNORECASE)
_EXAMPLES = 3


def read(file: BinaryIO, importer: Importer) -> None:
    if not _read_list(file, importer):
        raise UnknownFormatError(UNKNOWN_FORMAT)


def read_zip(file: BinaryIO, importer: Importer) -> None:
    """Pocket's export, or Google's, whose names depend on the language. A damaged list does not stop the others."""
    problems, strangers = [], []
    with open_zip(file) as opened:
        members = [member for member in opened.infolist() if not member.is_dir()]
        for member in members:
            try:
                if not _read_member(opened, member, importer):
                    strangers.append(member.filename)
            except BadInputError as error:
                problems.append(f"in {member.filename!r}: {error}")
    if len(strangers) == len(members):
        raise UnknownFormatError(UNKNOWN_FORMAT)
    if strangers:
        importer.warn(f"left out files that are no list of links: {len(strangers):,} ({_such_as(strangers)})")
    if problems:
        raise BadInputError(" ".join(problems))


def add_rows(rows: Iterable[LinkRow], fields: Fields, importer: Importer) -> None:
    remarks = _Remarks()
    try:
        for number, row in enumerate(rows, 1):
            if remark := _add(row, fields, importer):
                remarks.count(remark, number)
            if _text(row, fields.note):
                remarks.count("bookmarks whose note or description is not imported", number)
    finally:
        remarks.report(importer)


class _Remarks:
    """Entries are named by their place in the file, since their addresses may be excluded or forgotten."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}

    def count(self, remark: str, number: int) -> None:
        self._counts[remark] += 1
        if self._counts[remark] <= _EXAMPLES + 1:
            self._examples.setdefault(remark, []).append(str(number))

    def report(self, importer: Importer) -> None:
        for remark, count in self._counts.items():
            importer.warn(f"{remark}: {count:,} (entry {_such_as(self._examples[remark])})")


def _such_as(names: list[str]) -> str:
    return ", ".join(map(printable, names[:_EXAMPLES])) + ", …" * (len(names) > _EXAMPLES)


def _read_member(opened: zipfile.ZipFile, member: zipfile.ZipInfo, importer: Importer) -> bool:
    if not _LIST_NAME.fullmatch(member.filename) or _OTHER_GOOGLE_PRODUCT.match(member.filename):
        return False
    with opened.open(member) as file:
        return _read_list(file, importer)


def _read_list(file: IO[bytes], importer: Importer) -> bool:
    if dialect := dialect_of(file.read(HEAD_BYTES)):
        file.seek(0)
        add_rows(dialect.rows(file), dialect.fields, importer)
    return dialect is not None


def _add(row: LinkRow, fields: Fields, importer: Importer) -> str | None:
    """Gives what the user should hear about this row."""
    address, written_time = _text(row, fields.url), _text(row, fields.time)
    url, time = normalised(address) or "", _time(written_time, fields)
    if not url and not _HAS_SCHEME.match(address):  # The others are counted as not on the web.
        return "left out entries with no valid address"
    if _text(row, "page_transition").endswith("_SUBFRAME"):
        return "left out frames"
    if not time and fields.via is Via.HISTORY:
        return "left out visits with an impossible time"
    uid = derived_uid(fields.via.value, url, time or 0)
    visit = Visit(url, time or now(), fields.via, _text(row, fields.title), uid=uid)
    importer.add(ImportedVisit(visit, _tags(row, fields)))
    if time or not url:
        return None
    lack = "a date that cannot be read" if written_time.strip("0") else "no date"
    return f"bookmarks with {lack}, which take that of their first import"


def _text(row: LinkRow, name: str) -> str:
    value = row.fields.get(name)
    if isinstance(value, list):
        return json.dumps(value)
    return "" if value is None else well_formed(str(value)).strip()


def _tags(row: LinkRow, fields: Fields) -> list[str]:
    folders = [*row.folders, *_text(row, fields.folder).split(" / ")]
    names = {_tag(folder) for folder in folders} - {*fields.built_in_folders}
    names.update(map(_tag, _split(_text(row, fields.tags), fields.tag_separator)))
    return sorted(names - {""})[: limits.TAGS_AT_ONCE]


def _split(tags: str, separator: str) -> list[str]:
    """Instapaper writes a JSON array in a cell."""
    if tags.startswith(('["', "[]")):
        with suppress(ValueError, RecursionError):
            return list(map(str, json.loads(tags)))
    return tags.split(separator)


def _tag(name: str) -> str:
    """A comma would make a tag that cannot be named."""
    tag = unicodedata.normalize("NFC", bare_tag(printable(name[: limits.KIB].replace(",", " "))).lower())
    return tag and clean_name(tag[: limits.NAME_CHARACTERS])


def _time(text: str, fields: Fields) -> int | None:
    """A number is in seconds as a rule, but some tools write milliseconds or microseconds."""
    if digits := re.fullmatch(r"([0-9]{1,17})(?:\.[0-9]*)?", text):
        times = [int(digits[1]) * unit - fields.epoch for unit in (SECOND, 1000, 1)]
    else:
        times = [parse_date(text) or 0]
    latest = now() + DAY
    return next((time - time % fields.precision for time in times if 0 < time <= latest), None)
