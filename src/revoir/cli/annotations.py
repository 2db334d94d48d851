"""`revoir pin`, `tag`, `note` and `filters`."""

import sys

import click

from revoir.api.pages.annotating import Annotating, PagesMarked
from revoir.api.pages.finding import PageFinder
from revoir.api.pages.pictures import PictureFetching, PictureOffer, PicturesFetched
from revoir.cli.finding import echo_pages
from revoir.cli.options import echo_lines, echo_remark, echo_result, json_option, pass_topic, where_options
from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.model.query.filters import describe_filter, parse_filter
from revoir.model.text import counted


@click.command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@click.option("--remove", is_flag=True, help="Unpin them.")
@click.option("--fetch-pictures", "fetch", is_flag=True, help="Also go online for the pictures that were never loaded.")
@where_options
@json_option
@pass_topic(PictureFetching)
def pin(
    marks: PictureFetching, urls: tuple[str, ...], remove: bool, fetch: bool, where: str | None, as_json: bool
) -> None:
    """Pin pages. With none named, list those that are pinned."""
    if remove and fetch:
        raise BadInputError("--fetch-pictures goes with pinning, not with --remove.")
    if urls or remove or where or fetch:
        pages = marks.page_numbers(urls, where=where)
        _report("Unpinned" if remove else "Pinned", marks.pin(pages, remove=remove), where, as_json)
        if fetch:
            _report_fetched(marks.fetch_pictures(pages))
        elif not remove and not as_json and _accepts(offer := marks.unreached_pictures(pages)):
            _report_fetched(marks.fetch_pictures(offer.pages))
        return
    with PageFinder(marks.user, echo_remark) as finder:
        if not echo_pages(finder.pages("pinned"), as_json):
            echo_remark("No page is pinned.")


@click.command()
@click.argument("words", nargs=-1, metavar="[URL] [TAG]...")
@click.option("--remove", is_flag=True, help="Take the tags off.")
@where_options
@json_option
@pass_topic(Annotating)
def tag(marks: Annotating, words: tuple[str, ...], remove: bool, where: str | None, as_json: bool) -> None:
    """Tag a page, or with --where every page that matches. With no tag, list a page's tags, or all tags."""
    urls, tags = ((), words) if where else (words[:1], words[1:])
    if not remove and any("://" in word for word in tags):
        raise BadInputError("a URL cannot be a tag. Name one page, or select several with --where alone.")
    if tags or remove or where:
        _report("Untagged" if remove else "Tagged", marks.tag(urls, tags, where=where, remove=remove), where, as_json)
    elif urls:
        own = marks.tags_of(urls[0])
        echo_result(own, own, as_json)
    else:
        counts = marks.tags()
        echo_result(counts, [f"{count:6}  {name}" for name, count in counts.items()], as_json)


@click.command()
@click.argument("url")
@click.argument("words", nargs=-1, metavar="[TEXT]...")
@click.option("--replace", is_flag=True, help="Put the text in place of the note, instead of adding a line.")
@click.option("--remove", is_flag=True, help="Delete the note.")
@json_option
@pass_topic(Annotating)
def note(marks: Annotating, url: str, words: tuple[str, ...], replace: bool, remove: bool, as_json: bool) -> None:
    """Print a page's note, or add to it. A TEXT of - reads standard input."""
    if (remove and words) or (replace and not words):
        raise BadInputError("--replace needs a text, and --remove takes none.")
    written = marks.note(url)
    if (remove or replace) and written.note:
        echo_remark(f"This deletes the note on {url}, of {counted(len(written.note), 'character')}.")
    if words or remove:
        text = _piped_text() if words == ("-",) else " ".join(words)
        written = marks.write_note(url, text, replace=replace or remove)
    echo_result(written, written.note.expandtabs().splitlines(), as_json)


@click.command()
@click.argument("name", required=False)
@click.argument("words", nargs=-1, metavar="[EXPRESSION]")
@click.option("--remove", is_flag=True, help="Delete the saved filter.")
@json_option
@pass_topic(Annotating)
def filters(saved: Annotating, name: str | None, words: tuple[str, ...], remove: bool, as_json: bool) -> None:
    """List the saved filters, print one, or save one. Use one with `revoir list --filter NAME`."""
    if remove:
        if name is None or words:
            raise BadInputError("--remove takes the name of one saved filter.")
        echo_remark(f"This deletes the saved filter {name!r}, and no pages: {saved.remove_filter(name)}")
    if name is None or remove:
        echo_result(saved.filters(), [f"{label}: {where}" for label, where in saved.filters().items()], as_json)
        return
    if words and (replaced := saved.save_filter(name, " ".join(words))):
        echo_remark(f"This replaces the filter that had the name: {replaced}")
    echo_result({name: saved.filter(name)}, [saved.filter(name)], as_json)


def _accepts(offer: PictureOffer) -> bool:
    if not offer.urls:
        return False
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        echo_remark(f"{offer.sentence} To go online for what is missing, add --fetch-pictures.")
        return False
    echo_remark(offer.sentence)
    return click.confirm("Go online for what is missing?", err=True)


def _report_fetched(done: PicturesFetched) -> None:
    echo_lines([f"Fetched {counted(done.fetched, 'picture')}.", *done.problems], err=True)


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


def _report(done: str, marked: PagesMarked, where: str | None, as_json: bool) -> None:
    which = f" Selected were those where {describe_filter(parse_filter(where))}." if where else ""
    echo_result(marked, [f"{done} {counted(marked.pages, 'page')}.{which}"], as_json)
