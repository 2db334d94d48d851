"""`revoir timeline`."""

from collections.abc import Iterator

import click

from revoir.archive.archive import Archive
from revoir.changes.folding import Entry, Row, fold
from revoir.changes.timeline import compared_entries
from revoir.cli.diff import marked
from revoir.cli.options import echo_json, json_option, pass_archive
from revoir.model.moments import LATEST, local_time, rfc3339
from revoir.model.stored import problem
from revoir.model.text import counted, printable
from revoir.model.urls import typed_url
from revoir.replay.absent import required_page
from revoir.replay.resolver import Resolver

_EDITS_SHOWN = 3


@click.command()
@click.argument("url")
@json_option
@pass_archive
def timeline(archive: Archive, url: str, as_json: bool) -> None:
    """List a page's versions, oldest first. Those that read the same share a row."""
    page_id = required_page(Resolver(archive), typed_url(url), LATEST).page_id
    rows = fold(compared_entries(archive, page_id))
    if as_json:
        echo_json([_row_json(row) for row in rows])
    else:
        click.echo("\n".join(line for row in rows for line in _lines(row)))


def _row_json(row: Row) -> dict[str, object]:
    return {
        "first_visit": rfc3339(row.entries[0].visits[0].started),
        "last_visit": rfc3339(row.entries[-1].shown.started),
        "edits": [{"old": edit.old, "new": edit.new} for edit in row.edits],
        "versions": [_entry_json(entry) for entry in row.entries],
    }


def _entry_json(entry: Entry) -> dict[str, object]:
    return {
        "id": entry.shown.version_id,
        "number": entry.number,
        "problem": problem(entry.shown.status, entry.shown.error),
        "visits": [
            {"id": visit.id, "start": rfc3339(visit.started), "dwell_seconds": visit.dwell_seconds}
            for visit in entry.visits
            if visit.is_visit
        ],
    }


def _lines(row: Row) -> Iterator[str]:
    visits = row.visits
    what = f"version {row.entries[0].number}" if row.versions == 1 else f"{row.versions:,} versions alike"
    until = f", until {local_time(visits[-1].started)}" if len(visits) > 1 else ""
    trouble = printable(problem(visits[-1].status, visits[-1].error) or "")
    yield f"{local_time(visits[0].started)}  {what}, {counted(row.visit_count, 'visit')}{until}  {trouble}".rstrip()
    yield from (f"    {marked(edit.pieces)}" for edit in row.edits[:_EDITS_SHOWN] if edit.old or edit.new)
    if len(row.edits) > _EDITS_SHOWN:
        yield "    …"
    if varying := row.varying:
        yield f"    varies: {marked(varying.pieces)}"
