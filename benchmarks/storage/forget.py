"""Forgetting one page of a large archive: python -m benchmarks.storage.forget [PAGES]. VACUUM is the baseline."""

import os
import resource
import sys
import tempfile
import time
from pathlib import Path

from revoir.archive.archive import Archive
from revoir.archive.removal.forget import begin_forgetting, forgetting_steps
from revoir.archive.removal.forget_plan import plan_forgetting
from revoir.home.user import User
from revoir.model.http.body import Body
from revoir.model.retention.forgetting import parse_target
from revoir.model.values import Exchange, Kind, Request, Role, Via, Visit

_EXCHANGES_A_PAGE = 10


def fill(archive: Archive, pages: int) -> None:
    for number in range(pages):
        visit = Visit(f"https://site{number % 50}.test/{number}", number, Via.BROWSER)
        with archive.write() as writer:
            writer.visit(visit)
            for part in range(_EXCHANGES_A_PAGE):
                request = Request(f"{visit.url}/{part}" if part else visit.url, headers=(("Referer", visit.url),))
                exchange = Exchange(request, number, Kind.DOCUMENT, 200, (), Body(os.urandom(15_000)))
                writer.exchange(exchange, visit.uid, Role.EXTRA if part else Role.SOURCE)


def report(name: str, seconds: list[float]) -> None:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{name}: {sum(seconds):.1f} s, longest step {max(seconds):.1f} s, peak memory {peak:.0f} MiB")


def main(pages: int) -> None:
    with tempfile.TemporaryDirectory() as folder, Archive.open(User(Path(folder)).archive_path) as archive:
        fill(archive, pages)
        print(f"{pages * _EXCHANGES_A_PAGE:,} exchanges, {archive.database.path.stat().st_size / 1e6:.0f} MB")
        seconds, last = [], time.monotonic()
        begin_forgetting(archive, plan_forgetting(archive, parse_target("site1.test/1", None, archive.secrets)))
        for _ in forgetting_steps(archive):
            seconds.append(time.monotonic() - last)
            last = time.monotonic()
        report("forget", [*seconds, time.monotonic() - last])
        last = time.monotonic()
        archive.database.run("VACUUM")
        report("VACUUM", [time.monotonic() - last])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
