"""Record real sites, stop their servers, and compare the viewer and the replay window with what was seen live."""

import shutil
import sys
from pathlib import Path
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
from tests.support.browsers.running import Installation, open_in_viewer
from tests.support.browsers.sight import Likeness, Sight, compare, see_in_viewer, see_live

SITES = load_sites()
RESULTS = WORK / "results"
PIXEL_TARGET = 0.99


def record(site: Site, revoir: Installation) -> tuple[str, Sight]:
    """The URL at which the site's steps end, and what was seen there."""
    requested: list[str] = []
    with serving(site) as first_url, revoir.browsing() as page:
        page.on("request", lambda request: requested.append(request.url))
        page.goto(first_url)
        perform(page, site.steps)
        url, live = page.url, see_live(page)
        page.close()  # Harder than Ctrl-C alone, which lets Revoir take a last rendering at leisure.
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
            perform(page, site.steps)
        except PlaywrightError as error:
            print(f"{site.title}: a step failed in the replay window: {error}", file=sys.stderr)
        return see_live(page)


def measure(site: Site, playwright: Playwright, folder: Path) -> tuple[Sight, Likeness, Sight]:
    revoir = Installation(folder, playwright)
    url, live = record(site, revoir)
    live.picture.save(folder / "live.png")
    with revoir.viewing() as page:
        open_in_viewer(page, url)
        shown = see_in_viewer(page, live.picture.size)
    shown.picture.save(folder / "viewer.png")
    likeness = compare(live, shown)
    likeness.difference.save(folder / "difference.png")
    replayed = replay(site, revoir)
    replayed.picture.save(folder / "window.png")
    return live, likeness, replayed


def percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{int(share * 10_000) / 100:.2f}%"


def run_site(site: Site, playwright: Playwright) -> tuple[Likeness, bool]:
    """How alike the viewer is, and whether the replay window shows the same text."""
    version = prepare(site)
    folder = RESULTS / site.name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    live, likeness, replayed = measure(site, playwright, folder)
    lost, added = live.words - replayed.words, replayed.words - live.words
    window = f"{lost.total()} lost, {added.total()} added" if lost or added else "same"
    shares = map(percent, (likeness.pixels, likeness.ink, likeness.text))
    print("|", " | ".join([site.title, version, *shares, f"{live.words.total():,}", window]), "|", flush=True)
    in_viewer = {"lost": likeness.lost_words, "added": likeness.added_words}
    for label, words in (in_viewer | {"lost in the window": lost, "added in the window": added}).items():
        if words:
            print(f"{site.title}: {words.total()} words {label}: {list(words)[:20]}", file=sys.stderr)
    return likeness, not (lost or added)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(SITES)))
def main(names: tuple[str, ...]) -> None:
    print("| Site | Version | Equal pixels | Equal ink | Text kept | Words | Replay window |")
    print("|---|---|--:|--:|--:|--:|---|")
    with sync_playwright() as playwright:
        results, replays = zip(*(run_site(SITES[name], playwright) for name in names or SITES), strict=True)
    alike = sum(each.pixels >= PIXEL_TARGET for each in results)
    whole = sum(not each.lost_words for each in results)
    print(f"\n{alike} of {len(results)} reach {PIXEL_TARGET:.0%} of pixels; {whole} keep all their text.")
    print(f"{sum(replays)} of {len(replays)} show the same text in the replay window.")
    print(f"Screenshots and archives are in {RESULTS}", file=sys.stderr)
    sys.exit(alike * 10 < len(results) * 9 or whole < len(results) or sum(replays) * 10 < len(replays) * 8)


if __name__ == "__main__":
    main()
