"""`browse`, `serve`, `save`, an import, a forget and searches at once, with the kernel as witness of who writes."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.faults.child import call, revoir, verified
from benchmarks.faults.kills import COMMANDS, DOOMED
from benchmarks.faults.live import Origin, browsing, not_stored_once, proxying, saving
from benchmarks.faults.pages import write_warc
from benchmarks.processes import processes_with, until_let_go, working_service
from revoir.home.user import User
from tests.support.archives import everything_stored

_WRITE_LOCK_BYTE = 120  # Of the -shm file. SQLite locks it for every write transaction.
_IMPORTED_PAGES = 100


def run_together(folder):
    home, new = folder / "home", write_warc(folder / "new.warc", ["new.test"], 2 * _IMPORTED_PAGES)
    revoir(home, "import", write_warc(folder / "old.warc", ["kept.test", DOOMED]))
    kept = {one for one in verified(home) if DOOMED not in one[0]}
    with ExitStack() as stack:
        sources = [stack.enter_context(one(home, stack.enter_context(Origin()))) for one in (browsing, proxying)]
        service = working_service(home)
        with _watching(home) as (writers, extractors):
            sources.insert(0, stack.enter_context(saving(home, stack.enter_context(Origin()))))
            jobs = [("import", new), COMMANDS["forget"], ("search", "kept"), ("search", "kept")]
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda arguments: revoir(home, *arguments), jobs))
            sources[0][0].process.join(60)
            assert "/still?1" in revoir(home, "search", "fern").output
        sent = [one for _, finish in sources for one in finish()]
        for child, _ in sources:
            assert (ended := child.end()).code == 0, ended.output
    assert set(writers) == {service.pid}, (service.pid, writers)
    assert extractors - {()} == {(service.pid,)}, (service.pid, extractors)
    until_let_go(home)
    stored = verified(home)
    assert kept <= stored and sum("//new.test/" in url for url in dict(stored)) == 2 * _IMPORTED_PAGES
    assert not (faulty := call(home, not_stored_once, sent)), faulty
    assert DOOMED.encode() not in call(home, everything_stored)
    return f"{len(stored):,} answers stored; the write lock was seen held {writers.total():,} times, all by the service"


@contextmanager
def _watching(home):
    """Gives how often each process was seen to hold the write lock, and each set of extractors, as their parents."""
    writers, extractors, is_over = Counter(), set(), threading.Event()
    inode = Path(f"{User(home).archive_path}-shm").stat().st_ino

    def watch(look, seconds):
        while not is_over.wait(seconds):
            look()

    with ThreadPoolExecutor() as pool:
        watches = [
            pool.submit(watch, lambda: writers.update(_write_lock_holders(inode)), 0.001),
            pool.submit(watch, lambda: extractors.add(tuple(_parents_of_extractors(home))), 0.1),
        ]
        try:
            yield writers, extractors
        finally:
            is_over.set()
    for each in watches:
        each.result()


def _write_lock_holders(inode):
    for line in Path("/proc/locks").read_text().splitlines():
        kind, _, mode, pid, file, first, last = line.split()[-7:]
        is_sqlites = (kind, mode) == ("POSIX", "WRITE") and file.endswith(f":{inode}")
        if is_sqlites and int(first) <= _WRITE_LOCK_BYTE <= int(last):
            yield int(pid)


def _parents_of_extractors(home):
    for extractor in processes_with("revoir.search.text:text_and_terms"):
        with suppress(psutil.Error):
            if extractor.environ().get("REVOIR_HOME") == str(home):
                yield extractor.ppid()
