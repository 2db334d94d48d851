"""Peak memory and time of `revoir import` on a large WARC, beside a small one and a bare read by warcio.

    python -m benchmarks.storage.import_warc [MEGABYTES]

A quarter of the file is one video. The rest is pages, each with four images of its own and a shared style sheet.
The memory and CPU time include the service's.
"""

import gzip
import random
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.processes import python_cost
from revoir.home.user import User
from tests.support.warcs import message, request, response

SITE = "https://crawl.example/"
MB = 1_000_000
BARE_READ = """
import sys, warcio
for record in warcio.ArchiveIterator(open(sys.argv[1], "rb")):
    while record.raw_stream.read(1 << 18): pass
"""


def write_warc(path: Path, size: int) -> None:
    chance = random.Random(1)
    with path.open("wb") as file:
        with gzip.GzipFile(fileobj=file, mode="wb", compresslevel=0) as member:
            head, megabytes = message("HTTP/1.1 200 OK", "Content-Type: video/mp4"), size // 4 // MB
            fields = ("WARC-Type: response", f"WARC-Target-URI: {SITE}film.mp4", "WARC-Date: 2020-01-01T00:00:00Z")
            member.write(message("WARC/1.1", *fields, f"Content-Length: {len(head) + megabytes * MB}", body=head))
            member.writelines(chance.randbytes(MB) for _ in range(megabytes))
            member.write(b"\r\n\r\n")
        number = 0
        while file.tell() < size:
            number += 1
            file.writelines(gzip.compress(record, 0) for record in page_records(number, chance))


def page_records(number: int, chance: random.Random) -> list[bytes]:
    date = datetime.fromtimestamp(1_600_000_000 + number, UTC).isoformat()
    page = f"{SITE}{number}/"
    source = f"<title>Page {number}</title><link rel=stylesheet href=/site.css>"
    source += "".join(f"<img src={image}.jpg><p>{chance.randbytes(2000).hex(' ', 4)}" for image in range(4))
    records = [response(page, source.encode(), date=date), request(page, date=date)]
    for url in (f"{page}{image}.jpg" for image in range(4)):
        records.append(response(url, chance.randbytes(120_000), "Content-Type: image/jpeg", date=date))
        records.append(request(url, f"Referer: {page}", date=date))
    if number == 1:
        records.append(response(f"{SITE}site.css", b"p { margin: 0 }", "Content-Type: text/css", date=date))
    return records


def measure(label: str, arguments: list[str], home: Path) -> None:
    seconds, processor, peak = python_cost(home, *arguments)
    print(f"{label}: peak {peak:.0f} MB, {seconds:.0f} s ({processor:.0f} s of CPU)", flush=True)


def main() -> None:
    largest = int(sys.argv[1]) if sys.argv[1:] else 2000
    for megabytes in (largest // 10, largest):
        with tempfile.TemporaryDirectory() as folder:
            write_warc(path := Path(folder, "crawl.warc.gz"), megabytes * MB)
            measure(f"{megabytes} MB, read by warcio", ["-c", BARE_READ, str(path)], Path(folder))
            User(Path(folder, "home")).change_settings(media_limits={"crawl.example": megabytes * MB})
            measure(f"{megabytes} MB, imported", ["-m", "revoir", "import", str(path)], Path(folder, "home"))


if __name__ == "__main__":
    main()
