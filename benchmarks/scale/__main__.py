"""How Revoir slows as an archive grows: `python -m benchmarks.scale [reading|bulk|locking] [VISITS...]`.

`reading` times the manager's answers over HTTP, and three commands. `bulk` runs verify, export, import and purge.
`locking` records during a purge and a forget. The archives come from lifetime.py, and are kept in
benchmarks/.work/scale. The one of 500,000 visits takes 13 GB and about ten minutes to build.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import urlencode

from selectolax.lexbor import LexborHTMLParser

from benchmarks import lifetime
from benchmarks.processes import Meter
from benchmarks.scale.bulk import bulk, locking, print_row, revoir, verdict
from revoir.archive.archive import Archive
from revoir.archive.read.pages import SORT_COLUMNS
from revoir.home.user import User
from revoir.model.moments import SECOND, to_datetime
from revoir.model.stored import Page
from revoir.web.addresses import at_moment
from revoir.web.server import Manager
from tests.support.servers.manager import Client

ROUNDS = 5
FILTER = "title contains module and visits > 1"
LARGEST_STEP = 2
TARGET_VISITS = 50_000

Times = tuple[float, float]  # Seconds by the clock, and of CPU.


class Work(NamedTuple):
    """`run` is given the number of the round. `seconds` is the target at 50,000 visits."""

    name: str
    run: Callable[[int], Times]
    seconds: float | None = None
    must_stay_level: bool = False


def fetch(client: Client, address: str, expected: str) -> str:
    """A quick error or an empty answer must not pass for speed."""
    while (reply := client.navigate(address)).headers["Location"]:
        address = reply.headers["Location"]
    if reply.status != 200 or expected not in reply.text:
        raise SystemExit(f"{address} answered {reply.status}, and should have shown {expected!r}.")
    return reply.text


def open_page(client: Client, page: Page, share: float) -> None:
    """At that share of its history."""
    moment = to_datetime(page.first_visit + int((page.last_visit - page.first_visit) * share) + 2 * SECOND)
    viewer = fetch(client, at_moment(moment.strftime("%Y%m%d%H%M%S"), page.url), "<iframe")
    fetch(client, LexborHTMLParser(viewer).css_first("iframe").attributes["src"], "Edition")


def timed(user: User, action: Callable[[int], object]) -> Callable[[int], Times]:
    def run(number: int) -> Times:
        service = Meter(user.home)
        started, processor = time.perf_counter(), time.process_time()
        action(number)
        return time.perf_counter() - started, time.process_time() - processor + service().seconds

    return run


def start_serving(user: User) -> Times:
    """Until it prints its link."""
    command, started = [sys.executable, "-m", "revoir", "serve", "--port", "0"], time.perf_counter()
    environment = os.environ | {"REVOIR_HOME": str(user.home)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        link, seconds = server.stdout.readline(), time.perf_counter() - started
        server.terminate()
        usage = os.wait4(server.pid, 0)[2]
    if not link.startswith(b"http"):
        raise SystemExit("revoir serve did not start.")
    return seconds, usage.ru_utime + usage.ru_stime


def views(user: User, client: Client) -> Iterator[Work]:
    """Each round opens another page or moment, so that the viewer has not kept it."""
    with Archive.open(user.archive_path) as archive:
        [longest] = archive.pages.spellings(lifetime.LONGEST_HISTORY)
        pages = [page for [page] in archive.pages.under(f"https://site1-{lifetime.MARK}.example/")]

    def asking(address: str, expected: str = ".example") -> Callable[[int], Times]:
        return timed(user, lambda _: fetch(client, address, expected))

    yield Work("Open a page at a moment", timed(user, lambda number: open_page(client, pages[number], 0.5)), 0.2, True)
    at_any_time = timed(user, lambda number: open_page(client, longest, (number + 1) / (ROUNDS + 2)))
    yield Work("The same, for a page that has 5% of all visits", at_any_time, 0.2, True)
    for sort in SORT_COLUMNS:
        yield Work(f"First screen by {sort}", asking(f"/?sort={sort}"), 0.2, True)
    yield Work("Search, a word on five pages", asking(f"/search?q={lifetime.RARE_WORD}+"), 0.2, True)
    yield Work("Search, a word on half of the pages", asking("/search?q=value+"), 0.2)
    yield Work("Search, a word on every page", asking("/search?q=edition+"), 0.2)
    yield Work("Filter", asking(f"/?{urlencode({'where': FILTER})}"), 0.2)
    yield Work("Statistics of browsing", asking("/statistics", "Visits by"), 0.2)
    yield Work("Statistics of space", asking("/statistics/space", "Space by site"), 0.2)
    yield Work("Pages with a tag", asking(f"/?{urlencode({'where': 'tag is kept'})}"))
    yield Work("Sites", asking("/sites"))
    yield Work("The last day's trails", asking("/trails"))
    yield Work("A site's URLs", asking(f"/web/*/https://site1-{lifetime.MARK}.example/*"))
    yield Work(
        "A page's time line", timed(user, lambda number: fetch(client, f"/pages/{pages[number].id}", ".example"))
    )
    yield Work("The same, for a page that has 5% of all visits", asking(f"/pages/{longest.id}"))
    yield Work("Ranking for a purge", asking("/purge"))


def commands(user: User) -> Iterator[Work]:
    yield Work("`revoir list --limit 50`", lambda _: revoir(user.home, "list", "--limit", "50")[:2], 0.4)
    yield Work("`revoir stats`", lambda _: revoir(user.home, "stats")[:2])
    yield Work("`revoir serve`, until it gives its link", lambda _: start_serving(user))


def report(sizes: list[int], row: tuple[Work, ...]) -> bool:
    """Medians, with the sizes taking turns, after one round that warms the system's and SQLite's caches."""
    rounds = [[work.run(number) for work in row] for number in range(ROUNDS + 1)][1:]
    medians = [list(map(statistics.median, zip(*times, strict=True))) for times in zip(*rounds, strict=True)]
    clocks, work, targets = dict(zip(sizes, (clock for clock, _ in medians), strict=True)), row[0], {}
    steps = [large / small for small, large in pairwise(clocks.values())]
    if work.must_stay_level and steps:
        targets[f"{LARGEST_STEP}× a step"] = max(steps) <= LARGEST_STEP
    if work.seconds and TARGET_VISITS in clocks:
        targets[f"{work.seconds * 1000:.0f} ms at {TARGET_VISITS:,}"] = clocks[TARGET_VISITS] <= work.seconds
    cells = (f"{clock * 1000:,.0f} ms ({processor * 1000:,.0f})" for clock, processor in medians)
    print_row(work.name, *cells, ", ".join(f"{step:.1f}×" for step in steps), verdict(targets))
    return all(targets.values())


def reading(sizes: list[int]) -> bool:
    """The manager runs in this process, so CPU time covers it, the client and the service."""
    users = [lifetime.archive_of(size) for size in sizes]
    print_row("Work", *(f"{size:,} visits: clock (CPU)" for size in sizes), "Steps", "Targets")
    with ExitStack() as stack:
        clients = [Client(stack.enter_context(Manager(user, port=0)).port, user.token()) for user in users]
        met = [report(sizes, row) for row in zip(*map(views, users, clients), strict=True)]
    return all(met + [report(sizes, row) for row in zip(*map(commands, users), strict=True)])


PARTS = {
    "reading": (reading, [5_000, 50_000, 500_000]),
    "bulk": (bulk, [2_000, 20_000]),
    "locking": (locking, [50_000]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=PARTS)
    parser.add_argument("visits", nargs="*", type=int, help=f"multiples of {lifetime.SEED_VISITS}")
    asked = parser.parse_args()
    if any(size <= 0 or size % lifetime.SEED_VISITS for size in asked.visits):
        parser.error(f"each size must be a multiple of {lifetime.SEED_VISITS}")
    chosen = [PARTS[asked.part]] if asked.part else PARTS.values()
    met = [run(sorted(set(asked.visits)) or sizes) for run, sizes in chosen]
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
