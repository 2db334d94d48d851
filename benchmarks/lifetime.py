"""Archives of any size, quickly: a seed of 500 visits is recorded and indexed, then copied row by row.

The seed's pages are real text, from Debian's python3.11-doc and apache2-doc. Its history and components are made up.
Hosts, bodies and texts hold a mark that each copy replaces with its own, so copies are other sites, on later days,
with bodies and index entries of their own. They share only the libraries of one CDN. Nothing is compacted.
"""

import hashlib
import random
import re
from collections.abc import Iterator
from pathlib import Path

import zstandard

from revoir.archive.archive import Archive
from revoir.archive.deltas import QUICK_LEVEL
from revoir.archive.derived import digest_of_visit
from revoir.archive.search_index import SearchIndex, Text
from revoir.archive.writer import Writer
from revoir.home.user import User
from revoir.model.body import Body
from revoir.model.moments import DAY, now
from revoir.model.values import Exchange, Kind, Rendering, Request, Role, Via, Visit
from revoir.search.indexer import catch_up

SEED_VISITS = 500
MARK = "c00000"
RARE_WORD = f"rare{MARK}"  # On five pages, whatever the archive's size.
_BETWEEN_VISITS = 365 * DAY // 50_000
_MANUALS = (Path("/usr/share/doc/python3.11/html"), Path("/usr/share/doc/apache2-doc/manual/en"))
_PAGE_BYTES = range(5_000, 50_000)
_PAGES, _SITES = 300, 12
_TYPES = {
    Kind.DOCUMENT: "text/html; charset=utf-8",
    Kind.STYLE: "text/css",
    Kind.SCRIPT: "text/javascript",
    Kind.IMAGE: "image/png",
}


def build(user: User, visits: int) -> None:
    copies = visits // SEED_VISITS
    with Archive.open(user.archive_path) as archive:
        _record_seed(archive, now() - visits * _BETWEEN_VISITS)
        catch_up(archive)
        _multiply(archive, copies)
        archive.database.run("PRAGMA wal_checkpoint(TRUNCATE)")


def _real_pages(chance: random.Random) -> list[bytes]:
    paths = sorted(path for root in _MANUALS for path in root.rglob("*.html") if path.stat().st_size in _PAGE_BYTES)
    if len(paths) < _PAGES:
        raise SystemExit("Install python3.11-doc and apache2-doc.")
    return [path.read_bytes() for path in chance.sample(paths, _PAGES)]


def _record_seed(archive: Archive, start: int) -> None:
    """Two visits in five are revisits, and a third of those find the page edited."""
    chance = random.Random(1)
    pages = _real_pages(chance)
    order = [*range(_PAGES), *(int(_PAGES * chance.random() ** 3) for _ in range(SEED_VISITS - _PAGES))]
    chance.shuffle(order)
    edits = [0] * _PAGES
    with archive.write() as writer:
        for position, number in enumerate(order):
            edits[number] += chance.random() < 1 / 3
            words = f"<p>Edition {edits[number]} of {MARK} {RARE_WORD if number % 60 == 0 else ''}</p></body>"
            source = pages[number].replace(b"</body>", b"") + words.encode()
            title = re.search(r"<title>(.*?)</title>", source.decode(errors="replace"), re.DOTALL)
            url = f"https://site{number % _SITES}-{MARK}.example/pages/{number}.html"
            started, dwell = start + position * _BETWEEN_VISITS, chance.lognormvariate(3.8, 1.1)
            _record_visit(writer, Visit(url, started, Via.BROWSER, title[1] if title else "", dwell), source)


def _record_visit(writer: Writer, visit: Visit, source: bytes) -> None:
    writer.visit(visit)
    for offset, (url, kind, data) in enumerate([(visit.url, Kind.DOCUMENT, source), *_components(visit.url)]):
        headers = (("Content-Type", _TYPES[kind]), ("Cache-Control", "max-age=600"), ("Server", "nginx"))
        exchange = Exchange(Request(url), visit.started + offset * 1000, kind, 200, headers, Body(data))
        writer.exchange(exchange, visit.uid, Role.COMPONENT if offset else Role.SOURCE)
    html = re.sub(r"(?s)<script.*?</script>", "", source.decode(errors="replace"))
    writer.rendering(Rendering(f"{html}\n", visit.started + 1_000_000, None), visit.uid)


def _components(page: str) -> Iterator[tuple[str, Kind, bytes]]:
    """Thirty: 5 of the CDN, 20 of the site and 5 of the page. They are tiny, since rows are what is measured."""
    site = page.partition("/pages/")[0]
    named = [(f"https://cdn.example/{number}.js", Kind.SCRIPT) for number in range(5)]
    named += [(f"{site}/{number}.css", Kind.STYLE) for number in range(4)]
    named += [(f"{site}/{number}.js", Kind.SCRIPT) for number in range(6)]
    named += [(f"{site}/{number}.png", Kind.IMAGE) for number in range(10)]
    named += [(f"{page}.{number}.png", Kind.IMAGE) for number in range(5)]
    return ((url, kind, f"/* {url} */".encode()) for url, kind in named)


def _multiply(archive: Archive, copies: int) -> None:
    db, index = archive.database, SearchIndex(archive.database)
    bodies = [(body_id, archive.bodies.read(body_id)) for (body_id,) in db.run("SELECT id FROM bodies")]
    bodies = [(body_id, data) for body_id, data in bodies if MARK.encode() in data]
    sql = "SELECT id, id IN (SELECT label_id FROM appearances) FROM texts"
    texts = [(text_id, index.text(text_id), bool(is_label)) for text_id, is_label in db.run(sql)]
    terms = [Text.of(text).terms for _, text, _ in texts]
    prepare, copy = Path(__file__).with_suffix(".sql").read_text("utf-8").split("-- Each copy.")
    db.run("PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -1000000")
    db.run(prepare, {"mark": MARK})
    step = db.value("SELECT max(id) FROM exchanges")  # No table has more ids.
    compress = zstandard.ZstdCompressor(QUICK_LEVEL, write_checksum=True).compress
    with db.transaction():
        for number in range(1, copies):
            mark, ids = f"c{number:05}", number * step
            for body_id, seed in bodies:
                data = seed.replace(MARK.encode(), mark.encode())
                frame, sha256 = compress(data), hashlib.sha256(data).digest()
                row = (body_id + ids, sha256, len(data), len(frame), now())
                db.run("INSERT INTO bodies (id, sha256, size, stored_size, added) VALUES (?, ?, ?, ?, ?)", row)
                db.run("INSERT INTO chunks VALUES (?, 0, ?)", (body_id + ids, frame))
            for (text_id, text, is_label), words in zip(texts, terms, strict=True):
                data, column = text.replace(MARK, mark).encode(), "label" if is_label else "body"
                digest = hashlib.sha256(bytes([is_label]) + data).digest()[:16]
                db.run("INSERT INTO texts VALUES (?, ?, ?)", (text_id + ids, digest, compress(data)))
                sql = f"INSERT INTO text_index (rowid, {column}) VALUES (?, ?)"
                db.run(sql, (text_id + ids, words.replace(MARK, mark)))
            db.run(copy, {"mark": MARK, "new": mark, "ids": ids, "later": number * SEED_VISITS * _BETWEEN_VISITS})
            sql = "SELECT version_id, min(id) FROM visits WHERE id > ? GROUP BY +version_id"
            for version_id, visit_id in db.run(sql, (ids,)):
                db.run("UPDATE versions SET digest = ? WHERE id = ?", (digest_of_visit(db, visit_id), version_id))
