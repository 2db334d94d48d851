"""The CPU time of opening one page with its components in the viewer: `python -m benchmarks.reading.replay [ROUNDS]`.

A page of the Python manual is recorded again and again with a small edit to it, its style sheet and its pictures, and
compacted. Its first visit is then stored whole, and its last at the end of the longest chain of deltas. Each round
starts a manager that has kept nothing, and asks it for what a browser would. The time includes the client's own.
"""

import re
import sys
import tempfile
import time
from html import unescape
from pathlib import Path
from statistics import median

from benchmarks.load import PAGES
from revoir.archive.archive import Archive
from revoir.archive.bodies.compact import compact
from revoir.archive.bodies.deltas import MAX_DEPTH, Deltas
from revoir.home.user import User
from revoir.model.values import Kind
from revoir.web import addresses
from revoir.web.server import Manager
from tests.archive.test_compact import versions
from tests.support.archives import at, exchange, record_page
from tests.support.servers.manager import Client

URL = "https://manual.test/"
PICTURES = 20
VISITS = MAX_DEPTH + 1
LIMIT_MS = 250


def record(user):
    page = re.sub(r"<link[^>]*>|<img[^>]*>", "", (PAGES / "library/functions.html").read_text())
    page += "<link rel=stylesheet href=style.css>" + "".join(f"<img src={n}.png>" for n in range(PICTURES))
    style = (PAGES / "_static/basic.css").read_text()
    for number, picture in enumerate(versions(VISITS, 30_000)):
        seen, page = at("2026") + number * 1000, page.replace(" the ", f" the {number} ", 1)
        parts = [exchange(f"{URL}style.css", f"{style}/* {number} */", seen, content_type="text/css", kind=Kind.STYLE)]
        parts += [
            exchange(f"{URL}{n}.png", b"%d%s" % (n, picture), seen, content_type="image/png", kind=Kind.IMAGE)
            for n in range(PICTURES)
        ]
        record_page(user, URL, page, seen, components={part.request.url: part for part in parts})
    record_page(user, f"{URL}other", "<p>Opened first, so that the templates are compiled.")


def open_page(client, visit):
    """Gives the number of requests."""
    replies = [client.navigate(addresses.visit(visit)), client.get(addresses.document(str(visit), addresses.SOURCE))]
    parts = re.findall(r'"(/replay/\d+/(?:style|image)\?[^"]*)"', replies[1].text)
    replies += [client.get(unescape(address)) for address in parts]
    assert {reply.status for reply in replies} == {200}
    return len(replies)


def cpu_ms(user, visit):
    with Manager(user, port=0) as manager:
        open_page(client := Client(manager.port, user.token()), VISITS + 1)
        before = time.process_time()
        assert open_page(client, visit) == PICTURES + 3
        return (time.process_time() - before) * 1000


def main(rounds=5):
    with tempfile.TemporaryDirectory() as folder:
        record(user := User(Path(folder)))
        with Archive.open(user.archive_path) as archive:
            compact(archive)
            chain = Deltas(archive.database).chain
            depths = {visit: len(chain(archive.visits.source(visit).body.id)) - 1 for visit in (1, VISITS)}
        times = {visit: median(cpu_ms(user, visit) for _ in range(rounds)) for visit in depths}
    for visit, depth in depths.items():
        print(f"Behind {depth} deltas: {times[visit]:.0f} ms of CPU; the limit is {LIMIT_MS} ms")
    return int(max(times.values()) > LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
