"""Working through the index's queue. Text is read outside any transaction; each job is one short write."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import TypeVar
from urllib.parse import unquote

from revoir.archive.archive import Archive
from revoir.archive.search_index import Appearance, Job, Place, SearchIndex, Text, noticing_damage
from revoir.model import limits
from revoir.model.errors import DamageError, NotStoredError
from revoir.model.stored import StoredExchange, StoredVisit
from revoir.model.urls import lookup_key, without_fragment
from revoir.search.extractor import Extractor
from revoir.search.markup import UTF8_HTML
from revoir.search.text import source_bytes

_Result = TypeVar("_Result")
_UTF8_TEXT = "text/plain; charset=utf-8"
_NO_TEXT = Text.of("")


def catch_up(archive: Archive, seconds: float = float("inf")) -> None:
    """Indexes what is queued now. No new job starts after `seconds`."""
    deadline = time.monotonic() + seconds
    with closing(Extractor()) as extractor:
        rebuilding(archive, lambda: Indexer(archive, extractor).work(lambda: time.monotonic() < deadline))


def rebuilding(archive: Archive, action: Callable[[], _Result]) -> _Result:
    """If the action finds the index damaged, queues everything anew and runs it once more."""
    try:
        with noticing_damage():
            return action()
    except DamageError:
        SearchIndex(archive.database).reset()
    with noticing_damage():
        return action()


class Indexer:
    def __init__(self, archive: Archive, extractor: Extractor) -> None:
        self._archive = archive
        self._extractor = extractor
        self._index = SearchIndex(archive.database)

    def work(self, may_go_on: Callable[[], bool]) -> None:
        # Jobs that come later are left, or this would never end while a busy page is being recorded.
        last = self._index.last_job_id()
        while may_go_on() and (job := self._index.next_job(last)):
            self._do(job)

    def _do(self, job: Job) -> None:
        if job.kind == "text":
            self._index.remove_text(job)
        elif job.kind == "page":
            self._index.put_annotations(job)
        elif visit := self._archive.visits.get(job.item_id):
            label = Text.of(f"{visit.title}\n{unquote(visit.url.partition('://')[2])}", is_label=True)
            self._index.put_visit(job, visit, label, list(self._appearances(visit)))
        else:
            self._index.skip(job)

    def _appearances(self, visit: StoredVisit) -> Iterator[Appearance]:
        """Always the source, even with no text, so that the visit is found by its title and URL."""
        visits, read = self._archive.visits, self._archive.bodies.read
        source, renderings = None, visits.renderings(visit.id)
        with suppress(DamageError):  # Its headers are for `revoir verify` to report; a rebuild would not mend them.
            source = visits.source(visit.id)
        published = source.published if source else visit.started
        found: tuple[Text | int, bytes | None] = (_NO_TEXT, None)
        if source and source.body and not (renderings and _is_route(visit, source)):
            whole_id = None if source.status == 206 else source.body.id
            found = self._text(whole_id, source.content_type, partial(source_bytes, self._archive, source))
        yield Appearance(Place.SOURCE, 0, visit.started, published, *found)
        for rendering in renderings:
            if rendering.body.size <= limits.PARSED_BYTES:
                found = self._text(rendering.body.id, UTF8_HTML, partial(read, rendering.body.id))
                yield Appearance(Place.RENDERING, rendering.id, rendering.taken, published, *found)
        for dropped_id, seen, body_id in self._index.dropped_bodies(visit.id):
            found = self._text(body_id, _UTF8_TEXT, partial(read, body_id))
            yield Appearance(Place.DROPPED, dropped_id, seen, published, *found)

    def _text(
        self, body_id: int | None, content_type: str | None, read: Callable[[], bytes]
    ) -> tuple[Text | int, bytes | None]:
        origin = hashlib.sha256(ascii((body_id, content_type)).encode()).digest()[:10] if body_id else None
        if origin and (known := self._index.text_from(origin)):
            return known, origin
        try:
            data = read()
        except (NotStoredError, DamageError):  # Replaced, incomplete, or for `revoir verify` to report.
            return _NO_TEXT, None
        return Text.of(*self._extractor.extract(data, content_type)) if data else _NO_TEXT, origin


def _is_route(visit: StoredVisit, source: StoredExchange) -> bool:
    """A route shares the source of the page that it came from, whose text is not its own."""
    return lookup_key(without_fragment(visit.url)) != lookup_key(without_fragment(source.url))
