"""`revoir pin`, `tag`, `note` and `filters`."""

import sys

import click

from revoir.archive.archive import Archive
from revoir.cli.options import echo_json, json_option, pass_archive, where_option
from revoir.cli.pages import echo_pages
from revoir.model import limits
from revoir.model.addresses.urls import page_url, typed_url
from revoir.model.annotations import parse_tags
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.moments import LATEST
from revoir.model.query.filters import EVERYTHING, Filter, describe_filter, parse_filter
from revoir.model.text import counted, printable
from revoir.replay.absent import required_page
from revoir.replay.resolver import Resolver


@click.command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@click.option("--remove", is_flag=True, help="Unpin them.")
@where_option
@json_option
@pass_archive
def pin(archive: Archive, urls: tuple[str, ...], remove: bool, where: Filter, as_json: bool) -> None:
    """Pin pages. With none named, list those that are pinned."""
    if not (urls or remove or where != EVERYTHING):
        echo_pages(archive, archive.pages.list(where=parse_filter("pinned")), as_json, "No page is pinned.")
        return
    page_ids = _chosen(archive, urls, where)
    (archive.annotations.unpin if remove else archive.annotations.pin)(page_ids)
    _report("Unpinned" if remove else "Pinned", page_ids, where, as_json)


@click.command()
@click.argument("words", nargs=-1, metavar="[URL] [TAG]...")
@click.option("--remove", is_flag=True, help="Take the tags off.")
@where_option
@json_option
@pass_archive
def tag(archive: Archive, words: tuple[str, ...], remove: bool, where: Filter, as_json: bool) -> None:
    """Tag a page, or with --where every page that matches. With no tag, list a page's tags, or all tags."""
    urls, tags = (words[:1], words[1:]) if where == EVERYTHING else ((), words)
    if not remove and any("://" in word for word in tags):
        raise BadInputError("a URL cannot be a tag. Name one page, or select several with --where alone.")
    if tags or remove or where != EVERYTHING:
        page_ids = _chosen(archive, urls, where)
        (archive.annotations.untag if remove else archive.annotations.tag)(page_ids, parse_tags(",".join(tags)))
        _report("Untagged" if remove else "Tagged", page_ids, where, as_json)
    elif urls:
        own = archive.annotations.of(_page_id(archive, urls[0])).tags
        _print(own, list(own), as_json)
    else:
        counts = archive.annotations.tag_counts()
        _print(counts, [f"{count:6}  {name}" for name, count in counts.items()], as_json)


@click.command()
@click.argument("url")
@click.argument("words", nargs=-1, metavar="[TEXT]...")
@click.option("--replace", is_flag=True, help="Put the text in place of the note, instead of adding a line.")
@click.option("--remove", is_flag=True, help="Delete the note.")
@json_option
@pass_archive
def note(archive: Archive, url: str, words: tuple[str, ...], replace: bool, remove: bool, as_json: bool) -> None:
    """Print a page's note, or add to it. A TEXT of - reads standard input."""
    if (remove and words) or (replace and not words):
        raise BadInputError("--replace needs a text, and --remove takes none.")
    page_id = _page_id(archive, url)
    if (remove or replace) and (old := archive.annotations.of(page_id).note):
        click.echo(printable(f"This deletes the note on {url}, of {counted(len(old), 'character')}."), err=True)
    if words or remove:
        text = _piped_text() if words == ("-",) else " ".join(words)
        with archive.database.transaction():
            kept = "" if replace or remove else archive.annotations.of(page_id).note
            archive.annotations.write_note(page_id, f"{kept}\n{text}")
    written = archive.annotations.of(page_id).note
    _print({"note": written}, written.expandtabs().splitlines(), as_json)


@click.command()
@click.argument("name", required=False)
@click.argument("words", nargs=-1, metavar="[EXPRESSION]")
@click.option("--remove", is_flag=True, help="Delete the saved filter.")
@json_option
@pass_archive
def filters(archive: Archive, name: str | None, words: tuple[str, ...], remove: bool, as_json: bool) -> None:
    """List the saved filters, print one, or save one. Use one with `revoir list --filter NAME`."""
    saved = archive.saved_filters
    if remove:
        if name is None or words:
            raise BadInputError("--remove takes the name of one saved filter.")
        click.echo(
            printable(f"This deletes the saved filter {name!r}, and no pages: {saved.expression(name)}"), err=True
        )
        saved.remove(name)
    if name is None or remove:
        _print(saved.all(), [f"{label}: {where}" for label, where in saved.all().items()], as_json)
        return
    if words:
        replaced = saved.find(name)
        saved.save(name, parse_filter(" ".join(words)))
        if replaced not in (None, saved.find(name)):
            click.echo(printable(f"This replaces the filter that had the name: {replaced}"), err=True)
    _print({name: saved.expression(name)}, [saved.expression(name)], as_json)


def _page_id(archive: Archive, text: str) -> int:
    """The page with this very URL, also if it has since come to redirect; else the page that the URL opens."""
    url = page_url(typed_url(text))
    own = next((page.id for page in archive.pages.spellings(url) if page.url == url), None)
    return own or required_page(Resolver(archive), url, LATEST).page_id


def _chosen(archive: Archive, urls: tuple[str, ...], where: Filter) -> list[int]:
    if bool(urls) == (where != EVERYTHING):
        raise BadInputError("name the pages either by URL or with --where.")
    page_ids = sorted({_page_id(archive, url) for url in urls}) or archive.pages.ids(where)
    if not page_ids:
        raise NotStoredError("no page matches.")
    return page_ids


def _piped_text() -> str:
    # One character past the limit is enough to refuse, however the lines end.
    with open(sys.stdin.fileno(), encoding="utf-8-sig", closefd=False) as stream:
        try:
            text = stream.read(limits.NOTE_CHARACTERS + 1)
        except UnicodeDecodeError:
            raise BadInputError("the note is not UTF-8 text.") from None
    if len(text) > limits.NOTE_CHARACTERS:
        raise BadInputError(f"a note has at most {limits.NOTE_CHARACTERS:,} characters.")
    return text


def _report(done: str, page_ids: list[int], where: Filter, as_json: bool) -> None:
    which = "" if where == EVERYTHING else f" Selected were those where {describe_filter(where)}."
    _print({"pages": len(page_ids)}, [f"{done} {counted(len(page_ids), 'page')}.{which}"], as_json)


def _print(value: object, lines: list[str], as_json: bool) -> None:
    if as_json:
        echo_json(value)
    elif lines:
        click.echo("\n".join(map(printable, lines)))
