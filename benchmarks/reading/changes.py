"""Comparisons beside difflib, and a long time line beside a list of its visits.

python -m benchmarks.reading.changes
"""

import difflib
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.processes import Meter
from revoir.archive.archive import Archive
from revoir.changes.folding import fold, strip
from revoir.changes.text_diff import diff_text
from revoir.changes.timeline import compared_entries
from revoir.home.user import User
from revoir.model.http.body import Body
from revoir.model.moments import now
from revoir.model.values import Exchange, Kind, Request, Role, Via, Visit
from revoir.record.recorder import Recorder
from revoir.search.text import visible_text

DOCS = Path("/usr/share/doc/python3.11/html/library")
URL = "https://ticker.test/"
VERSIONS = 3000


def report(label: str, work: Callable[[], object], service: Meter | None = None) -> None:
    start = time.process_time()
    work()
    seconds = time.process_time() - start + (service().seconds if service else 0)
    print(f"{label:58} {1000 * seconds:7.0f} ms")


def comparisons() -> None:
    old, other = (visible_text((DOCS / name).read_bytes(), "text/html") for name in ("os.html", "stdtypes.html"))
    edited = old.replace("directory", "folder")
    for label, new in (("one word replaced throughout", edited), ("wholly different", other)):
        report(f"{len(old):,} characters, {label}", lambda new=new: diff_text(old, new))
        report("  difflib, by word", difflib.SequenceMatcher(None, old.split(), new.split()).get_opcodes)
    kanji = [chr(0x4E00 + index) for index in range(2000)]
    for size in (490_000, 5_000_000):
        one, two = ("".join(random.Random(seed).choices(kanji, k=size)) for seed in (1, 2))
        report(f"{size:,} random kanji on one line", lambda one=one, two=two: diff_text(one, two))


def record_ticker(user: User) -> None:
    article = "".join(f"<p>Paragraph {number} of the article, which stays as it is." for number in range(100))
    with Recorder(user) as recorder:
        for number in range(VERSIONS):
            seen = now() - (VERSIONS - number) * 600_000_000
            html = f"<h1>Markets</h1><p>ACME {100 + number / 100:.2f}{article}<p>Seats cost ${20 + number // 1000}."
            visit, headers = Visit(URL, seen, Via.BROWSER), (("Content-Type", "text/html"),)
            source = Exchange(Request(URL), seen, Kind.DOCUMENT, 200, headers, Body(html.encode()))
            recorder.visit(visit)
            recorder.exchange(source, visit, Role.SOURCE)


def time_line() -> None:
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder))
        record_ticker(user)
        with Archive.open(user.archive_path) as archive:
            for label in ("the first time", "again"):
                report(
                    f"Folding {VERSIONS:,} versions, {label}",
                    lambda: strip(fold(compared_entries(archive, 1))),
                    Meter(folder),
                )
            report("  listing their visits", lambda: archive.visits.of_page(1))
            print(len(fold(compared_entries(archive, 1))), "rows")


if __name__ == "__main__":
    comparisons()
    time_line()
