"""Working through the index's queue. Text is read outside any transaction; a few jobs make one short write."""

import hashlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar
from urllib.parse import unquote

from revoir.archive.archive import Archive
from revoir.archive.fulltext.index import Appearance, Failure, IndexJob, Place, Text, VisitTexts, noticing_damage
from revoir.archive.fulltext.queries import is_behind
from revoir.home.error_log import ErrorLog
from revoir.model import limits
from revoir.model.addresses.urls import lookup_key, without_fragment
from revoir.model.errors import DamageError, LimitError, NotStoredError
from revoir.model.moments import BEGINNING, MINUTE, now
from revoir.model.stored import StoredExchange, StoredVisit
from revoir.model.values import DroppedText, Kind
from revoir.protocol.calls import Job, in_service, owner_of
from revoir.search.text import UTF8_HTML, Extracted, Extractor, source_bytes
from revoir.system.child import ChildFailedError

_Result = TypeVar("_Result")
_UTF8_TEXT = "text/plain; charset=utf-8"
_BATCH_SECONDS = 0.1
_AFTER_A_TIME_OUT = 10 * MINUTE  # A crash is tried again at once, but a search must not wait for this twice.
_NO_TEXT = Text.of("")
_SHORTEST_SHARED = 1000
_LARGEST_CHANGE = 0.25


class _Part(NamedTuple):
    """A body that gives text. `body_id` is None if it has to be joined from pieces."""

    body_id: int | None
    content_type: str | None
    read: Callable[[], bytes]


class Indexing:
    """An archive's one indexer, for the scheduler and for searches that wait."""

    def __init__(self, job: Job) -> None:
        self._archive, self._extractor = job.archive, Extractor(ErrorLog(job.user).add)
        self._indexer = Indexer(job.archive, self._extractor)
        self._working = threading.Lock()
        self._is_awaited = False

    def work(self, may_go_on: Callable[[], bool]) -> None:
        with self._working:
            self._work_or_rebuild(lambda: may_go_on() and not self._is_awaited)

    def catch_up(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self._before_the_scheduler(seconds, lambda: self._work_or_rebuild(lambda: time.monotonic() < deadline))

    def reset(self) -> None:
        self._before_the_scheduler(math.inf, self._reset)

    def interrupt(self) -> None:
        self._extractor.interrupt()

    def close(self) -> None:
        self._extractor.close()

    def _before_the_scheduler(self, seconds: float, action: Callable[[], None]) -> None:
        self._is_awaited = True
        has_turn = self._working.acquire(timeout=min(seconds, threading.TIMEOUT_MAX))
        self._is_awaited = False
        if has_turn:
            try:
                action()
            finally:
                self._working.release()

    def _work_or_rebuild(self, may_go_on: Callable[[], bool]) -> None:
        rebuilding(lambda: self._indexer.work(may_go_on), self._reset)

    def _reset(self) -> None:
        self._archive.search_index.reset()
        self._indexer = Indexer(self._archive, self._extractor)  # It has not given up on any body.


@in_service
def index_queued(job: Job, seconds: float = math.inf) -> None:
    """No new item starts after `seconds`."""
    job.one(Indexing).catch_up(seconds)


@in_service
def reset_index(job: Job) -> None:
    """Empties the index, and queues everything."""
    job.one(Indexing).reset()


def catch_up(archive: Archive, seconds: float = math.inf) -> None:
    """As `index_queued`, but the service is left alone unless there is something to do."""
    if seconds > 0 and is_behind(archive):
        index_queued(owner_of(archive), seconds)


def rebuilding(action: Callable[[], _Result], reset: Callable[[], None]) -> _Result:
    """If the action finds the index damaged, resets it and runs the action once more."""
    try:
        with noticing_damage():
            return action()
    except DamageError:
        reset()
    with noticing_damage():
        return action()


class Indexer:
    def __init__(self, archive: Archive, extractor: Extractor) -> None:
        self._archive = archive
        self._extractor = extractor
        self._index = archive.search_index
        self._unwritten: dict[bytes | None, Text] = {}  # The batch's new texts, by origin.
        self._limits: dict[bytes | None, Failure | None] = {}  # Those that they met.
        self._failed: dict[object, tuple[int, Failure]] = {}  # When and why, by body, which many visits may share.
        self._failure: Failure | None = None  # Of the visit in hand.

    def work(self, may_go_on: Callable[[], bool]) -> None:
        self._failed = {body: (when, why) for body, (when, why) in self._failed.items() if 0 <= now() - when < why.wait}
        self._index.finish_reset()
        self._index.queue_retries()
        # Jobs that come later are left, or this would never end while a busy page is being recorded.
        last = self._index.last_job_id()
        while (jobs := self._index.next_jobs(last)) and self._do_some(jobs, may_go_on):
            pass

    def _do_some(self, jobs: list[IndexJob], may_go_on: Callable[[], bool]) -> bool:
        """As many as make one short write. False if told to stop."""
        batch: list[tuple[IndexJob, VisitTexts | None]] = []
        self._unwritten.clear()
        self._limits.clear()
        deadline = time.monotonic() + _BATCH_SECONDS
        for job in jobs:
            if not (goes_on := may_go_on()):
                break
            batch.append((job, self._visit_texts(job.item_id) if job.kind == "visit" else None))
            if time.monotonic() > deadline:
                break
        if batch:
            self._index.finish(batch)
        return goes_on

    def _visit_texts(self, visit_id: int) -> VisitTexts | None:
        if not (visit := self._archive.visits.get(visit_id)):
            return None
        label = Text.of(f"{visit.title}\n{unquote(visit.url.partition('://')[2])}", is_label=True)
        self._failure = None
        appearances = list(self._appearances(visit))
        return VisitTexts(visit, label, appearances, self._failure)

    def _appearances(self, visit: StoredVisit) -> Iterator[Appearance]:
        """Always the source, even with no text, so that the visit is found by its title and URL."""
        visits, bodies = self._archive.visits, self._archive.bodies
        source, renderings = visits.source(visit.id), visits.states.since(visit.id, BEGINNING, 1)
        published = source.published if source else visit.started
        found: tuple[Text | int, bytes | None] = (_NO_TEXT, None)
        if source and source.body and not (renderings and _is_route(visit, source)):
            frames = [] if renderings else self._frames(visit)  # A rendering holds its frames.
            found = self._text(*map(self._part, [source, *frames]))
        yield Appearance(Place.SOURCE, 0, visit.started, published, *found)
        shared: Text | int | None = self._index.shared_text_id(visit.id)
        for place, place_id, seen, body_id in self._index.unread(visit.id):
            content_type, read = (_UTF8_TEXT, self._dropped) if place is Place.DROPPED else (UTF8_HTML, bodies.read)
            text, origin = self._text(_Part(body_id, content_type, partial(read, body_id)))
            change = None
            if place is Place.RENDERING:
                text, change = self._as_delta(text, shared)
                shared = text
            yield Appearance(place, place_id, seen, published, text, origin, change)

    def _dropped(self, body_id: int) -> bytes:
        return "\n".join(DroppedText(self._archive.bodies.read(body_id).decode(errors="replace"), 0).lines).encode()

    def _as_delta(self, text: Text | int, shared: Text | int | None) -> tuple[Text | int, Text | None]:
        if shared is None or isinstance(text, int):
            return text, None
        before = self._index.text(shared) if isinstance(shared, int) else shared.plain
        common, change = _split_text(text.plain, before)
        return (shared if common == before else Text.of(common), Text.of(change)) if change else (text, None)

    def _frames(self, visit: StoredVisit) -> list[StoredExchange]:
        """Each distinct one, for as long as they fit in the limit of one document."""
        frames: dict[int, StoredExchange] = {}
        room = limits.PARSED_BYTES
        for frame in (component.exchange for component in self._archive.visits.components(visit.id, Kind.FRAME)):
            body = frame.body if frame.status == 200 else None
            if body and body.id not in frames and body.size <= room:
                frames[body.id], room = frame, room - body.size
            elif body and body.id not in frames:
                self._failure = Failure.of_limit(f"its frames are over the limit of {limits.PARSED_BYTES >> 20} MiB")
        return list(frames.values())

    def _part(self, exchange: StoredExchange) -> _Part:
        whole_id = exchange.body.id if exchange.body and exchange.status != 206 else None
        return _Part(whole_id, exchange.content_type, partial(source_bytes, self._archive, exchange))

    def _text(self, *parts: _Part) -> tuple[Text | int, bytes | None]:
        names = "".join(ascii((part.body_id, part.content_type)) for part in parts)
        origin = hashlib.sha256(names.encode()).digest()[:10] if all(part.body_id for part in parts) else None
        if origin and (known := self._unwritten.get(origin) or self._index.text_from(origin)):
            self._failure = self._failure or self._limits.get(origin) or self._index.limit_met_by(origin)
            return known, origin
        found, limit = [], None
        for part in parts:
            try:
                data = part.read()
            except (NotStoredError, DamageError):  # Replaced, incomplete, or for `revoir verify` to report.
                data, origin = b"", None
            except LimitError as error:
                data, limit = b"", str(error)
            if data and (extracted := self._extracted(data, part)):
                found.append(extracted)
                limit = limit or extracted.limit
            elif data:
                origin = None  # So that it is read again.
        self._limits[origin] = Failure.of_limit(limit.removesuffix(".")) if limit else None
        self._failure = self._failure or self._limits[origin]
        text = "\n".join(one.text for one in found if one.text)
        self._unwritten[origin] = Text.of(text, " ".join(one.terms for one in found))
        return self._unwritten[origin], origin

    def _extracted(self, data: bytes, part: _Part) -> Extracted | None:
        body = part.body_id or hashlib.sha256(data).digest()
        if body not in self._failed:
            try:
                return self._extractor.extract(data, part.content_type)
            except ChildFailedError as error:
                self._failed[body] = now(), Failure(str(error), _AFTER_A_TIME_OUT if error.timed_out else 0)
        _, self._failure = self._failed[body]
        return None


def _is_route(visit: StoredVisit, source: StoredExchange) -> bool:
    """A route shares the source of the page that it came from, whose text is not its own."""
    return lookup_key(without_fragment(visit.url)) != lookup_key(without_fragment(source.url))


def _split_text(text: str, shared: str) -> tuple[str, str]:
    """The lines that `shared` has too, and the others. If that would save little, all of the text and nothing.

    So the lines that a state shares with the one before are indexed once. A changed line takes its neighbours along,
    so that a phrase such as a label and its figure is still found.
    """
    lines, known = text.split("\n"), set(shared.split("\n"))
    changed = [at for at, line in enumerate(lines) if line not in known]
    near = sorted({near for at in changed for near in (at - 1, at, at + 1) if 0 <= near < len(lines)})
    change = "\n".join(lines[at] for at in near)
    if len(text) < _SHORTEST_SHARED or len(change) > _LARGEST_CHANGE * len(text):
        return text, ""
    return "\n".join(line for line in lines if line in known), change
