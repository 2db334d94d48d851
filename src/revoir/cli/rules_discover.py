"""`revoir rules discover`."""

import gc
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import click
import msgspec

from revoir.cli.options import echo_json, json_option, moment_options
from revoir.consistency.pages.sources import CrawlLimits, Pages
from revoir.home.user import User
from revoir.model.moments import END, Moment
from revoir.model.text import counted, printable

if TYPE_CHECKING:
    from revoir.consistency.discovery import Candidate

_SHOWN = 5
_LINE = 160


@click.command()
@click.argument("site")
@click.option("--limit", type=click.IntRange(1, 10_000), default=100, show_default=True, help="Rules to propose.")
@click.option("--max-pages", type=click.IntRange(1), default=CrawlLimits().pages, show_default=True)
@moment_options
@json_option
@click.pass_obj
def discover(user: User, site: str, limit: int, max_pages: int, moment: Moment, as_json: bool) -> None:
    """Propose rules for a folder or a site, best first."""
    from revoir.consistency import discovery  # It loads numpy and scipy.

    gc.set_threshold(100_000)  # Millions of small objects stay alive, and the collector would walk them all.
    with Pages(user, None if moment.until == END else moment) as pages:
        documents = pages.site(site, _show_progress, _limits_for(max_pages))
        candidates = discovery.discover(documents, limit, pages.warnings.append, source=pages)
        for warning in dict.fromkeys(pages.warnings):
            click.echo(printable(warning), err=True)
    if as_json:
        echo_json(msgspec.to_builtins(candidates))
    elif not candidates:
        click.echo("No two pages share a list or a block of text.", err=True)
    else:
        for number, candidate in enumerate(candidates, 1):
            click.echo("\n".join(map(printable, _lines(number, candidate))) + "\n")


def _limits_for(pages: int) -> CrawlLimits:
    """Whoever asks for more pages needs more bytes and time too."""
    usual = CrawlLimits()
    times = max(1, pages / usual.pages)
    return replace(usual, pages=pages, size=int(usual.size * times), seconds=usual.seconds * times)


def _show_progress(done: int, known: int) -> None:
    if done == known or done % 25 == 0:
        click.echo(f"Read {done:,} of {counted(known, 'page')}.", err=True)


def _lines(number: int, candidate: "Candidate") -> Iterator[str]:
    dependent, referenced, differs = candidate.dependent, candidate.referenced, set(candidate.differs)
    pages = "" if candidate.pages == [dependent.page] else f" ({counted(len(candidate.pages), 'page')})"
    lacking = [text for text in candidate.missing if text not in differs]
    counts = f"{candidate.matched:,} matched, {len(lacking):,} missing"
    counts += f", {len(candidate.differs):,} different" if candidate.differs else ""
    yield f"{number}. {dependent.page}{pages} in {referenced.page}: {counts}"
    for label, texts in (("such as", candidate.examples[:2]), ("missing", lacking), ("differs", candidate.differs)):
        yield from (f"   {label}  {text if len(text) <= _LINE else text[:_LINE] + '…'}" for text in texts[:_SHOWN])
        if len(texts) > _SHOWN:
            yield f"   {label}  and {len(texts) - _SHOWN:,} more"
    yield "   revoir rules add " + shlex.join([dependent.page, dependent.wrapper, referenced.page, referenced.wrapper])
