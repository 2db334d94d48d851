"""Stored size against per-body gzip -9, which is what a WARC holds. Needs python3.11-doc and apache2-doc.

python -m benchmarks.storage.space
"""

import gzip
import os
import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from revoir.archive.archive import Archive
from revoir.archive.bodies.compact import compact
from revoir.home.user import DEFAULT_USER, User
from revoir.model.http.body import Body
from revoir.model.moments import now
from revoir.model.values import Exchange, Kind, Request, Role, Via, Visit
from revoir.record.recorder import Recorder

PYTHON = Path("/usr/share/doc/python3.11/html")
APACHE = Path("/usr/share/doc/apache2-doc/manual/en")
Pages = list[tuple[str, bytes]]


def site(root: Path) -> Pages:
    """Every page once, in no helpful order."""
    paths = sorted(root.rglob("*.html"))
    random.Random(1).shuffle(paths)
    return [(f"https://docs.test/{path.relative_to(root)}", path.read_bytes()) for path in paths]


def versions(page: bytes) -> Iterator[tuple[str, bytes]]:
    """Thirty, each with five lines rewritten."""
    chance, lines = random.Random(1), page.splitlines()
    for _ in range(30):
        for _ in range(5):
            lines[chance.randrange(len(lines))] = f"<p>Edited: {chance.randbytes(20).hex()}</p>".encode()
        yield "https://docs.test/page.html", b"\n".join(lines)


def record(user: User, pages: Pages) -> None:
    with Recorder(user) as recorder:
        for url, data in pages:
            visit = Visit(url, now(), Via.BROWSER)
            recorder.visit(visit)
            headers = (("Content-Type", "text/html"),)
            recorder.exchange(
                Exchange(Request(url), now(), Kind.DOCUMENT, 200, headers, Body(data)), visit, Role.SOURCE
            )


def measure(name: str, pages: Pages) -> None:
    baseline = sum(len(gzip.compress(data, 9)) for data in {data for _, data in pages})
    with tempfile.TemporaryDirectory() as home:
        os.environ["REVOIR_HOME"] = home
        user = User.named(DEFAULT_USER)
        record(user, pages)
        with Archive.open(user.archive_path) as archive:
            before, started = archive.bodies.stored_bytes(), time.process_time()
            compact(archive)
            compacting = (time.process_time() - started) / len(pages)
            slowest = max(read_seconds(archive, data) for _, data in pages)
            print(
                f"| {name} | {len(pages)} | {baseline / 1e6:.2f} MB | {before / baseline:.2f} "
                f"| {archive.bodies.stored_bytes() / baseline:.3f} | {compacting * 1e3:.0f} ms "
                f"| {slowest * 1e3:.0f} ms |",
                flush=True,
            )


def read_seconds(archive: Archive, data: bytes) -> float:
    body_id = archive.bodies.find(Body(data).sha256)
    started = time.process_time()
    if body_id is None or archive.bodies.read(body_id) != data:
        raise SystemExit("A body did not read back.")
    return time.process_time() - started


def main() -> None:
    print("| Pages | Bodies | gzip -9 | As recorded | Compacted | CPU to compact one | Slowest read |")
    measure("Apache manual, seen once", site(APACHE))
    measure("30 versions of a 100 KB page", list(versions((PYTHON / "library/os.html").read_bytes()[:100_000])))
    large = b"".join(path.read_bytes() for path in sorted((PYTHON / "library").glob("*.html")))[:2_000_000]
    measure("30 versions of a 2 MB page", list(versions(large)))
    measure("Python manual, seen once", site(PYTHON))


if __name__ == "__main__":
    main()
