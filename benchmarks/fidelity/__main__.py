"""Record real sites, stop their servers, and compare the viewer and the replay window with what was seen live."""

import shutil
import sys
from collections import Counter
from dataclasses import dataclass
from urllib.parse import urlsplit

import click
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import Playwright, sync_playwright

from benchmarks.fidelity.catalogue import WORK, Site, load_sites
from benchmarks.fidelity.prepare import prepare
from benchmarks.fidelity.serving import serving
from benchmarks.fidelity.steps import perform
from revoir.archive.archive import Archive
from revoir.model.moments import BEGINNING, END, exact_stamp
from tests.support.browsers.running import Installation
from tests.support.browsers.sight.chromium_tab import ChromiumTab
from tests.support.browsers.sight.likeness import Likeness, Sight, compare, see_in_viewer, see_live
from tests.support.browsers.sight.sources import EXTENSIONS, RecordingBrowser

SITES = load_sites()
SOURCES = {"browse": RecordingBrowser, **EXTENSIONS}
RESULTS = WORK / "results"
PIXEL_TARGET = 0.99


@dataclass(frozen=True)
class Result:
    """Only what the recording browser stored is replayed."""

    likeness: Likeness
    replays_same: bool | None


def record(site: Site, source: RecordingBrowser) -> tuple[str, Sight]:
    """The URL at which the site's steps end, and what was seen there."""
    requested: list[str] = []
    with serving(site) as first_url, source.recording() as tab:
        if isinstance(tab, ChromiumTab):
            tab.page.on("request", lambda request: requested.append(request.url))
        tab.go(first_url)
        perform(tab, site.steps)
        url, live = tab.url, see_live(tab)
        tab.close()  # Harder than Ctrl-C alone, which lets Revoir take a last rendering at leisure.
    if outside := [url for url in requested if url.startswith("http") and urlsplit(url).hostname != "127.0.0.1"]:
        sys.exit(f"{site.title} points at another host: {outside[0]}")
    return url, live


def replay(site: Site, revoir: Installation) -> Sight:
    """What the replay window shows after the same steps, from the same first visit."""
    with Archive.open(revoir.user.archive_path) as archive:
        [first] = archive.visits.in_order(BEGINNING, END, 1)
    with revoir.replaying(first.url, "--at", exact_stamp(first.started)) as page:
        page.wait_for_load_state()
        try:
            perform(ChromiumTab(page), site.steps)
        except PlaywrightError as error:
            print(f"{site.title}: a step failed in the replay window: {error}", file=sys.stderr)
        return see_live(ChromiumTab(page))


def percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{int(share * 10_000) / 100:.2f}%"


def report_words(site: Site, lost: Counter[str], added: Counter[str], where: str) -> None:
    for label, words in {"lost": lost, "added": added}.items():
        if words:
            print(f"{site.title}: {words.total()} words {label} in the {where}: {list(words)[:20]}", file=sys.stderr)


def measure(site: Site, source_name: str, playwright: Playwright) -> Result:
    """Prints the site's row."""
    version = prepare(site)
    folder = RESULTS / source_name / site.name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    source = SOURCES[source_name](folder, playwright)
    url, live = record(site, source)
    live.picture.save(folder / "live.png")
    with source.viewing(url) as tab:
        shown = see_in_viewer(tab, live.picture.size)
    shown.picture.save(folder / "viewer.png")
    likeness = compare(live, shown)
    likeness.difference.save(folder / "difference.png")
    report_words(site, likeness.lost_words, likeness.added_words, "viewer")
    window, replays_same = "", None
    if source_name not in EXTENSIONS:
        replayed = replay(site, source.revoir)
        replayed.picture.save(folder / "window.png")
        lost, added = live.words - replayed.words, replayed.words - live.words
        report_words(site, lost, added, "window")
        replays_same = not (lost or added)
        window = "same" if replays_same else f"{lost.total()} lost, {added.total()} added"
    shares = map(percent, (likeness.pixels, likeness.ink, likeness.text))
    print("|", " | ".join([site.title, version, *shares, f"{live.words.total():,}", window]), "|", flush=True)
    return Result(likeness, replays_same)


def meets_targets(source_name: str, sites: list[Site], playwright: Playwright) -> bool:
    """Prints the source's table."""
    print(f"\n| Site ({source_name}) | Version | Equal pixels | Equal ink | Text kept | Words | Replay window |")
    print("|---|---|--:|--:|--:|--:|---|")
    results = [measure(site, source_name, playwright) for site in sites]
    alike = sum(each.likeness.pixels >= PIXEL_TARGET for each in results)
    whole = sum(not each.likeness.lost_words for each in results)
    print(f"\n{alike} of {len(results)} reach {PIXEL_TARGET:.0%} of pixels; {whole} keep all their text.")
    if replays := [each.replays_same for each in results if each.replays_same is not None]:
        print(f"{sum(replays)} of {len(replays)} show the same text in the replay window.")
    return alike * 10 >= len(results) * 9 and whole == len(results) and sum(replays) * 10 >= len(replays) * 8


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(SITES)))
@click.option(
    "--source",
    "sources",
    multiple=True,
    type=click.Choice(list(SOURCES)),
    help="Record only with `revoir browse`, or only with the extension in this browser.",
)
def main(names: tuple[str, ...], sources: tuple[str, ...]) -> None:
    sites = [SITES[name] for name in names or SITES]
    with sync_playwright() as playwright:
        verdicts = [meets_targets(source, sites, playwright) for source in sources or SOURCES]
    print(f"Screenshots and archives are in {RESULTS}", file=sys.stderr)
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
