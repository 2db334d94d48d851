"""Other tools' real files, checked against warcio."""

import gzip
import io
import re
import zipfile
from collections import Counter

import brotli
import pytest
import zstandard
from warcio.archiveiterator import ArchiveIterator
from warcio.bufferedreaders import ChunkedDataReader

from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.model.gaps import lacks_content
from revoir.model.values import name_of
from tests.support.samples import sample
from tests.support.warcs import contents, exchanges, load

DECODERS = {
    "gzip": gzip.decompress,
    "br": brotli.decompress,
    "zstd": lambda data: zstandard.ZstdDecompressor().decompressobj().decompress(data),
}


def independent_bodies(data):
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as opened:
            for name in opened.namelist():
                if name.startswith("archive/") or name.endswith(".wacz"):
                    yield from independent_bodies(opened.read(name))
        return
    for record in ArchiveIterator(io.BytesIO(data), arc2warc=True):
        url, http = record.rec_headers["WARC-Target-URI"], record.http_headers
        if record.rec_type not in ("response", "resource") or url.startswith("metadata:"):
            continue
        is_chunked = http and http.get_header("transfer-encoding") == "chunked"
        body = (ChunkedDataReader(record.raw_stream) if is_chunked else record.raw_stream).read()
        if url.startswith("file:") and body.startswith(b"HTTP/"):  # warcio reads HTTP only under http URLs.
            body = body.partition(b"\r\n\r\n")[2]
        if not http or http.get_statuscode() != "0":
            yield DECODERS.get(http and http.get_header("content-encoding"), bytes)(body)


def differs_only_in_stand_ins(redacted, original):
    parts = re.split(rb"redacted-(?:[0-9a-f]{16}|password)(?:\.[\w-]+\.redacted)?", redacted)
    return len(parts) > 1 and re.fullmatch(rb"\S+?".join(map(re.escape, parts)), original)


def test_every_sample_gives_the_bodies_that_warcio_does_and_importing_again_adds_nothing(tmp_path):
    paths = [path for path in sample("").glob("*/*") if {".warc", ".arc", ".wacz"} & set(path.suffixes)]
    assert len(paths) >= 29
    for path in paths:
        user = User(tmp_path / path.name)
        assert load(user, path).problem is None, path
        with Archive.open(user.archive_path) as archive:
            sql = "SELECT exchange_id FROM captures WHERE body_record IS record OR record = ?"  # ARC has no ids.
            originals = {exchange_id for (exchange_id,) in archive.database.run(sql, (name_of(""),))}
            stored = [one for one in exchanges(archive) if one.id in originals and not lacks_content(one.error)]
            bodies = Counter(archive.bodies.read(one.body.id) for one in stored if one.body)
        data = path.read_bytes()
        if "non-chunked" in path.name:  # warcio refuses a file that is one gzip member.
            data = gzip.decompress(data)
        originals = Counter(independent_bodies(data))
        assert (bodies - originals).total() == (originals - bodies).total(), path
        for redacted in bodies - originals:
            assert any(differs_only_in_stand_ins(redacted, original) for original in originals - bodies), path
        before = contents(user)
        assert load(user, path).tally.new_visits == 0
        assert contents(user) == before, path


@pytest.mark.parametrize(
    "names",
    [("iana", "dupes"), ("example-url-agnostic-orig", "example-url-agnostic-revisit")],
    ids=["another file", "another URL"],
)
def test_revisits_resolve_in_either_order(tmp_path, names):
    paths = [sample(f"pywb/{name}.warc.gz") for name in names]
    one, other = User(tmp_path / "one"), User(tmp_path / "other")
    load(one, *paths)
    load(other, *reversed(paths))
    assert contents(one) == contents(other)
    assert not [row for row in contents(one)[0] if row[5]]


@pytest.mark.parametrize(
    ("name", "titles", "components"),
    [
        ("replayweb.page/example.wacz", ["Webrecorder"], 14),
        ("replayweb.page/iframetest.wacz", ["http://localhost:20000/"], 2),
        ("warcbench/after.wacz", ["High-Fidelity Web Capture of http://perma.test:8999/test.html"], 6),
        ("pywb/example.arc.gz", ["Example Domain"], 1),
    ],
)
def test_pages_get_their_titles_and_components(user, name, titles, components):
    load(user, sample(name))
    assert [(visit[3], visit[-1]) for visit in contents(user)[1]] == [(title, components) for title in titles]
