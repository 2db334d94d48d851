"""Damaging an archive as a disk would."""

import random

from revoir.archive.archive import Archive
from revoir.archive.compact import compact
from revoir.model.body import Body
from tests.support.archives import record_page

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
