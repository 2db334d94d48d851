"""The list of pages as CSV, made for spreadsheets."""

import codecs
import csv
import re
from dataclasses import replace
from typing import BinaryIO

from revoir.changes.counts import VersionCounter
from revoir.formats.exporting.export import Export
from revoir.model.addresses.urls import site_of
from revoir.model.annotations import PageMarks
from revoir.model.moments import to_datetime
from revoir.model.stored import Page
from revoir.model.text import printable

_COLUMNS = (
    *("url", "title", "site", "visits", "versions", "first_visit_utc", "last_visit_utc", "dwell_seconds"),
    *("logical_size", "physical_size", "problem", "pinned", "tags", "note"),
)
# Where lists are separated by semicolons, a spreadsheet starts a cell after each one, and after each line break.
_FORMULA = re.compile(r'(?:^|(?<=[;\n]))(?=(?:[^\S\n]|")*+[-+=@－＋＝＠])')
_CELL_CHARACTERS = 32_767  # Excel spills the rest into new rows.


def write(job: Export, file: BinaryIO) -> None:
    # Without a byte order mark, Excel reads UTF-8 as the system's code page.
    rows = csv.writer(codecs.getwriter("utf-8-sig")(file), quoting=csv.QUOTE_NONNUMERIC)
    rows.writerow(_COLUMNS)
    page_ids, counter = job.chosen.page_ids, VersionCounter(job.archive)
    for done, page_id in enumerate(page_ids, 1):
        if page := job.archive.pages.get(page_id):
            [page] = counter.counted([page])
            page = replace(page, url=job.filter.url(page.url), title=job.filter.text(page.title, page.url))
            cells = _cells(page, job.archive.annotations.of(page_id))
            if any(isinstance(cell, str) and len(cell) > _CELL_CHARACTERS for cell in cells):
                job.warn(f"cut a cell of {page.url[:200]} to {_CELL_CHARACTERS:,} characters, a spreadsheet's limit.")
            rows.writerow(cell[:_CELL_CHARACTERS] if isinstance(cell, str) else cell for cell in cells)
        job.progress(done, len(page_ids))
    if counter.unfinished:
        job.warn(counter.notice)


def _cells(page: Page, marks: PageMarks) -> list[str | float]:
    return [
        *map(_text, (page.url, page.title, site_of(page.url))),
        page.visits,
        page.versions,
        *(f"{to_datetime(time):%Y-%m-%d %H:%M:%S}" for time in (page.first_visit, page.last_visit)),
        round(page.dwell_seconds),  # A decimal point is not a number in every locale.
        page.logical_size,
        page.physical_size,
        _text(page.problem or ""),
        int(marks.pinned),
        _text(", ".join(marks.tags)),
        _text(marks.note),
    ]


def _text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running what follows as a formula."""
    return _FORMULA.sub("'", "\n".join(map(printable, text.splitlines())))
