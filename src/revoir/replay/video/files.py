"""One MP4 or WebM file of which a player fetched some ranges."""

import re
from collections.abc import Iterator

from revoir.replay.video.fetched import FetchedFile

_WEBM = b"\x1a\x45\xdf\xa3"
_CLUSTER = re.compile(rb"\x1f\x43\xb6\x75.{1,14}?\xe7", re.DOTALL)  # Its id, its size, and the id of its time stamp.
_FRAGMENT = re.compile(rb".{4}moof\0\0\0\x10mfhd", re.DOTALL)
_INDEX_OF_ONE_FRAGMENT = 52  # Bytes.


def is_container(file: FetchedFile) -> bool:
    """Whether it has the header of a file that can be played by itself."""
    start, data = file.spans[0] if file.spans else (0, b"")
    return start == 0 and (data.startswith(_WEBM) or any(box[4:8] == b"moov" for box in _header_boxes(data)))


def has_known_length(file: FetchedFile) -> bool:
    """For a fragmented MP4 with no index, FFmpeg gives the length of the fragments that are at hand."""
    boxes = list(_header_boxes(file.spans[0][1]))
    is_fragmented = any(box[4:8] == b"moov" and b"mvex" in box for box in boxes)
    is_indexed = any(box[4:8] == b"sidx" and len(box) > _INDEX_OF_ONE_FRAGMENT for box in boxes)
    return not is_fragmented or is_indexed or file.read() is not None


def runs_in(file: FetchedFile) -> list[list[bytes]]:
    """For each unbroken stretch, the parts that can be read as a file."""
    if not is_container(file):
        return []
    first, *later = (data for _, data in file.spans)
    if first.startswith(_WEBM):
        begins = _CLUSTER
        header = first[: found.start()] if (found := begins.search(first)) else first
    else:  # Without the index, whose offsets would mislead.
        begins, header = _FRAGMENT, b"".join(box for box in _header_boxes(first) if box[4:8] in (b"ftyp", b"moov"))
    runs = [[first], *([header, data[found.start() :]] for data in later if (found := begins.search(data)))]
    return runs if begins is _CLUSTER else [[*before, _without_cut_table(data)] for *before, data in runs]


def _without_cut_table(data: bytes) -> bytes:
    """FFmpeg refuses the whole of an MP4 that ends inside the table of a fragment."""
    at = 0
    while 8 <= (size := int.from_bytes(data[at : at + 4])) <= len(data) - at:
        at += size
    return data if data[at + 4 : at + 8] not in (b"moof", b"sidx") else data[:at]


def _header_boxes(data: bytes) -> Iterator[bytes]:
    at = 0
    while (
        data[4:8] == b"ftyp" and (size := int.from_bytes(data[at : at + 4])) >= 8 and data[at + 4 : at + 8] != b"moof"
    ):
        if data[at + 4 : at + 8] != b"mdat":
            yield data[at : at + size]
        at += size
