"""The parts that go through a whole archive. Each command runs once, and its costs include the service's."""

import os
import shutil
import tempfile
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from benchmarks import lifetime
from benchmarks.processes import end_service, python_cost
from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.model.http.body import Body
from revoir.model.moments import now
from revoir.model.values import Exchange, Kind, Request, Role, Via, Visit
from revoir.record.recorder import Recorder

_PURGE_HALF = ("purge", "--yes", "--where", " or ".join(f"site contains site{number}-" for number in range(6)))
_FORGET_SITE = ("forget", "--yes", "--no-browser", f"site7-{lifetime.MARK}.example")
_SLACK = 1.25  # Of the time for each visit, and of the memory.
_SECONDS_BETWEEN_VISITS = 0.1
_PAGE_BYTES = 100_000

Cost = tuple[float, float, float]  # Seconds, seconds of CPU and peak megabytes.


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def verdict(targets: dict[str, bool]) -> str:
    return "; ".join(f"{name}: {'met' if is_met else 'MISSED'}" for name, is_met in targets.items())


def revoir(home: Path, *arguments: str) -> Cost:
    return python_cost(home, "-m", "revoir", *arguments)


def _alone(home: Path, *arguments: str) -> Cost:
    """With a service of its own, whose peak of memory is then this command's."""
    end_service(home)
    return revoir(home, *arguments)


def _costs(size: int) -> dict[str, Cost]:
    home = lifetime.archive_of(size).home
    with tempfile.TemporaryDirectory(dir=lifetime.WORK) as folder:
        return {
            "`verify --deep`": _alone(home, "verify", "--deep"),
            "`export` to .zip": _alone(home, "export", f"{folder}/all.zip"),
            "`export` to .warc.gz": _alone(home, "export", f"{folder}/all.warc.gz", "--with-signed-in"),
            "`import` of that .zip": _alone(Path(folder, "empty"), "import", f"{folder}/all.zip"),
            "`purge` of half of the sites": _alone(shutil.copytree(home, Path(folder, "copy")), *_PURGE_HALF),
        }


def bulk(sizes: list[int]) -> bool:
    costs, met = [_costs(size) for size in sizes], []
    print_row("Command", *(f"{size:,} visits: clock (CPU), peak memory" for size in sizes), "CPU", "Memory", "Targets")
    for name in costs[0]:
        row = [of_size[name] for of_size in costs]
        slower, larger = row[-1][1] / row[0][1], row[-1][2] / row[0][2]
        targets = {"linear": slower <= _SLACK * sizes[-1] / sizes[0], "flat": larger <= _SLACK}
        cells = (f"{seconds:.1f} s ({processor:.1f}), {peak:.0f} MB" for seconds, processor, peak in row)
        print_row(name, *cells, f"{slower:.1f}×", f"{larger:.2f}×", verdict(targets))
        met += targets.values()
    print(f"Linear and flat each allow {_SLACK}×.")
    return all(met)


def _record_beside(user: User, job: Future[Cost]) -> tuple[float, int, int]:
    """The longest that a visit waited to be stored, how many were handed over, and how many of those are missing."""
    waiting: deque[tuple[bytes, float]] = deque()
    longest, count = 0.0, 0
    with Archive.open(user.archive_path) as archive, Recorder(user) as recorder:
        while not job.done():
            count += 1
            visit = Visit(f"https://live.example/{count}", now(), Via.BROWSER)
            body = Body(os.urandom(_PAGE_BYTES))
            recorder.visit(visit)
            recorder.exchange(Exchange(Request(visit.url), now(), Kind.DOCUMENT, 200, (), body), visit, Role.SOURCE)
            waiting.append((visit.uid, time.monotonic()))
            time.sleep(_SECONDS_BETWEEN_VISITS)
            longest = max(longest, time.monotonic() - waiting[0][1])
            while waiting and archive.visits.page_of(waiting[0][0]):
                waiting.popleft()
        recorder.flush()
        stored = sum(page.logical_size == _PAGE_BYTES for [page] in archive.pages.under("https://live.example/"))
    return longest, count, count - stored


def locking(sizes: list[int]) -> bool:
    """Ten visits a second, of 100 kB each, are recorded while the command runs. Storing them counts as its cost."""
    print_row("Command", "Visits", "Clock (CPU)", "Peak memory", "Longest wait to be stored", "Recorded", "Lost")
    lost_in_all = 0
    for size in sizes:
        for name, arguments in (("`purge` of half of the sites", _PURGE_HALF), ("`forget` of one site", _FORGET_SITE)):
            home = lifetime.archive_of(size).home
            with tempfile.TemporaryDirectory(dir=lifetime.WORK) as folder, ThreadPoolExecutor() as pool:
                copy = shutil.copytree(home, Path(folder, "copy"))
                job = pool.submit(revoir, copy, *arguments)
                longest, count, lost = _record_beside(User(copy), job)
                seconds, processor, peak = job.result()
            cost = (f"{seconds:.0f} s ({processor:.0f})", f"{peak:.0f} MB")
            print_row(name, f"{size:,}", *cost, f"{longest:.1f} s", f"{count:,}", f"{lost:,}")
            lost_in_all += lost
    return not lost_in_all
