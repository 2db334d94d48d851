"""`revoir timeline` and `diff`."""

from collections.abc import Iterable, Iterator

import click

from revoir.api.pages.changes import Diff, PageChanges, TimelineRow
from revoir.cli.options import clock_option, echo_json, json_option, pass_topic
from revoir.model.errors import BadInputError
from revoir.model.moments import local_time
from revoir.model.text import counted, printable

_EDITS_SHOWN = 3
_MARKS = {"removed": ("[-", "-]", "red"), "added": ("{+", "+}", "green")}


@click.command()
@click.argument("url")
@json_option
@pass_topic(PageChanges)
def timeline(changes: PageChanges, url: str, as_json: bool) -> None:
    """List a page's versions and failed visits, oldest first. Versions that show the same share a row."""
    rows = changes.timeline(url)
    if as_json:
        echo_json(rows)
    else:
        click.echo("\n".join(line for row in rows for line in _row_lines(row)))


@click.command()
@click.argument("url")
@click.argument("moments", nargs=-1, metavar="[MOMENT MOMENT]")
@clock_option
@json_option
@pass_topic(PageChanges)
def diff(changes: PageChanges, url: str, moments: tuple[str, ...], clock: str, as_json: bool) -> None:
    """Show what changed in a page between two moments, or between its last two versions."""
    if len(moments) not in (0, 2):
        raise BadInputError('give two moments or none, as in: revoir diff example.org "2026-11-02 14:05" now')
    found = changes.diff(url, *moments, clock=clock)
    if as_json:
        echo_json(found)
    else:
        click.echo("\n".join(_diff_lines(found)))


def _row_lines(listed: TimelineRow) -> Iterator[str]:
    began, until = local_time(listed.first_visit), f", until {local_time(listed.last_visit)}"
    if count := len(listed.failures):
        cause = listed.failures[-1].problem
        yield printable(f"{began}  {counted(count, 'failed visit')}{until * (count > 1)}: {cause}")
        return
    row = listed.details
    visits, edits = row.visits, row.text_edits
    what = f"version {row.entries[0].number}" if row.versions == 1 else f"{row.versions:,} versions alike"
    trouble = printable(visits[-1].problem or "")
    yield f"{began}  {what}, {counted(row.visit_count, 'visit')}{until * (len(visits) > 1)}  {trouble}".rstrip()
    yield from (f"    {_marked(edit.pieces)}" for edit in edits[:_EDITS_SHOWN])
    if len(edits) > _EDITS_SHOWN:
        yield "    …"
    if row.remark:
        yield f"    {row.remark}"
    if varying := row.varying:
        yield f"    varies: {_marked(varying.pieces) if varying.is_of_text else varying.nature.name.lower()}"


def _diff_lines(found: Diff) -> Iterator[str]:
    for sign, side in (("---", found.old), ("+++", found.new)):
        yield printable(f"{sign} {local_time(side.at)}  {side.title or side.url}")
    if found.text_changed:
        yield f"{counted(found.words_removed, 'word')} removed, {found.words_added:,} added.\n"
        for passage in found.details.passages:
            yield "…" if passage.is_collapsed else _marked(passage.pieces).rstrip("\n")
    else:
        yield "The text is the same."
    if found.coarse:
        yield "\nSome stretches differ too much to compare word by word, and are shown as replaced whole."
    if found.pictures:
        yield f"\n{counted(len(found.pictures), 'picture')} changed."
    if found.components:
        yield "\nComponents"
    for one in found.components:
        yield printable(f"  {one.change:7}  {one.kind:8}  {one.url}")


def _marked(pieces: Iterable[tuple[str, str]]) -> str:
    """Safe for a terminal, and in colour on one."""
    return "".join(_marked_piece(change, text) for change, text in pieces)


def _marked_piece(change: str, text: str) -> str:
    lines = [printable(line) for line in text.split("\n")]
    if change != "same":
        opening, closing, colour = _MARKS[change]
        lines = [line and click.style(f"{opening}{line}{closing}", fg=colour) for line in lines]
    return "\n".join(lines)
