"""What a visit fetched, as files that may have holes, and the plan that says which of their bytes make one stream."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from revoir.model.addresses.playback import file_key, file_pairs, file_url
from revoir.model.addresses.urls import absolute, lookup_key, without_fragment
from revoir.model.redaction.stand_ins import are_alike


class FetchedPiece(NamedTuple):
    """One response. `size` is that of the whole file, if it is known."""

    url: str
    start: int = 0
    data: bytes = b""
    size: int | None = None
    problem: str | None = None
    moved_to: str | None = None


@dataclass(eq=False)
class FetchedFile:
    pieces: list[FetchedPiece] = field(default_factory=list)  # The earliest first.

    @property
    def url(self) -> str:
        return file_url(self.pieces[0].url)

    @property
    def editions(self) -> list[bytes]:
        """Each different whole answer. A live manifest has many."""
        return list(dict.fromkeys(one.data for one in self.pieces if one.data and len(one.data) == one.size))

    @property
    def problem(self) -> str | None:
        return next((one.problem for one in reversed(self.pieces) if one.problem), None)

    @cached_property
    def spans(self) -> list[tuple[int, bytes]]:
        """The unbroken stretches, each with its offset."""
        if editions := self.editions:
            return [(0, editions[-1])]
        spans: list[tuple[int, bytearray]] = []
        for piece in sorted((one for one in self.pieces if one.data), key=lambda one: one.start):
            if not spans or piece.start > spans[-1][0] + len(spans[-1][1]):
                spans.append((piece.start, bytearray()))
            start, data = spans[-1]
            data += piece.data[start + len(data) - piece.start :]
        return [(start, bytes(data)) for start, data in spans]

    def read(self, wanted: range | None = None) -> bytes | None:
        """These bytes, or the whole file. None unless all of them are there."""
        wanted = wanted or range(next((one.size for one in reversed(self.pieces) if one.size), 0))
        for start, data in self.spans if wanted else ():
            if start <= wanted.start and wanted.stop <= start + len(data):
                return data[wanted.start - start : wanted.stop - start]
        return None


@dataclass(frozen=True, slots=True)
class SegmentRun:
    """Segments that follow each other with no hole, after their header.

    Time stamps start afresh in each `period`. Less `offset` seconds, they agree among that period's runs.
    """

    parts: list[bytes]
    period: int = 0
    offset: float = 0


@dataclass
class StreamPlan:
    """`kinds` says whether it is known to have "audio" and "video". `is_all` says that no segment is missing."""

    urls: list[str]
    runs: list[SegmentRun] = field(default_factory=list)
    duration: float | None = None
    kinds: set[str] = field(default_factory=set)
    is_all: bool = False
    is_encrypted: bool = False
    files: set[FetchedFile] = field(default_factory=set)
    problem: str | None = None


class FetchedFiles:
    def __init__(self, pieces: Iterable[FetchedPiece]) -> None:
        self._by_key: dict[str, FetchedFile] = defaultdict(FetchedFile)
        for piece in pieces:
            # Time stamps in a query may be all that tells two segments apart, so no value counts as volatile here.
            self._by_key[lookup_key(file_url(piece.url))].pieces.append(piece)
        self.files = list(self._by_key.values())
        self._by_name: dict[str, list[FetchedFile]] = defaultdict(list)
        for file in self.files:
            self._by_name[_name(file.url)].append(file)

    def find(self, base: str, reference: str) -> FetchedFile | None:
        """The file that a manifest names, at the end of any redirects."""
        url, passed = absolute(base, reference), set()
        while url and (file := self._at(without_fragment(url))) and file not in passed:
            if not (url := file.pieces[-1].moved_to):
                return file
            passed.add(file)
        return None

    def editions(self, file: FetchedFile) -> list[FetchedFile]:
        """A manifest may be fetched again with another cache buster."""
        key = file_key(file.url)
        return [other for other in self._by_name[_name(file.url)] if file_key(other.url) == key]

    def _at(self, url: str) -> FetchedFile | None:
        if exact := self._by_key.get(lookup_key(file_url(url))):
            return exact
        return next((file for file in self._by_name.get(_name(url), ()) if _was_asked_as(url, file.url)), None)


def _name(url: str) -> str:
    return lookup_key(url.partition("?")[0]).rpartition("/")[2]


def _was_asked_as(named: str, stored: str) -> bool:
    """Players add to the query, and the archive replaces a token in the address with a stand-in."""
    if not are_alike(*(lookup_key(url.partition("?")[0]) for url in (named, stored))):
        return False
    values = dict(file_pairs(stored))
    return all(name in values and are_alike(value, values[name]) for name, value in file_pairs(named))


def runs_of(segments: Iterable[tuple[bytes | None, bytes | None, int]], offset: float = 0) -> list[SegmentRun]:
    """From each segment's header, bytes and period, in order. None stands for what is missing."""
    runs: list[SegmentRun] = []
    last = None
    for head, data, period in segments:
        if head is None or data is None:
            last = None
        elif last == (head, period):
            runs[-1].parts.append(data)
        else:
            runs.append(SegmentRun([head, data], period, offset))
            last = (head, period)
    return runs
