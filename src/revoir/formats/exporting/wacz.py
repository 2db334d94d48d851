"""WACZ 1.1.1: a zip of one WARC, its sorted index, the list of pages, and a manifest of their hashes."""

import gzip
import hashlib
import heapq
import io
import json
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from revoir.formats.exporting.export import Export
from revoir.formats.exporting.warc import SOFTWARE, Records, WarcWriter, Written, labelled
from revoir.model.addresses.urls import as_uri, surt, without_fragment
from revoir.model.moments import now, rfc3339, stamp
from revoir.model.packed import IdSet

_WARC = "data.warc.gz"
_RUN_LINES = 20_000


def write(job: Export, file: BinaryIO) -> None:
    index = _Index()
    with ZipFile(file, "w") as zipped:
        # Not deflated, so that a reader can fetch one record by its offset.
        with _member(zipped, f"archive/{_WARC}", ZIP_STORED) as warc:
            WarcWriter(job, Records(warc, compressed=True), index.add).run(_WARC)
        members = [warc, _add(zipped, "indexes/index.cdx", index.lines())]
        members.append(_add(zipped, "pages/pages.jsonl", _pages(job, index.exchange_ids)))
        package = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "software": SOFTWARE,
            "created": rfc3339(now()),
            "resources": [member.description() for member in members],
        }
        manifest = _add(zipped, "datapackage.json", [_line(package)]).description()
        _add(zipped, "datapackage-digest.json", [_line({"path": manifest["path"], "hash": manifest["hash"]})])


class _Member:
    def __init__(self, path: str, file: IO[bytes]) -> None:
        self._path = path
        self._file = file
        self._digest = hashlib.sha256()
        self._size = 0

    def write(self, data: bytes) -> None:
        self._digest.update(data)
        self._size += self._file.write(data)

    def description(self) -> dict[str, object]:
        name = self._path.rpartition("/")[2]
        return {"name": name, "path": self._path, "hash": labelled(self._digest.digest()), "bytes": self._size}


@contextmanager
def _member(zipped: ZipFile, path: str, compression: int) -> Iterator[_Member]:
    info = ZipInfo(path, time.localtime()[:6])
    info.compress_type = compression
    with zipped.open(info, "w", force_zip64=True) as file:
        yield _Member(path, file)


def _add(zipped: ZipFile, path: str, lines: Iterable[bytes]) -> _Member:
    with _member(zipped, path, ZIP_DEFLATED) as member:
        for line in lines:
            member.write(line)
    return member


class _Index:
    """CDXJ. Sorted runs wait compressed in memory, so that no list of URLs is left in a temporary folder."""

    def __init__(self) -> None:
        self.exchange_ids = IdSet()
        self._runs: list[bytes] = []
        self._lines: list[bytes] = []

    def add(self, written: Written) -> None:
        exchange = written.exchange
        self.exchange_ids.add(exchange.id)
        key = url = as_uri(exchange.url)
        if exchange.method != "GET":  # As Webrecorder's tools do, so that it never answers a GET.
            key += f"{'&' if '?' in url else '?'}__wb_method={exchange.method}"
        fields = {
            "url": url,
            "mime": "warc/revisit" if written.is_revisit else exchange.media_type or "unk",
            "status": str(written.status),
            "digest": labelled(written.sha256),
            "length": str(written.place.length),
            "offset": str(written.place.offset),
            "filename": _WARC,
        }
        if exchange.method != "GET":  # ReplayWeb.page makes its own key, from these fields.
            fields["method"] = exchange.method
        self._lines.append(f"{surt(key)} {stamp(exchange.seen)} ".encode() + _line(fields))
        if len(self._lines) == _RUN_LINES:
            self._runs.append(gzip.compress(b"".join(sorted(self._lines)), compresslevel=1))
            self._lines.clear()

    def lines(self) -> Iterable[bytes]:
        return heapq.merge(sorted(self._lines), *(gzip.GzipFile(fileobj=io.BytesIO(run)) for run in self._runs))


def _pages(job: Export, written: IdSet) -> Iterator[bytes]:
    """A single-page app's route is no entry: nothing was fetched at its URL, so no other tool could open it."""
    yield _line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"})
    for visit in job.chosen.visits():
        source = job.archive.visits.source(visit.id)
        if source and source.body and source.id in written and source.url == without_fragment(visit.url):
            shown = job.filter.visit(visit)
            yield _line(
                {"id": shown.uid.hex(), "url": as_uri(shown.url), "ts": rfc3339(shown.started), "title": shown.title}
            )


def _line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"
