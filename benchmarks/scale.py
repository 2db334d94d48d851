"""How Revoir slows as an archive grows: `python -m benchmarks.scale [reading|bulk] [VISITS...]`.

`reading` times the manager's answers over HTTP, and two commands. `bulk` runs verify, export, import and purge.
The archives come from lifetime.py, and are kept in benchmarks/.work/scale for as long as the schema stays the same.
"""

import argparse
import hashlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlencode

from selectolax.lexbor import LexborHTMLParser

from benchmarks import lifetime
from revoir.archive.archive import Archive
from revoir.archive.pages import SORT_COLUMNS
from revoir.home.user import User
from revoir.model.moments import SECOND, to_datetime
from revoir.web.addresses import at_moment
from revoir.web.server import Manager
from tests.support.manager import Client

WORK = Path(__file__).parent / ".work" / "scale"
ROUNDS = 5
FILTER = "title contains module and visits > 1"
# A child's peak memory starts at its parent's, so a small process stands between.
_MEASURED = Path(__file__).with_name("measured.py")

Times = tuple[float, float]  # Seconds by the clock, and of CPU.
Trial = Callable[[], Times]


def archive_of(visits: int) -> User:
    schema = hashlib.sha256(files("revoir.archive").joinpath("schema.sql").read_bytes()).hexdigest()[:8]
    home = WORK / f"{visits}-{schema}"
    if not home.exists():
        for stale in WORK.glob(f"{visits}-*"):
            shutil.rmtree(stale)
        draft, started = WORK / f"{visits}-draft", time.process_time()
        draft.mkdir(parents=True)
        lifetime.build(User(draft), visits)
        draft.rename(home)
        print(f"Built {visits:,} visits in {time.process_time() - started:.0f} s of CPU.", flush=True)
    return User(home)


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def fetch(client: Client, address: str, expected: str) -> str:
    """A quick error or an empty answer must not pass for speed."""
    while (reply := client.navigate(address)).headers["Location"]:
        address = reply.headers["Location"]
    if reply.status != 200 or expected not in reply.text:
        raise SystemExit(f"{address} answered {reply.status}, and should have shown {expected!r}.")
    return reply.text


def open_page(client: Client, address: str) -> None:
    frame = LexborHTMLParser(fetch(client, address, "<iframe")).css_first("iframe")
    fetch(client, frame.attributes["src"], "Edition")


def revoir(home: Path, *arguments: str) -> tuple[float, float, float]:
    """Seconds, seconds of CPU and peak megabytes."""
    command = [sys.executable, _MEASURED, sys.executable, "-m", "revoir", *arguments]
    done = subprocess.run(command, env=os.environ | {"REVOIR_HOME": str(home)}, capture_output=True, check=False)
    if done.returncode:
        raise SystemExit(f"revoir {' '.join(arguments)} failed: {done.stderr.decode()}")
    seconds, processor, peak = map(float, done.stdout.split())
    return seconds, processor, peak


def timed(action: Callable[..., object], *arguments: object) -> Trial:
    def run() -> Times:
        started, processor = time.perf_counter(), time.process_time()
        action(*arguments)
        return time.perf_counter() - started, time.process_time() - processor

    return run


def readings(user: User, client: Client) -> Iterator[tuple[str, Trial]]:
    with Archive.open(user.archive_path) as archive:
        [page] = archive.pages.list("visits", limit=1)
    moment = to_datetime((page.first_visit + page.last_visit) // 2 + SECOND).strftime("%Y%m%d%H%M%S")
    asking = partial(timed, fetch, client)
    yield "Open a page at a moment", timed(open_page, client, at_moment(moment, page.url))
    for sort in SORT_COLUMNS:
        yield f"First screen by {sort}", asking(f"/?sort={sort}", ".example")
    yield "Search, rare word", asking(f"/search?q={lifetime.RARE_WORD}+", ".example")
    yield "Search, common word", asking("/search?q=value+", ".example")
    yield "Search, a word on every page", asking("/search?q=edition+", ".example")
    yield "Filter", asking(f"/?{urlencode({'where': FILTER})}", ".example")
    yield "Statistics of browsing", asking("/statistics", "Visits by")
    yield "Statistics of space", asking("/statistics/space", "Space by site")
    yield "`revoir stats`", lambda: revoir(user.home, "stats")[:2]
    yield "`revoir list --limit 50`", lambda: revoir(user.home, "list", "--limit", "50")[:2]


def reading(sizes: list[int]) -> None:
    """Medians, with the sizes taking turns, after one round that warms the caches.

    The manager runs in this process, so CPU time covers it and the client. A step is the ratio of CPU times.
    """
    users = [archive_of(size) for size in sizes]
    print_row("Work", *(f"{size:,} visits: CPU (clock)" for size in sizes), "Largest step")
    with ExitStack() as stack:
        clients = [Client(stack.enter_context(Manager(user, port=0)).port, user.token()) for user in users]
        for row in zip(*map(readings, users, clients), strict=True):
            rounds = [[run() for _, run in row] for _ in range(ROUNDS + 1)][1:]
            medians = [list(map(statistics.median, zip(*times, strict=True))) for times in zip(*rounds, strict=True)]
            step = max((large / small for (_, small), (_, large) in pairwise(medians)), default=1)
            cells = (f"{processor * 1000:.0f} ms ({clock * 1000:.0f})" for clock, processor in medians)
            print_row(row[0][0], *cells, f"{step:.1f}×")


def bulk(sizes: list[int]) -> None:
    """Each command runs once. The purge deletes half of the sites, from a copy."""
    print_row("Command", "Visits", "Time", "CPU", "Peak memory")
    for size in sizes:
        home = archive_of(size).home
        with tempfile.TemporaryDirectory(dir=WORK) as folder:
            exported, copy = f"{folder}/all.zip", Path(folder, "copy")
            shutil.copytree(home, copy)
            half = " or ".join(f"site contains site{number}-" for number in range(6))
            for name, where, *arguments in (
                ("verify --deep", home, "verify", "--deep"),
                ("export .zip", home, "export", exported),
                ("export .warc.gz", home, "export", f"{folder}/all.warc.gz"),
                ("import .zip", Path(folder, "empty"), "import", exported),
                ("purge half", copy, "purge", "--yes", "--where", half),
            ):
                seconds, processor, peak = revoir(where, *arguments)
                print_row(name, f"{size:,}", f"{seconds:.1f} s", f"{processor:.1f} s", f"{peak:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=("reading", "bulk"))
    parser.add_argument("visits", nargs="*", type=int, help=f"multiples of {lifetime.SEED_VISITS}")
    asked = parser.parse_args()
    if any(size <= 0 or size % lifetime.SEED_VISITS for size in asked.visits):
        parser.error(f"each size must be a multiple of {lifetime.SEED_VISITS}")
    if asked.part != "bulk":
        reading(asked.visits or [5_000, 50_000])
    if asked.part != "reading":
        bulk(asked.visits or [500, 5_000])


if __name__ == "__main__":
    main()
