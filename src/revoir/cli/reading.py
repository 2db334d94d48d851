"""`revoir cat`, `show`, `render` and `video`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from revoir.api.pages.reading import PageReader, ShownPage, ShownVisit
from revoir.api.pages.videos import Videos
from revoir.api.rendering import PageRendering, RenderedVisit
from revoir.cli.options import (
    amid_output,
    at_options,
    echo_json,
    echo_lines,
    echo_remark,
    echo_result,
    json_option,
    pass_topic,
    where_options,
)
from revoir.model.errors import NotStoredError
from revoir.model.moments import local_time
from revoir.model.text import counted, human_duration, human_size


@click.command()
@click.argument("url")
@click.option("--rendered", is_flag=True, help="The page as it was seen, as UTF-8 HTML, instead of its source.")
@at_options
@pass_topic(PageReader)
def cat(reader: PageReader, url: str, rendered: bool, at: str | None, clock: str) -> None:
    """Print the stored body of any URL, or a page's rendering."""
    chunks = reader.stream(url, at=at, clock=clock, rendered=rendered)
    if sys.stdout.isatty():
        echo_lines(line.expandtabs() for line in b"".join(chunks).decode(errors="replace").splitlines())
    else:
        sys.stdout.buffer.write(next(chunks, b""))
        with amid_output():
            sys.stdout.buffer.writelines(chunks)


@click.command()
@click.argument("url")
@json_option
@at_options
@pass_topic(PageReader)
def show(reader: PageReader, url: str, as_json: bool, at: str | None, clock: str) -> None:
    """Show a page's versions and visits, and the components and gaps of one visit."""
    page = reader.show(url, at=at, clock=clock)
    echo_result(page, _lines(page), as_json)


@click.command()
@click.argument("url")
@click.option("--out", type=click.Path(dir_okay=False, readable=False, path_type=Path), help="Save one to this file.")
@click.option("--number", type=int, metavar="N", help="Which one to save, if the page has several.")
@json_option
@at_options
@pass_topic(Videos)
def video(
    videos: Videos, url: str, out: Path | None, number: int | None, as_json: bool, at: str | None, clock: str
) -> None:
    """List the videos that a page streamed, as by HLS or DASH, or save one as one file, as far as it was recorded."""
    if out:
        saved = videos.save_video(url, out, number=number, at=at, clock=clock)
        echo_result(saved, [f"Wrote {out}: {human_size(saved.size)}. {saved.summary}"], as_json)
    elif number is not None:
        raise click.UsageError("--number says which video --out saves.")
    else:
        found = videos.videos(url, at=at, clock=clock)
        if not (found or as_json):
            raise NotStoredError(f"no streamed video was recorded on {url}.")
        echo_result(
            found, (line for one in found for line in (f"{one.number}  {one.url}", f"   {one.summary}")), as_json
        )


def _lines(page: ShownPage) -> Iterator[str]:
    yield from (page.title or "(no title)", page.url)
    yield (
        f"{counted(page.details.visits, 'visit')}, {counted(page.details.versions, 'version')}, "
        f"{human_duration(page.dwell_seconds)} in front; "
        f"{human_size(page.logical_size)} logical, {human_size(page.physical_size)} physical; "
        f"{page.problem or ('valid' if page.content else 'no content')}"
    )
    yield from ("", "Visits")
    numbers = {version.id: number for number, version in enumerate(page.versions, 1)}
    visits = {visit.id: visit for visit in sorted(page.visits + page.crawls, key=lambda one: (one.start, one.id))}
    for visit in visits.values():
        yield f"{'*' if visit.id == page.shown_visit else ' '} {local_time(visit.start)}  {_about(visit, numbers)}"
    if page.later_failure:
        yield from ("", page.later_failure.sentence)
    if page.components:
        yield from ("", f"Components on {local_time(visits[page.shown_visit].start)}")
    for one in page.components:
        size = "-" if one.size is None else human_size(one.size)
        yield f"  {one.status or '-':>3}  {one.kind:8}  {size:>8}  {one.method} {one.url}"
    if page.redacted:
        yield from ("", "Redacted: secrets in these were replaced by stand-ins")
        yield from (f"  {one.method} {one.url}" for one in page.components if one.redacted)
    if page.gaps:
        yield from ("", "Gaps", *(f"  {one.url}: {one.error}" for one in page.gaps))


def _about(visit: ShownVisit, version_numbers: dict[int, int]) -> str:
    window = visit.window
    details = (
        f"version {version_numbers[visit.version]}" if visit.version else visit.failure or "no content",
        "" if visit.via.brings_content and visit.via.is_visit else f"({visit.via})",
        human_duration(visit.dwell_seconds),
        f"{window.width}×{window.height} at {window.left},{window.top}" if window else "",
        f"by {visit.person} on {visit.machine}" if visit.person else "",
        f"from {visit.led_by.url}" if visit.led_by else "",
    )
    return "  ".join(filter(None, details))


@click.command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@where_options
@json_option
@pass_topic(PageRendering)
def render(library: PageRendering, urls: tuple[str, ...], where: str | None, as_json: bool) -> None:
    """Make the renderings that visits lack, by running their stored scripts in a browser with no network.

    The service does this by itself for pages from the proxy. Imported pages are run only by this command, or when you
    open them.
    """

    def tell(done: RenderedVisit) -> None:
        line = f"Kept the source of {done.url}: {done.shortfall}" if done.shortfall else f"Rendered {done.url}"
        echo_lines([line])

    results = library.render(where, (lambda _: None) if as_json else tell, urls=urls)
    if as_json:
        echo_json(results)
    elif not results:
        echo_remark("No visit lacks a rendering that could be made.")
