"""Reading the history of Chrome, Firefox or Safari, and Firefox's bookmarks, as visits with no content."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from revoir.archive.browser_histories import HistoryVisit, firefox_bookmarks, history_visits, opened_copy
from revoir.formats.importing.files import UnknownFormatError
from revoir.formats.importing.importer import Importer, derived_uid
from revoir.formats.lists.dialects import FIREFOX
from revoir.formats.lists.reading import add_rows
from revoir.formats.lists.syntaxes import LinkRow
from revoir.model.addresses.urls import normalised
from revoir.model.moments import DAY, SECOND, now
from revoir.model.values import Via, Visit

_WAL_MARK = slice(18, 20)
_LONGEST_SECONDS = 365 * DAY // SECOND


def read(file: BinaryIO, importer: Importer) -> None:
    path = Path(file.name) if file.name else None
    lacks_wal = path is None and file.read(100)[_WAL_MARK] == b"\2\2"
    with opened_copy(file, path) as connection:
        if (visits := history_visits(connection)) is None:
            raise UnknownFormatError("it is a database, but not the history of Chrome, Firefox or Safari.")
        _add(visits, importer)
        add_rows((LinkRow(*bookmark) for bookmark in firefox_bookmarks(connection)), FIREFOX, importer)
    if lacks_wal:
        importer.warn("a running browser keeps its latest visits in a second file, which `revoir import` reads too")


def _add(visits: Iterable[HistoryVisit], importer: Importer) -> None:
    uids: dict[int, bytes | None] = {}
    unviewed = undated = 0
    latest = now() + 365 * DAY
    for one in visits:
        url, led_by = normalised(one.url) or "", uids.get(one.leader)
        if not one.was_viewed:
            uids[one.id] = led_by  # A trail passes through a redirect.
            unviewed += 1
        elif not 0 < one.started < latest:
            undated += 1
        else:
            uid, seconds = derived_uid("history", url, one.started), min(max(one.seconds, 0), _LONGEST_SECONDS)
            uids[one.id] = uid if importer.allows(url) else None
            led_by = None if led_by == uid else led_by
            importer.visit(Visit(url, one.started, Via.HISTORY, one.title, seconds, led_by=led_by, uid=uid))
    if unviewed:
        importer.warn(f"left out redirects, frames and downloads: {unviewed:,}")
    if undated:
        importer.warn(f"left out visits with an impossible time: {undated:,}")
