"""`revoir cat`."""

import sys
from collections.abc import Iterable, Iterator

import click

from revoir.archive.archive import Archive
from revoir.cli.failures import failure_note
from revoir.cli.options import addressed, moment_options, pass_archive
from revoir.cli.salvaging import amid_output
from revoir.model.addresses.commands import Command, Verb, parse_command, spell
from revoir.model.addresses.urls import page_url, without_fragment
from revoir.model.errors import NotStoredError
from revoir.model.moments import LATEST, Clock, Moment, exact_stamp, local_time
from revoir.model.stored import StoredVisit
from revoir.model.text import printable
from revoir.model.values import Kind, Request
from revoir.replay.absent import required_page
from revoir.replay.content import content_of
from revoir.replay.resolver import Resolver
from revoir.replay.snapshots import times_of
from revoir.replay.states import doubt_about
from revoir.search.results import find_pages


@click.command()
@click.argument("url")
@click.option("--rendered", is_flag=True, help="The page as it was seen, as UTF-8 HTML, instead of its source.")
@moment_options
@pass_archive
def cat(archive: Archive, url: str, rendered: bool, moment: Moment) -> None:
    """Print the stored body of any URL, or a page's rendering."""
    if (command := parse_command(url)) and command.verb in (Verb.INDEX, Verb.SEARCH):
        _print_listing(archive, command, moment.clock)
        return
    url, moment = addressed(archive, url, moment)
    names_visit = bool(command and command.verb is Verb.FIRST)
    chunks = _rendering(archive, url, moment, names_visit) if rendered else _body(archive, url, moment)
    if sys.stdout.isatty():
        for line in b"".join(chunks).decode(errors="replace").splitlines():
            click.echo(printable(line.expandtabs()))
    else:
        _write(iter(chunks))


def _write(chunks: Iterator[bytes]) -> None:
    sys.stdout.buffer.write(next(chunks, b""))
    with amid_output():
        sys.stdout.buffer.writelines(chunks)


def _print_listing(archive: Archive, command: Command, clock: Clock) -> None:
    """One address to a line, each of which `cat` takes in its turn."""
    if command.verb is Verb.INDEX and command.url:
        times = times_of(archive, command.url, clock, sys.maxsize)
        lines = [spell(f"date={exact_stamp(time.settled)}", time.exchange.url) for time in times]
    else:
        lines = [spell("last", page.url) for page in find_pages(archive, command.keys, sys.maxsize, float("inf"))]
    if not lines:
        raise NotStoredError("nothing stored matches.")
    click.echo("\n".join(map(printable, lines)))


def _rendering(archive: Archive, url: str, moment: Moment, names_visit: bool) -> Iterable[bytes]:
    resolver = Resolver(archive)
    visit = required_page(resolver, url, moment)
    _tell_of_failure(resolver, visit, moment)
    moment = LATEST if names_visit else moment
    doubt = doubt_about(archive.visits.states, visit, moment)
    if rendering := resolver.rendering(visit, moment):
        if doubt:
            click.echo(f"revoir: {doubt}", err=True)
        return archive.bodies.stream(rendering.body.id)
    if doubt:
        raise NotStoredError(f"{doubt} Leave out --rendered for its source.")
    raise NotStoredError(f"that visit to {url} has no rendering. Leave out --rendered for its source.")


def _body(archive: Archive, url: str, moment: Moment) -> Iterable[bytes]:
    resolver = Resolver(archive)
    is_route = page_url(url) != without_fragment(url)
    found = None if is_route else resolver.follow(Request(url), moment)
    exchange = found.exchange if found else resolver.source(required_page(resolver, url, moment))
    if exchange is None:
        raise NotStoredError(f"{url} was visited, but has no content. `revoir save` fetches it as it is today.")
    content = content_of(archive, exchange)
    if content is None:
        raise NotStoredError(f"{url} has no stored body: {exchange.error}.")
    if exchange.problem:
        click.echo(f"revoir: this answer is not valid: {printable(exchange.problem)}", err=True)
    if gap := resolver.later_gap(exchange, moment):
        note = f"this is the answer of {local_time(exchange.seen)}; a later one is a gap: {gap.error}"
        click.echo(f"revoir: {printable(note)}", err=True)
    elif not exchange.problem and exchange.kind is Kind.DOCUMENT and (visit := resolver.page(url, moment)):
        _tell_of_failure(resolver, visit, moment)
    return content.stream()


def _tell_of_failure(resolver: Resolver, visit: StoredVisit, moment: Moment) -> None:
    if failure := resolver.later_failure(visit, moment):
        note = f"this is the copy of {local_time(visit.started)}. {failure_note(failure)}"
        click.echo(f"revoir: {printable(note)}", err=True)
    elif cause := resolver.cause_of_failure(visit):
        click.echo(f"revoir: this visit failed: {printable(cause)}", err=True)
