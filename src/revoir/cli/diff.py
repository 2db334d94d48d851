"""`revoir diff`."""

from collections.abc import Iterator

import click

from revoir.archive.archive import Archive
from revoir.changes.comparison import Comparison, Side, compare, last_two_versions, sides_at
from revoir.changes.diff.passages import passages
from revoir.changes.diff.words import Piece
from revoir.cli.options import echo_json, json_option, pass_archive
from revoir.model.addresses.urls import typed_url
from revoir.model.errors import BadInputError
from revoir.model.moments import LATEST, Clock, local_time, parse_moment, rfc3339
from revoir.model.stored import StoredExchange
from revoir.model.text import counted, printable
from revoir.replay.absent import required_page
from revoir.replay.resolver import Resolver

_MARKS = {"removed": ("[-", "-]", "red"), "added": ("{+", "+}", "green")}


@click.command()
@click.argument("url")
@click.argument("moments", nargs=-1, metavar="[MOMENT MOMENT]")
@click.option("--clock", type=click.Choice([clock.value for clock in Clock]), default="seen", show_default=True)
@json_option
@pass_archive
def diff(archive: Archive, url: str, moments: tuple[str, ...], clock: str, as_json: bool) -> None:
    """Show what changed in a page between two moments, or between its last two versions."""
    if len(moments) not in (0, 2):
        raise BadInputError('give two moments or none, as in: revoir diff example.org "2026-11-02 14:05" now')
    url, resolver = typed_url(url), Resolver(archive)
    with archive.database.transaction(write=False):
        if moments:
            old, new = sides_at(archive, url, [parse_moment(text, Clock(clock)) for text in moments])
        else:
            old, new = last_two_versions(archive, required_page(resolver, url, LATEST).page_id)
        comparison = compare(archive, old, new)
    if as_json:
        echo_json(_as_json(comparison))
    else:
        click.echo("\n".join(_as_lines(comparison)))


def _as_json(comparison: Comparison) -> dict[str, object]:
    text = comparison.text
    return {
        "old": _side_json(comparison, comparison.old),
        "new": _side_json(comparison, comparison.new),
        "text_changed": not text.is_same,
        "words_removed": text.count("removed"),
        "words_added": text.count("added"),
        "coarse": text.is_coarse,
        "text": [piece._asdict() for piece in text.pieces],
        "pictures": [{"old": one.old, "new": one.new} for one in comparison.pictures],
        "components": [
            {"change": one.change, "url": one.latest.url, "kind": one.latest.kind}
            | {"old": _exchange_json(one.old), "new": _exchange_json(one.new)}
            for one in comparison.components
        ],
    }


def _side_json(comparison: Comparison, side: Side) -> dict[str, object]:
    visit, when = side.visit, rfc3339(comparison.time_of(side))
    return {"url": visit.url, "title": visit.title, "at": when, "visit": visit.id, "version": visit.version_id}


def _exchange_json(exchange: StoredExchange | None) -> dict[str, object] | None:
    if exchange is None:
        return None
    size, sha256 = (exchange.body.size, exchange.body.sha256.hex()) if exchange.body else (None, None)
    return {"status": exchange.status, "error": exchange.error and str(exchange.error), "size": size, "sha256": sha256}


def _as_lines(comparison: Comparison) -> Iterator[str]:
    text = comparison.text
    for sign, side in (("---", comparison.old), ("+++", comparison.new)):
        yield printable(f"{sign} {local_time(comparison.time_of(side))}  {side.visit.title or side.visit.url}")
    if text.is_same:
        yield "The text is the same."
    else:
        yield f"{counted(text.count('removed'), 'word')} removed, {text.count('added'):,} added.\n"
        for passage in passages(text.pieces):
            yield "…" if passage.is_collapsed else marked(passage.pieces).rstrip("\n")
    if text.is_coarse:
        yield "\nSome stretches differ too much to compare word by word, and are shown as replaced whole."
    if comparison.pictures:
        yield f"\n{counted(len(comparison.pictures), 'picture')} changed."
    if comparison.components:
        yield "\nComponents"
    for one in comparison.components:
        yield printable(f"  {one.change:7}  {one.latest.kind:8}  {one.latest.url}")


def marked(pieces: list[Piece]) -> str:
    """Safe for a terminal, and in colour on one."""
    return "".join(map(_marked, pieces))


def _marked(piece: Piece) -> str:
    lines = [printable(line) for line in piece.text.split("\n")]
    if piece.change != "same":
        opening, closing, colour = _MARKS[piece.change]
        lines = [line and click.style(f"{opening}{line}{closing}", fg=colour) for line in lines]
    return "\n".join(lines)
