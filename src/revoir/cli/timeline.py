"""`revoir timeline`."""

from collections.abc import Iterator
from itertools import chain

import click

from revoir.archive.archive import Archive
from revoir.archive.mutes import muted_places
from revoir.archive.read.failures import failures
from revoir.changes.folding import Entry, Outage, Row, fold, with_outages
from revoir.changes.timeline import compared_entries
from revoir.cli.diff import marked
from revoir.cli.failures import failure_json
from revoir.cli.options import echo_json, json_option, pass_archive
from revoir.model.addresses.urls import typed_url
from revoir.model.moments import LATEST, local_time, rfc3339
from revoir.model.text import counted, printable
from revoir.replay.absent import required_page
from revoir.replay.resolver import Resolver

_EDITS_SHOWN = 3


@click.command()
@click.argument("url")
@json_option
@pass_archive
def timeline(archive: Archive, url: str, as_json: bool) -> None:
    """List a page's versions and failed visits, oldest first. Versions that show the same share a row."""
    page_id = required_page(Resolver(archive), typed_url(url), LATEST).page_id
    rows = fold(compared_entries(archive, page_id), muted_places(archive.database, page_id))
    events = with_outages(rows, failures(archive, page_id))
    if as_json:
        echo_json([_row_json(one) if isinstance(one, Row) else _outage_json(one) for one in events])
    else:
        lines = (_lines(one) if isinstance(one, Row) else [_outage_line(one)] for one in events)
        click.echo("\n".join(chain.from_iterable(lines)))


def _row_json(row: Row) -> dict[str, object]:
    return {
        "first_visit": rfc3339(row.started),
        "last_visit": rfc3339(row.entries[-1].visits[-1].started),
        "edits": [{"old": edit.old, "new": edit.new} for edit in row.text_edits],
        "pictures": [{"old": edit.old, "new": edit.new} for edit in row.picture_edits],
        "versions": [_entry_json(entry) for entry in row.entries],
        "failures": [],
    }


def _outage_json(outage: Outage) -> dict[str, object]:
    times = {"first_visit": rfc3339(outage.started), "last_visit": rfc3339(outage.failures[-1].time)}
    return times | {"edits": [], "pictures": [], "versions": [], "failures": list(map(failure_json, outage.failures))}


def _entry_json(entry: Entry) -> dict[str, object]:
    return {
        "id": entry.shown.version_id,
        "number": entry.number,
        "problem": entry.shown.problem,
        "visits": [
            {"id": visit.id, "start": rfc3339(visit.started), "dwell_seconds": visit.dwell_seconds}
            for visit in entry.visits
            if visit.is_visit
        ],
    }


def _lines(row: Row) -> Iterator[str]:
    visits, edits = row.visits, row.text_edits
    what = f"version {row.entries[0].number}" if row.versions == 1 else f"{row.versions:,} versions alike"
    until = f", until {local_time(visits[-1].started)}" if len(visits) > 1 else ""
    trouble = printable(visits[-1].problem or "")
    yield f"{local_time(row.started)}  {what}, {counted(row.visit_count, 'visit')}{until}  {trouble}".rstrip()
    yield from (f"    {marked(edit.pieces)}" for edit in edits[:_EDITS_SHOWN])
    if len(edits) > _EDITS_SHOWN:
        yield "    …"
    if row.remark:
        yield f"    {row.remark}"
    if varying := row.varying:
        yield f"    varies: {marked(varying.pieces) if varying.is_of_text else varying.nature.name.lower()}"


def _outage_line(outage: Outage) -> str:
    count, last = len(outage.failures), outage.failures[-1]
    until = f", until {local_time(last.time)}" if count > 1 else ""
    return printable(f"{local_time(outage.started)}  {counted(count, 'failed visit')}{until}: {last.cause}")
