"""Finding what forgetting a target would remove, before anything is."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from revoir.archive.archive import Archive
from revoir.archive.db.database import CHOSEN, Database, Row
from revoir.archive.removal.forget_spans import kept_in
from revoir.archive.write.counting import IS_VISIT
from revoir.model.addresses.urls import absolute, host_key
from revoir.model.moments import BEGINNING
from revoir.model.retention.forgetting import ForgetTarget
from revoir.model.values import Kind

_VISITS_REMEMBERED = 500
_HOLDERS = """SELECT visits.id, page_id, source_id = exchange_id FROM components JOIN visits ON visits.id = visit_id
    WHERE exchange_id = ?"""
# What later routes of the same document took over from visits that go.
_INHERITED = f"""SELECT exchanges.id, urls.url, kind, own.visit_id, other.visit_id FROM components AS own
    CROSS JOIN components AS other ON other.exchange_id = own.exchange_id AND other.visit_id NOT {CHOSEN}
    CROSS JOIN visits ON visits.id = other.visit_id AND via IN ('browser', 'extension', 'save')
    CROSS JOIN exchanges ON exchanges.id = own.exchange_id AND seen < started AND seen BETWEEN ?2 AND ?3
    CROSS JOIN urls ON urls.id = exchanges.url_id WHERE own.visit_id {CHOSEN}"""
_HAS_EARLIER_HOLDER = f"""SELECT 1 FROM components JOIN visits ON visits.id = visit_id
    JOIN exchanges ON exchanges.id = exchange_id
    WHERE exchange_id = ?2 AND visit_id NOT {CHOSEN} AND started <= seen"""
_ACTIVE = """SELECT visits.id, url, sum(is_state) FROM (
        SELECT visit_id, 1 AS is_state FROM renderings WHERE taken BETWEEN ?1 AND ?2
        UNION ALL SELECT visit_id, 0 FROM dropped_text WHERE seen BETWEEN ?1 AND ?2
        UNION ALL SELECT visit_id, 0 FROM storage_writes WHERE until BETWEEN ?1 AND ?2
        UNION ALL SELECT visit_id, 0 FROM exchanges CROSS JOIN components ON exchange_id = exchanges.id
            WHERE seen BETWEEN ?1 AND ?2 AND role != 'source'
    ) CROSS JOIN visits ON visits.id = visit_id JOIN pages ON pages.id = page_id
    WHERE started < ?1 GROUP BY visits.id"""


@dataclass(slots=True)
class Matches:
    """What a target covers in one archive."""

    target: ForgetTarget
    visit_ids: list[int] = field(default_factory=list)
    crawls: int = 0  # Among `visit_ids`.
    open_visits: dict[int, str] = field(default_factory=dict)  # Begun before the range, and active in it. With URLs.
    states: int = 0  # Of those, in the range.
    exchange_ids: list[int] = field(default_factory=list)  # Besides those that go with the visits.
    whole_pages: list[str] = field(default_factory=list)
    partial_pages: list[str] = field(default_factory=list)  # They keep their visits outside the range.
    annotated: int = 0
    saved_filters: list[str] = field(default_factory=list)
    losing_pages: set[int] = field(default_factory=set)  # Other pages, which lose a component.
    needed_ids: set[int] = field(default_factory=set)  # Exchanges that would go, but which other pages need.
    other_pages: int = 0  # Of the site that the target is a part of. They stay.
    common_copies: int = 0  # Of purged visits. Counted only when nothing else matches.
    damaged_copies: list[str] = field(default_factory=list)  # The files that a salvage kept.

    @property
    def needed_exchanges(self) -> int:
        return len(self.needed_ids)

    @property
    def page_urls(self) -> list[str]:
        return sorted({*self.whole_pages, *self.partial_pages, *self.open_visits.values()})

    def __bool__(self) -> bool:
        return bool(self.visit_ids or self.open_visits or self.exchange_ids or self.saved_filters or self.common_copies)


def plan_forgetting(archive: Archive, target: ForgetTarget) -> Matches:
    plan = Matches(target)
    with archive.database.transaction(write=False):
        _add_visits(archive.database, plan)
        _add_open_visits(archive.database, plan)
        _add_exchanges(archive.database, plan)
        _add_inherited(archive, plan)
        _count_other_pages(archive.database, plan)
        if not target.is_timed:
            saved = archive.saved_filters.all().items()
            plan.saved_filters = [name for name, expression in saved if target.is_named_in(f"{name} {expression}")]
    return plan


def _covered(db: Database, table: str, target: ForgetTarget) -> Iterator[Row]:
    """The id and URL of each row of `pages` or `urls` that the target covers."""
    if scope := target.scope:
        bounds = (host_key(scope.site), host_key(scope.site) + ";")
        rows = db.rows(f"SELECT id, url FROM {table} WHERE key > ? AND key < ?", bounds)
        return (row for row in rows if target.covers(row[1]))
    if target.keys:
        return db.rows(f"SELECT id, url FROM {table} WHERE key {CHOSEN}", (json.dumps(list(target.keys)),))
    return db.rows(f"SELECT id, url FROM {table}")


def _add_visits(db: Database, plan: Matches) -> None:
    target = plan.target
    for page_id, url in _covered(db, "pages", target):
        sql = f"SELECT id, {IS_VISIT} FROM visits WHERE page_id = ? AND started BETWEEN ? AND ?"
        if not (visits := db.run(sql, (page_id, target.since, target.until))):
            continue
        plan.visit_ids += [visit_id for visit_id, _ in visits]
        plan.crawls += sum(not is_visit for _, is_visit in visits)
        if len(visits) < db.value("SELECT count(*) FROM visits WHERE page_id = ?", (page_id,)):
            plan.partial_pages.append(url)
            continue
        plan.whole_pages.append(url)
        plan.annotated += db.value(
            "SELECT ?1 IN pins OR ?1 IN (SELECT page_id FROM notes) OR EXISTS (SELECT 1 FROM tags WHERE page_id = ?1)",
            (page_id,),
        )


def _add_open_visits(db: Database, plan: Matches) -> None:
    target = plan.target
    if target.since != BEGINNING:
        for visit_id, url, states in db.run(_ACTIVE, (target.since, target.until)):
            if target.covers(url):
                plan.open_visits[visit_id] = url
                plan.states += states


def _add_inherited(archive: Archive, plan: Matches) -> None:
    """A route takes over the pictures that its document had loaded. It keeps only those that it showed itself."""
    db, target = archive.database, plan.target
    going = json.dumps([*plan.visit_ids, *plan.open_visits])

    @lru_cache(maxsize=_VISITS_REMEMBERED)
    def shown_by(visit_id: int) -> set[str | None]:
        visit, shown = archive.visits.get(visit_id), kept_in(archive, visit_id, lambda _: True)
        return {absolute(visit.url, address) for address in shown.addresses} if visit else set()

    held, showed, still_shown = set[int](), set[int](), set[int]()
    for exchange_id, url, kind, own, other in db.run(_INHERITED, (going, target.since, target.until)):
        if not db.value(_HAS_EARLIER_HOLDER, (going, exchange_id)):
            held.add(exchange_id)
            if kind in (Kind.IMAGE, Kind.MEDIA, Kind.FRAME) and url in shown_by(own):
                (still_shown if url in shown_by(other) else showed).add(exchange_id)
    plan.exchange_ids += sorted(showed - still_shown - set(plan.exchange_ids))
    plan.needed_ids = (plan.needed_ids | held) - set(plan.exchange_ids)


def _count_other_pages(db: Database, plan: Matches) -> None:
    if (site := plan.target.wider_site) and not plan.target.is_timed:
        plan.other_pages = sum(not plan.target.covers(url) for _, url in _covered(db, "pages", ForgetTarget(site)))


def _add_exchanges(db: Database, plan: Matches) -> None:
    """Other pages keep what they need, unless the user named a URL that is no page: then that is what they mean."""
    target, going = plan.target, {*plan.visit_ids, *plan.open_visits}
    means_component = bool(target.keys) and not any(list(_covered(db, "pages", target)))
    for url_id, _ in _covered(db, "urls", target):
        sql = "SELECT id FROM exchanges WHERE url_id = ? AND seen BETWEEN ? AND ?"
        for (exchange_id,) in db.run(sql, (url_id, target.since, target.until)):
            holders = db.run(_HOLDERS, (exchange_id,))
            staying = [(page_id, is_source) for visit_id, page_id, is_source in holders if visit_id not in going]
            if not holders or (means_component and not any(is_source for _, is_source in staying)):
                plan.exchange_ids.append(exchange_id)
                plan.losing_pages.update(page_id for page_id, _ in staying)
            elif staying:
                plan.needed_ids.add(exchange_id)
