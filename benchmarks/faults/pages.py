"""Seeded pages to fill an archive with."""

import random
import time

from revoir.model.moments import now
from revoir.model.values import Kind, Role, Via, Visit
from revoir.record.recorder import Recorder
from tests.support import warcs
from tests.support.archives import exchange

URL = "https://a.test/"


def write_warc(path, sites, pages=20):
    """The pages of a site are alike, so that compacting has work to do."""
    records = []
    for site in sites:
        text = random.Random(site).randbytes(8000).hex(" ", 3)
        for number in range(pages):
            url = f"https://{site}/{number // 2}"
            body = f"<title>{number}</title><img src={url}.png><p>{text} {number}".encode()
            image, date = random.Random(url).randbytes(5000), f"{2000 + number % 2}-05-01T10:00:00Z"
            records.append(warcs.response(url, body, date=date))
            records.append(warcs.response(url + ".png", image, "Content-Type: image/png", date=date))
    path.write_bytes(b"".join(records))
    return path


def view(recorder, url, body):
    visit = Visit(url, now(), Via.BROWSER)
    recorder.visit(visit)
    recorder.exchange(
        exchange(url, body, visit.started, content_type="text/html", kind=Kind.DOCUMENT), visit, Role.SOURCE
    )


def browse(user, site, count):
    """Views up to 100 pages a second, and prints when each was handed over. Some bodies span several transactions."""
    with Recorder(user) as recorder:
        for number in range(count):
            url = f"https://{site}/{number}"
            view(recorder, url, random.Random(url).randbytes(5_000_000 if number % 100 == 30 else 5000))
            print(url, time.monotonic(), flush=True)
            time.sleep(0.01)


def written(folder, name, *pieces):
    with (folder / name).open("wb") as file:
        file.writelines(pieces)
    return folder / name
