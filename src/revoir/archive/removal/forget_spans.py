"""Forgetting a span of time in a visit that began before it. The rest of the visit stays."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from revoir.archive.archive import Archive
from revoir.archive.removal.delete import remove_unused_exchanges
from revoir.archive.removal.tombstones import Span, Tombstones, burying
from revoir.archive.write.derived import Derived
from revoir.archive.write.renderings import TIME_OF, read_anew, replace_shown
from revoir.model.errors import DamageError
from revoir.model.http.body import Body
from revoir.model.http.purposes import EVENT_STREAM
from revoir.model.http.socket_log import PART_MICROSECONDS
from revoir.model.markup.erasing import Eraser, ShownContent
from revoir.model.stored import Component
from revoir.model.text import unescape_html
from revoir.model.values import Kind, Role

# Otherwise it would be passed off as what was on the screen in the span.
_END_STATE_BEFORE = """UPDATE renderings SET until = (
        SELECT min(taken) FROM renderings WHERE visit_id = ?1 AND taken BETWEEN ?2 AND ?3)
    WHERE until IS NULL
    AND id = (SELECT id FROM renderings WHERE visit_id = ?1 AND taken < ?2 ORDER BY taken DESC LIMIT 1)"""
_KEPT_STATES_READ = 200
_TITLE = re.compile(r"<title\b[^>]*>([^<]*)")


def forgotten_spans(archive: Archive, uid: bytes) -> list[Span]:
    return Tombstones(archive.database).spans(uid)


def eraser_for_screen(archive: Archive, uid: bytes, spans: list[Span], on_screen: ShownContent) -> Eraser:
    """For what an open visit shows, and its kept times do not."""
    with archive.database.transaction(write=False):
        if not (visit_id := archive.database.value("SELECT id FROM visits WHERE uid = ?", (uid,))):
            return Eraser()
        eraser = Eraser.of(on_screen, kept_in(archive, visit_id, lambda time: not any(s.holds(time) for s in spans)))
        for span in spans:  # In case the forgetting is still under way.
            eraser |= eraser_for(archive, visit_id, span)
        return eraser


def kept_in(archive: Archive, visit_id: int, is_kept: Callable[[int], bool]) -> ShownContent:
    """What a visit showed at the kept times. Of very many states it reads a sample, which only has more erased."""
    return _shown(archive, visit_id, is_kept, _KEPT_STATES_READ)


def eraser_for(archive: Archive, visit_id: int, span: Span) -> Eraser:
    """For what was first shown in the span, so long as that is stored."""
    return Eraser.of(_shown(archive, visit_id, span.holds), kept_in(archive, visit_id, lambda time: time < span.since))


def _shown(archive: Archive, visit_id: int, is_wanted: Callable[[int], bool], most: int | None = None) -> ShownContent:
    shown = ShownContent()
    for table, time in TIME_OF.items():
        sql = f"SELECT body_id, {time} FROM {table} WHERE visit_id = ? ORDER BY {time} DESC"
        rows = archive.database.run(sql, (visit_id,))
        body_ids = list(dict.fromkeys(body_id for body_id, when in rows if is_wanted(when)))
        for body_id in body_ids[:: len(body_ids) // most + 1 if most else 1]:
            (shown.add_state if table == "renderings" else shown.add_text)(_text(archive, body_id))
    return shown


def forget_span(archive: Archive, visit_id: int, span: Span) -> Iterator[None]:
    """The span itself goes last, so that after an interruption it still tells what to erase from the rest."""
    db, eraser = archive.database, eraser_for(archive, visit_id, span)
    for table, time in TIME_OF.items():
        sql = f"SELECT id, body_id FROM {table} WHERE visit_id = ? AND {time} > ? ORDER BY id DESC"
        for row_id, body_id in db.run(sql, (visit_id, span.until)):
            text = _text(archive, body_id)
            if (erased := eraser.state(text) if table == "renderings" else eraser.text(text)) != text:
                with db.transaction():
                    replace_shown(db, archive.bodies, table, row_id, Body(erased.encode()))
            yield
    components = archive.visits.components(visit_id)
    exchange_ids = [one.exchange.id for one in components if _is_of_span(archive, one, span, eraser)]
    title = _title(archive, visit_id, span, eraser)
    with db.transaction():
        if page_id := db.value("SELECT page_id FROM visits WHERE id = ?", (visit_id,)):
            derived = Derived(db, archive.bodies)
            _remove_shown(archive, derived, visit_id, page_id, span)
            _remove_components(archive, derived, visit_id, page_id, exchange_ids)
            _retitle(archive, visit_id, page_id, title)
            derived.page_changed(page_id)
            derived.apply()
    yield


def _text(archive: Archive, body_id: int) -> str:
    with suppress(DamageError):  # What cannot be read must not keep the rest from going.
        return archive.bodies.read(body_id).decode(errors="replace")
    return ""


def _is_of_span(archive: Archive, component: Component, span: Span, eraser: Eraser) -> bool:
    """A stream has one time, that of its request, so only its words tell whether it ran in the span."""
    exchange = component.exchange
    if component.role is Role.SOURCE or exchange.seen > span.until:
        return False
    if exchange.kind is Kind.SOCKET:  # Its messages go on to the end of that half second.
        return exchange.seen // PART_MICROSECONDS >= span.since // PART_MICROSECONDS
    if span.holds(exchange.seen) or archive.database.value(
        "SELECT 1 FROM pieces WHERE exchange_id = ?", (exchange.id,)
    ):
        return True
    events = _text(archive, exchange.body.id) if exchange.body and exchange.media_type == EVENT_STREAM else ""
    return eraser.text(events) != events


def _title(archive: Archive, visit_id: int, span: Span, eraser: Eraser) -> str:
    """A visit has one title, the latest. It stays only if a state outside the span had it too."""
    title: str = archive.database.value("SELECT title FROM visits WHERE id = ?", (visit_id,)) or ""
    if not (states := archive.visits.renderings(visit_id)):
        return title
    kept = [state for state in reversed(states) if not span.holds(state.taken)]
    titles = (_title_in(_text(archive, state.body.id)) for state in kept)
    if eraser.text(title) == title and title in titles:
        return title
    return next((_title_in(_text(archive, state.body.id)) for state in kept if state.taken < span.since), "")


def _title_in(state: str) -> str:
    found = _TITLE.search(state)
    return " ".join(unescape_html(found[1]).split()) if found else ""


def _remove_shown(archive: Archive, derived: Derived, visit_id: int, page_id: int, span: Span) -> None:
    archive.database.run(_END_STATE_BEFORE, (visit_id, *span))
    for sql in (
        "DELETE FROM renderings WHERE visit_id = ? AND taken BETWEEN ? AND ? RETURNING body_id, thumbnail_id",
        "DELETE FROM dropped_text WHERE visit_id = ? AND seen BETWEEN ? AND ? RETURNING body_id",
    ):
        for body_ids in archive.database.run(sql, (visit_id, *span)):
            for body_id in body_ids:
                derived.body_used(page_id, body_id, -1)


def _remove_components(archive: Archive, derived: Derived, visit_id: int, page_id: int, ids: list[int]) -> None:
    db = archive.database
    sql = """DELETE FROM components WHERE visit_id = ? AND exchange_id IN (SELECT value FROM json_each(?))
        RETURNING role, (SELECT body_id FROM exchanges WHERE id = exchange_id)"""
    for role, body_id in db.run(sql, (visit_id, json.dumps(ids))):
        derived.body_used(page_id, body_id, -1)
        if role != Role.EXTRA:
            derived.version_changed(visit_id)
    with burying(db, ids):
        remove_unused_exchanges(db, ids)


def _retitle(archive: Archive, visit_id: int, page_id: int, title: str) -> None:
    db = archive.database
    db.run("UPDATE visits SET title = ?, revision = revision + 1 WHERE id = ?", (title, visit_id))
    db.run("UPDATE pages SET title = '' WHERE id = ?", (page_id,))
    read_anew(db, visit_id)
