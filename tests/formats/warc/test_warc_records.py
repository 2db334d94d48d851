import gzip
import io
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from revoir.formats.warc.exchanges import parse_date, parse_digest
from revoir.formats.warc.messages import _dechunked
from revoir.formats.warc.records import records
from revoir.model.errors import BadInputError
from revoir.model.moments import from_datetime
from tests.support.warcs import digest, gzipped, record

BLOCKS = [b"first\r\n\r\nWARC/1.0\r\n", b"", b"third" * 20]
RECORDS = [record("resource", "http://a.example/", block) for block in BLOCKS]


def read(data):
    blocks = []
    try:
        for one in records(io.BytesIO(data)):
            blocks.append(one.block.read())
    except BadInputError as error:
        return blocks, str(error)
    return blocks, None


@pytest.mark.parametrize("pack", [b"".join, gzipped])
def test_a_cut_at_any_byte_gives_the_whole_records_and_is_reported(pack):
    ends = [len(pack(RECORDS[:count])) for count in (1, 2, 3)]
    for cut in range(2, ends[-1]):
        blocks, problem = read(pack(RECORDS)[:cut])
        assert blocks == BLOCKS[: len(blocks)]
        assert len(blocks) >= sum(end <= cut for end in ends)
        assert problem or any(0 <= end - cut <= 4 for end in ends), cut


def test_an_altered_byte_in_a_gzip_member_never_gives_an_altered_block():
    data = gzipped(RECORDS)
    for at in range(len(data)):
        blocks, problem = read(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])
        assert blocks == BLOCKS[: len(blocks)], at
        assert problem or blocks == BLOCKS


def test_a_wrong_length_is_damage():
    blocks, problem = read(RECORDS[0] + RECORDS[2].replace(b"Length: 100", b"Length: 50"))
    assert blocks == BLOCKS[:1]
    assert "does not end where its length says" in problem


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("middle", [b"text/html", b"text/html; charset=x", b"text/html 200 abc - 0 x.arc"])
def test_arc_versions_1_and_2(pack, middle):
    data = b"filedesc://x.arc 0.0.0.0 19990101000000 text/plain 2\n1\n\n"
    data += b"http://a.example/a b 10.0.0.1 19990102030405 %s 5\nHello\n" % middle
    [_, page] = records(io.BytesIO(pack(data)))
    fields = [page.field(name) for name in ("warc-target-uri", "warc-date", "content-type")]
    assert (fields, page.block.read()) == (["http://a.example/a b", "19990102030405", "text/html"], b"Hello")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2014-02", "2014-02-01T00:00Z"),
        ("2014-02-10T01:02Z", "2014-02-10T01:02Z"),
        ("2014-02-10T00:00:01.123456789Z", "2014-02-10T00:00:01.123456Z"),
        ("2014-02-10T00:00:01.01Z", "2014-02-10T00:00:01.010Z"),
        ("2014-02-10T03:00:00+02:00", "2014-02-10T01:00Z"),
        ("20140210010203", "2014-02-10T01:02:03Z"),
        ("2014-13", None),
        ("", None),
    ],
)
def test_dates(text, expected):
    assert parse_date(text) == (expected and from_datetime(datetime.fromisoformat(expected)))


def test_a_digest_is_the_same_in_either_base():
    assert parse_digest(digest(b"")) == parse_digest("SHA-1:DA39A3EE5E6B4B0D3255BFEF95601890AFD80709")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.binary(min_size=1)), st.integers(1, 30))
def test_chunks_are_joined_however_the_bytes_arrive(parts, step):
    data = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in parts) + b"0\r\n\r\n"
    assert b"".join(_dechunked(data[at : at + step] for at in range(0, len(data), step))) == b"".join(parts)
