"""Archives of any size, quickly: a seed of 500 visits is recorded and indexed, then copied row by row.

The seed's pages are real text, from Debian's python3.11-doc and apache2-doc. Its history and components are made up.
Hosts, bodies and texts hold a mark that each copy replaces with its own, so copies are other sites, on later days,
with bodies, words and index entries of their own. All copies share a CDN, and visit the same few front pages, whose
histories grow with the archive. Nothing is compacted.
"""

import hashlib
import json
import random
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import apsw
import zstandard

from benchmarks.processes import end_service
from revoir.archive.archive import Archive
from revoir.archive.bodies.deltas import QUICK_LEVEL
from revoir.archive.fulltext.index import SearchIndex, Text
from revoir.archive.statistics.sums import catch_up_sums
from revoir.archive.write.derived import digest_of_visit
from revoir.archive.write.writer import Writer
from revoir.home.user import User
from revoir.model.http.body import Body
from revoir.model.http.headers import Headers
from revoir.model.moments import DAY, now
from revoir.model.values import Exchange, Kind, Rendering, Request, Role, Via, Visit
from revoir.search.indexer import catch_up

WORK = Path(__file__).parent / ".work" / "scale"
SEED_VISITS = 500
MARK = "c00000"
RARE_WORD = f"rare{MARK}"  # On five pages, whatever the archive's size.
_BETWEEN_VISITS = 365 * DAY // 50_000
_MANUALS = (Path("/usr/share/doc/python3.11/html"), Path("/usr/share/doc/apache2-doc/manual/en"))
_PAGE_BYTES = range(5_000, 50_000)
_PAGES, _SITES = 300, 12
_FRONT_PAGES = (25, 12, 7, 4, 2)  # Their visits in each copy.
LONGEST_HISTORY = "https://front0.example/"
_NEW_WORDS = 10  # On each page, as names and numbers are.
_PAGES_FOR_A_TAG = 100
_BROWSER = (
    ("Accept-Encoding", "gzip, deflate, br, zstd"),
    ("Accept-Language", "en-US,en;q=0.9"),
    ("User-Agent", "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0"),
)
_TYPES = {
    Kind.DOCUMENT: "text/html; charset=utf-8",
    Kind.STYLE: "text/css",
    Kind.SCRIPT: "text/javascript",
    Kind.IMAGE: "image/png",
}


def archive_of(visits: int) -> User:
    """Kept until this recipe or the definition of one of its tables changes."""
    recipe = b"".join(Path(__file__).with_suffix(suffix).read_bytes() for suffix in (".py", ".sql"))
    home = WORK / f"{visits}-{hashlib.sha256(recipe).hexdigest()[:8]}"
    if home.exists() and _follow_schema(User(home)):
        return User(home)
    for stale in WORK.glob(f"{visits}-*"):
        shutil.rmtree(stale)
    draft, started = WORK / f"{visits}-draft", time.monotonic()
    draft.mkdir(parents=True)
    _build(User(draft), visits)
    end_service(draft)
    draft.rename(home)
    print(f"Built {visits:,} visits in {time.monotonic() - started:.0f} s.", flush=True)
    return User(home)


def _follow_schema(user: User) -> bool:
    """Gives a kept archive today's indexes, triggers, views and new tables. False if one of its tables has changed."""
    sql = "SELECT type, name, sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY rowid"
    with tempfile.TemporaryDirectory() as folder, Archive.open(User(Path(folder)).archive_path) as blank:
        wanted = blank.database.run(sql)
    with Archive.open(user.archive_path) as archive, archive.database.transaction():
        held = archive.database.run(sql)
        outdated = [entry for entry in held if entry not in wanted]
        if any(kind == "table" for kind, _, _ in outdated):
            return False
        for kind, name, _ in outdated:
            archive.database.run(f"DROP {kind} {name}")
        for _, _, create in (entry for entry in wanted if entry not in held):
            archive.database.run(create)
    return True


def _build(user: User, visits: int) -> None:
    with Archive.open(user.archive_path) as archive:
        db = archive.database
        _record_seed(archive, now() - visits * _BETWEEN_VISITS)
        catch_up(archive)
        db.run("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -1000000")
        _multiply(archive, visits // SEED_VISITS)
        catch_up_sums(archive)
        db.run("PRAGMA journal_mode = WAL")
        archive.annotations.tag(archive.pages.ids()[::_PAGES_FOR_A_TAG], ["kept"])
        catch_up(archive)
        db.run("PRAGMA wal_checkpoint(TRUNCATE)")


def _real_pages(chance: random.Random) -> list[bytes]:
    paths = sorted(path for root in _MANUALS for path in root.rglob("*.html") if path.stat().st_size in _PAGE_BYTES)
    if len(paths) < _PAGES:
        raise SystemExit("Install python3.11-doc and apache2-doc.")
    return [path.read_bytes() for path in chance.sample(paths, _PAGES)]


def _record_seed(archive: Archive, start: int) -> None:
    """A front page is new at each visit. A third of other revisits find the page edited. Half of all follow a link."""
    chance = random.Random(1)
    pages = _real_pages(chance)
    words = sorted({word.decode() for page in pages for word in re.findall(rb"\b[a-z]{5,12}\b", page)})
    own_words = [" ".join(word + MARK for word in chance.sample(words, _NEW_WORDS)) for _ in pages]
    fronts = len(_FRONT_PAGES)
    order = [*(number for number, count in enumerate(_FRONT_PAGES) for _ in range(count)), *range(fronts, _PAGES)]
    order += (fronts + int((_PAGES - fronts) * chance.random() ** 3) for _ in range(SEED_VISITS - len(order)))
    chance.shuffle(order)
    edits, previous = [0] * _PAGES, None
    with archive.write() as writer:
        for position, number in enumerate(order):
            edits[number] += number < fronts or chance.random() < 1 / 3
            added = f"Edition {edits[number]} of {MARK} {own_words[number]} {RARE_WORD if number % 60 == 59 else ''}"
            source = pages[number].replace(b"</body>", b"") + f"<p>{added}</p></body>".encode()
            url, title = _address_and_title(number, source)
            started, dwell = start + position * _BETWEEN_VISITS, chance.lognormvariate(3.8, 1.1)
            visit = Visit(url, started, Via.BROWSER, title, dwell, led_by=chance.choice([previous, None]))
            _record_visit(writer, visit, source)
            previous = visit.uid


def _address_and_title(number: int, source: bytes) -> tuple[str, str]:
    if number < len(_FRONT_PAGES):
        return f"https://front{number}.example/", f"News of {MARK}"
    title = re.search(r"<title>(.*?)</title>", source.decode(errors="replace"), re.DOTALL)
    return f"https://site{number % _SITES}-{MARK}.example/pages/{number}.html", title[1] if title else ""


def _record_visit(writer: Writer, visit: Visit, source: bytes) -> None:
    writer.visit(visit)
    for offset, (url, kind, data) in enumerate([(visit.url, Kind.DOCUMENT, source), *_components(visit.url)]):
        request, seen = Request(url, "GET", _BROWSER), visit.started + offset * 1000
        exchange = Exchange(request, seen, kind, 200, _headers(kind, data), Body(data))
        writer.exchange(exchange, visit.uid, Role.COMPONENT if offset else Role.SOURCE)
    html = re.sub(r"(?s)<script.*?</script>", "", source.decode(errors="replace"))
    writer.rendering(Rendering(f"{html}\n", visit.started + 1_000_000, None), visit.uid)


def _headers(kind: Kind, data: bytes) -> Headers:
    return (
        ("Content-Type", _TYPES[kind]),
        ("Content-Length", str(len(data))),
        ("Cache-Control", "max-age=600"),
        ("ETag", f'"{hashlib.sha256(data).hexdigest()[:16]}"'),
        ("Server", "nginx"),
    )


def _components(page: str) -> Iterator[tuple[str, Kind, bytes]]:
    """Thirty: 5 of the CDN, 20 of the site and 5 of the page. They are tiny, since rows are what is measured."""
    site = page.partition("/pages/")[0].rstrip("/")
    named = [(f"https://cdn.example/{number}.js", Kind.SCRIPT) for number in range(5)]
    named += [(f"{site}/{number}.css", Kind.STYLE) for number in range(4)]
    named += [(f"{site}/{number}.js", Kind.SCRIPT) for number in range(6)]
    named += [(f"{site}/{number}.png", Kind.IMAGE) for number in range(10)]
    named += [(f"{page}{MARK}-{number}.png", Kind.IMAGE) for number in range(5)]
    return ((url, kind, f"/* {url} */".encode()) for url, kind in named)


def _multiply(archive: Archive, copies: int) -> None:
    db, index = archive.database, SearchIndex(archive.database)
    bodies = [(body_id, archive.bodies.read(body_id)) for (body_id,) in db.run("SELECT id FROM bodies")]
    bodies = [(body_id, data) for body_id, data in bodies if MARK.encode() in data]
    sql = "SELECT id, id IN (SELECT label_id FROM appearances) FROM texts"
    texts = [(text_id, index.text(text_id), bool(is_label)) for text_id, is_label in db.run(sql)]
    terms = [Text.of(text).terms for _, text, _ in texts]
    prepare, copy, finish = re.split(
        "-- Each copy.|-- At the end.", Path(__file__).with_suffix(".sql").read_text("utf-8")
    )
    db.run("PRAGMA foreign_keys = OFF")
    db.connection.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0)
    db.connection.create_scalar_function("copied_uid", _copied_uid)
    db.run(prepare, {"mark": MARK, "bodies": json.dumps([body_id for body_id, _ in bodies])})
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
        db.run(finish)
    db.connection.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 1)


def _copied_uid(uid: bytes | None, ids: int) -> bytes | None:
    return uid and hashlib.sha256(uid + str(ids).encode()).digest()[: len(uid)]
