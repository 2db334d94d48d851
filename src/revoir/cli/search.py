"""`revoir search` and `revoir reindex`."""

import sys

import click

from revoir.archive.archive import Archive
from revoir.archive.db.disk import spare_bytes
from revoir.archive.fulltext.index import SearchIndex
from revoir.cli.options import echo_json, json_option, moment_options, pass_archive, unindexed
from revoir.model.moments import Moment, local_time, rfc3339
from revoir.model.query.search_query import parse_query
from revoir.model.text import counted, printable
from revoir.search import results
from revoir.search.indexer import catch_up
from revoir.search.snippets import Snippet

_LISTED = 20
_WORTH_MENTIONING = 100


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@click.option(
    "--limit", type=click.IntRange(1, 10**9), help=f"At most this many pages. [default: {_LISTED}; JSON: all]"
)
@moment_options
@json_option
@pass_archive
def search(archive: Archive, words: tuple[str, ...], limit: int | None, moment: Moment, as_json: bool) -> None:
    """Find pages by any text they ever showed, or by title, URL, note or tag.

    QUERY may hold "a phrase", -excluded, begin*, site:example.org, after:2025, before:2026-06 and during:yesterday.
    """
    query = parse_query(" ".join(words))
    for warning in query.warnings:
        click.echo(printable(warning), err=True)
    _mention_backlog(archive)
    found = results.search(archive, query, moment, limit=limit or (sys.maxsize if as_json else _LISTED))
    if found.waiting and (archive.database.is_read_only or spare_bytes(archive) < 0):
        click.echo(unindexed(found.waiting), err=True)
    if found.about_unread:
        click.echo(printable(found.about_unread), err=True)
    if as_json:
        echo_json([_as_json(result) for result in found.listed])
        return
    for result in found.listed:
        hit = result.hit
        click.secho(printable(hit.title or hit.url), bold=True)
        click.echo(f"  {printable(hit.url)}  {local_time(hit.seen)}\n  {_styled(_shown(result))}\n")
    if found.total > len(found.listed):
        click.echo(f"{counted(found.total, 'page')} match. --limit lists more.", err=True)
    elif not found.total:
        click.echo("No page matches.", err=True)


@click.command()
@pass_archive
def reindex(archive: Archive) -> None:
    """Build the search index again from the stored pages."""
    SearchIndex(archive.database).reset()
    _mention_backlog(archive)
    catch_up(archive)
    click.echo("The search index is rebuilt.")


def _mention_backlog(archive: Archive) -> None:
    waiting = SearchIndex(archive.database).waiting_visits()
    if waiting >= _WORTH_MENTIONING and not archive.database.is_read_only:
        click.echo(f"Indexing {counted(waiting, 'visit')}…", err=True)


def _shown(result: results.Result) -> Snippet:
    return result.annotation if result.annotation and not result.snippet.matches else result.snippet


def _as_json(result: results.Result) -> dict[str, object]:
    hit = result.hit
    return {
        "url": hit.url,
        "title": hit.title,
        "at": rfc3339(hit.seen),
        "snippet": _shown(result).text,
        "matches": _shown(result).matches,
        "place": hit.place.name.lower(),
    }


def _styled(snippet: Snippet) -> str:
    pieces = enumerate(map(printable, snippet.pieces))
    return "".join(click.style(piece, fg="yellow", bold=True) if number % 2 else piece for number, piece in pieces)
