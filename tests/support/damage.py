"""Damaging an archive as a disk would."""

import random
from contextlib import suppress

from revoir.archive.archive import Archive
from revoir.archive.bodies.compact import compact
from revoir.model.errors import RevoirError
from revoir.model.http.body import Body
from revoir.model.values import Kind, Rendering, Role, Via, Visit
from revoir.record.recorder import Recorder
from revoir.replay.content import content_of
from revoir.search.indexer import catch_up
from tests.support.archives import at, exchange, record_page

PASSPHRASE = "correct horse battery"
TEXT = "<p>" + random.Random(1).randbytes(2000).hex()
BASE, DELTA, OTHER = "https://a.test/base", "https://a.test/delta", "https://b.test/"
PAGES = {BASE: TEXT, DELTA: TEXT + " fern", OTHER: "<p>other"}


def record_chain(user):
    """DELTA's source is stored against BASE's."""
    for url, source in PAGES.items():
        record_page(user, url, source)
    with Archive.open(user.archive_path) as archive:
        compact(archive)
        assert archive.database.run("SELECT id, base_id FROM bodies WHERE base_id") == [(2, 1)]


def flip_a_bit_of(user, data, position=0):
    """In the stored form of this body."""
    with Archive.open(user.archive_path) as archive:
        place = (archive.bodies.find(Body(data.encode() if isinstance(data, str) else data).sha256), position)
        frame = bytearray(archive.database.value("SELECT data FROM chunks WHERE (body_id, position) = (?, ?)", place))
        frame[len(frame) // 2] ^= 4
        archive.database.run("UPDATE chunks SET data = ? WHERE (body_id, position) = (?, ?)", (bytes(frame), *place))


def spoil_headers_of(user, url):
    with Archive.open(user.archive_path) as archive:
        sql = "UPDATE exchanges SET headers = substr(headers, 2) WHERE url_id = (SELECT id FROM urls WHERE url = ?)"
        archive.database.run(sql, (url,))


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def pages_of(user, tree, kind="leaf"):
    """The offsets in the file of a table's or an index's pages."""
    with Archive.open(user.archive_path) as archive:
        sql = "SELECT (pageno - 1) * 4096 FROM dbstat WHERE name = ? AND pagetype = ?"
        return [offset for (offset,) in archive.database.run(sql, (tree, kind))]


def fill(user, pages=60):
    """Two versions of each page, as deltas, with pictures, renderings and notes. Returns what each URL last gave."""
    generator, stored = random.Random(3), {}
    with Recorder(user) as recorder:
        for number in range(pages):
            url, text = f"https://site{number % 3}.test/page{number}", generator.randbytes(400).hex()
            stored[f"{url}.png"] = generator.randbytes(generator.choice([50, 600, 9000]))
            for year in ("2025", "2026"):
                stored[url] = f"<p>word{number} {text} {year}".encode()
                recorder.visit(visit := Visit(url, at(year) + number * 10**7, Via.BROWSER, title=f"Page {number}"))
                recorder.exchange(exchange(url, stored[url], visit.started, kind=Kind.DOCUMENT), visit, Role.SOURCE)
                recorder.exchange(
                    exchange(f"{url}.png", stored[f"{url}.png"], visit.started + 1), visit, Role.COMPONENT
                )
                recorder.rendering(Rendering(stored[url].decode() + " shown", visit.started + 1000), visit)
    with Archive.open(user.archive_path) as archive:
        archive.database.run("INSERT INTO notes SELECT id, 'a note', 1 FROM pages WHERE id % 10 = 0")
        compact(archive)
        catch_up(archive)
    return stored


def readable(user, stored):
    """Those URLs that give bytes. They must be the right ones: those stored, or the earlier version under its date."""
    found = set()
    with Archive.open(user.archive_path) as archive:
        for url, data in stored.items():
            with suppress(RevoirError):
                if (last := archive.exchanges.last(url)) and (content := content_of(archive, last)):
                    assert content.read() == (data if last.seen >= at("2026") else data.replace(b" 2026", b" 2025")), (
                        url
                    )
                    found.add(url)
    return found
