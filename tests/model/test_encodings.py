import gzip
import random
import zlib

import brotli
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from revoir.model import limits
from revoir.model.errors import LimitError
from revoir.model.http.encodings import UndecodableError, decoded, only_decodable

ENCODERS = [
    ("gzip", gzip.compress),
    ("X-Gzip", lambda data: gzip.compress(data[:3]) + gzip.compress(data[3:])),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", zstandard.compress),
    ("zstd", lambda data: zstandard.compress(data[:3]) + zstandard.compress(data[3:])),
]


@given(st.binary(max_size=300), st.sampled_from([1, 3000]), st.lists(st.sampled_from(ENCODERS), max_size=3), st.data())
def test_any_stack_in_any_pieces_gives_the_bytes_back(unit, repeats, stack, data):
    wire = original = unit * repeats
    for _, encode in stack:
        wire = encode(wire)
    step = data.draw(st.sampled_from([1, 7, 10**6] if len(wire) < 5000 else [999, 10**6]))
    assert b"".join(decoded(in_pieces(wire, step), ", ".join(name for name, _ in stack))) == original


@pytest.mark.parametrize(("name", "encode"), ENCODERS)
def test_cut_and_false_streams_are_errors_and_an_empty_one_is_not(name, encode):
    with pytest.raises(UndecodableError, match="cut short"):
        list(decoded([encode(bytes(range(256)) * 9)[:-11]], name))
    with pytest.raises(UndecodableError):
        list(decoded([b"\xff" * 50], name))
    assert not any(decoded([b""], name))


def in_pieces(wire, step):
    return [wire[start : start + step] for start in range(0, len(wire), step)]


@pytest.mark.parametrize("step", [1, 7, 10**6])
def test_gzip_is_whole_when_its_data_is_whatever_its_header_and_footer(step):
    text = b"some text " * 99
    data = zlib.compress(text, wbits=-15)
    for start in (b"\x1f\x8b\x08\0" + bytes(6), b"\x1f\x8b\x08\x1e" + bytes(6) + b"\3\0a\0cname\0comment\0ck"):
        for footer in (b"", b"cut", b"a false footer"):
            assert b"".join(decoded(in_pieces(start + data + footer, step), "gzip")) == text
        for end in range(2, len(start + data)):
            with pytest.raises(UndecodableError, match="cut short"):
                list(decoded(in_pieces((start + data)[:end], step), "gzip"))


@pytest.mark.parametrize("size", [0, 10, 3_000_000])
@pytest.mark.parametrize("step", [999, 10**7])
def test_what_follows_brotli_is_ignored(size, step):
    text = random.Random(1).randbytes(size // 100) * 50 + bytes(size // 2)
    assert b"".join(decoded(in_pieces(brotli.compress(text, quality=4) + b"\r\nmore", step), "br")) == text


@pytest.mark.parametrize(("name", "encode"), ENCODERS)
def test_a_bomb_is_refused_in_bounded_pieces(name, encode, monkeypatch):
    monkeypatch.setattr(limits, "DECOMPRESSED_BYTES", limits.MIB)
    sizes = []
    with pytest.raises(LimitError, match="expands past"):
        sizes.extend(map(len, decoded([encode(bytes(20 * limits.MIB))], name)))
    assert sum(sizes) < 10 * limits.MIB


def test_labels():
    assert b"".join(decoded([b"plain"], "UTF-8, identity")) == b"plain"
    with pytest.raises(UndecodableError, match="dcb is not supported"):
        list(decoded([b"plain"], "dcb"))
    with pytest.raises(LimitError):
        list(decoded([b"plain"], "gzip," * 5))
    assert only_decodable("gzip,br;q=0.5") == "gzip,br;q=0.5"
    assert only_decodable("gzip, dcb, zstd, *") == "gzip, zstd"
    assert only_decodable("dcz") == "identity"
