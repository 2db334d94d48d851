"""Asking the search index.

Each wanted phrase must be in an appearance's text, in its visit's title or URL, or in its page's notes and tags.
An excluded phrase rules out the whole visit. The rarest phrase chooses the candidates; the others test them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from revoir.archive.archive import Archive
from revoir.archive.fulltext.index import Place
from revoir.archive.read.renderings import shown_at_sql
from revoir.model.moments import BEGINNING, END, Clock, Moment, now
from revoir.model.query.query_terms import is_unspaced, terms_of
from revoir.model.query.search_query import Phrase, Query

# Ranking takes time for every text that holds a phrase, and one this common says next to nothing.
_COMMON = 10_000
_QUICK_TESTS = 4
_MATCHING = "SELECT rowid FROM text_index WHERE text_index MATCH"
_SCORES = "SELECT rowid AS id, -bm25(text_index, 2, 1) AS score FROM text_index WHERE text_index MATCH :ranked"
_CANDIDATES = """(SELECT appearances.* FROM wanted0 CROSS JOIN appearances ON text_id = wanted0.rowid
    UNION ALL SELECT appearances.* FROM wanted0 CROSS JOIN appearances ON label_id = wanted0.rowid
    UNION ALL SELECT appearances.* FROM wanted0 CROSS JOIN appearances ON change_id = wanted0.rowid
    UNION ALL SELECT appearances.* FROM annotation_texts AS own CROSS JOIN visits ON visits.page_id = own.page_id
        CROSS JOIN appearances ON visit_id = visits.id WHERE own.text_id IN wanted0)"""
_SCORED = """LEFT JOIN scores AS body ON body.id = found.text_id LEFT JOIN scores AS label ON label.id = label_id
    LEFT JOIN scores AS change ON change.id = change_id LEFT JOIN scores AS note ON note.id = annotated.text_id"""
_SCORE = """max(max(coalesce(body.score, 0), coalesce(change.score, 0))
    + coalesce(label.score, 0) + coalesce(note.score, 0))"""
_IN_SNAPSHOT = """found.visit_id = (SELECT {shown} FROM visits WHERE id = (
    SELECT visits.id FROM visits LEFT JOIN exchanges AS source ON source.id = source_id
    WHERE visits.page_id = found.page_id AND {time} <= :moment
    ORDER BY visits.version_id IS NULL, {time} DESC, started DESC, visits.id DESC LIMIT 1))"""
_STATE_AT = "(SELECT id FROM renderings WHERE visit_id = found.visit_id AND taken <= :moment ORDER BY taken DESC)"
# A page ranks by its best appearance, and opens at its latest. Only the listed pages are read a second time.
_RESULTS = """
    WITH {phrases} scores AS MATERIALIZED ({scores}),
    best AS MATERIALIZED (
        SELECT found.page_id, {score} AS score, max(found.seen) AS latest
        FROM {candidates} AS found LEFT JOIN annotation_texts AS annotated USING (page_id) {scored}
        WHERE {conditions} GROUP BY found.page_id),
    listed AS MATERIALIZED (SELECT * FROM best ORDER BY score DESC, latest DESC, page_id LIMIT :limit OFFSET :offset),
    chosen AS (
        SELECT *, row_number() OVER (
            PARTITION BY page_id
            ORDER BY is_copy DESC, started DESC, visit_id DESC, in_text DESC, place DESC, seen DESC) AS position
        FROM (SELECT found.*, annotated.text_id AS annotation_id, {in_text} AS in_text, own.started, own.title,
                own.version_id NOT NULL AS is_copy
            FROM listed CROSS JOIN visits AS own ON own.page_id = listed.page_id
            CROSS JOIN appearances AS found ON found.visit_id = own.id
            LEFT JOIN annotation_texts AS annotated ON annotated.page_id = found.page_id
            WHERE {conditions} AND {is_candidate}))
    SELECT (SELECT count(*) FROM best), pages.id, url, chosen.title, visit_id, place, place_id, seen, text_id,
        change_id, annotation_id, EXISTS (
            SELECT 1 FROM visits AS later
            WHERE later.page_id = pages.id AND later.started > chosen.started AND later.version_id NOT NULL)
    FROM listed CROSS JOIN chosen ON chosen.page_id = listed.page_id AND position = 1
    CROSS JOIN pages ON pages.id = listed.page_id ORDER BY listed.score DESC, latest DESC, listed.page_id"""


@dataclass(frozen=True, slots=True)
class PageMatch:
    """The latest place where a page matched, in a good copy if any did. `is_earlier` if there is a later copy."""

    page_id: int
    url: str
    title: str
    visit_id: int
    place: Place
    place_id: int
    seen: int
    text_id: int
    change_id: int | None
    annotation_id: int | None
    is_earlier: bool


def find_hits(archive: Archive, query: Query, moment: Moment, limit: int, offset: int) -> tuple[list[PageMatch], int]:
    """One for each page, the best first; and how many there are in all."""
    counts = {phrase: count_texts(archive, _expression(phrase), _COMMON) for phrase in query.wanted}
    wanted = sorted(counts, key=counts.__getitem__)
    telling = [phrase for phrase in wanted if counts[phrase] < _COMMON]
    whole = [Phrase(phrase.words) for phrase in telling if phrase.is_prefix]  # These count twice, and so lead.
    bindings: dict[str, Any] = {"limit": limit, "offset": offset}
    bindings["ranked"] = " OR ".join(map(_expression, telling + whole)) or '""'
    conditions = _limits(query, moment, bindings)
    texts = {f"wanted{number}": _expression(phrase) for number, phrase in enumerate(wanted)}
    conditions += _has_each(list(texts)[1:])
    if moment.until != END and moment.since == BEGINNING and moment.clock is Clock.SEEN:
        conditions.append(_on_screen(next(iter(texts), None)))
    if query.excluded:
        texts["excluded"] = " OR ".join(map(_expression, query.excluded))
        conditions.append(_lacks("excluded"))
    bindings |= texts
    sql = _RESULTS.format(
        phrases="".join(f"{name} (rowid) AS MATERIALIZED ({_MATCHING} :{name})," for name in texts),
        scores=_SCORES,
        score=_SCORE if telling else "0",
        scored=_SCORED if telling else "",
        candidates=_CANDIDATES if wanted else "appearances",
        is_candidate=_has("wanted0") if wanted else "1",
        in_text=_in_text("found", "wanted0") if wanted else "0",
        conditions=" AND ".join(conditions),
    )
    rows = archive.database.run(sql, bindings)
    fields: list[tuple[Any, ...]] = [(*row[1:5], Place(row[5]), *row[6:11], bool(row[11])) for row in rows]
    return [PageMatch(*row) for row in fields], rows[0][0] if rows else 0


def is_behind(archive: Archive) -> bool:
    """Whether indexing could change what a search finds. Clearing away a deleted text could not."""
    sql = """SELECT 1 FROM index_queue WHERE kind != 'text'
        UNION ALL SELECT 1 FROM index_failures WHERE due NOT BETWEEN :now AND :now + wait LIMIT 1"""
    return bool(archive.database.row(sql, {"now": now()}))


def count_texts(archive: Archive, expression: str, most: int) -> int:
    return int(archive.database.value(f"SELECT count(*) FROM ({_MATCHING} ? LIMIT ?)", (expression, most)))


def text_count(archive: Archive) -> int:
    return int(archive.database.value("SELECT count(*) FROM texts"))


def latest_text_id(archive: Archive, page_id: int) -> int | None:
    sql = """SELECT text_id FROM visits CROSS JOIN appearances ON visit_id = visits.id WHERE visits.page_id = ?
        ORDER BY version_id IS NULL, started DESC, place DESC, seen DESC LIMIT 1"""
    text_id: int | None = archive.database.value(sql, (page_id,))
    return text_id


def pages_like(archive: Archive, terms: Sequence[str], other_than: int, limit: int) -> list[int]:
    """The ids of the pages whose text has most of these index terms."""
    sql = f"""WITH scores AS MATERIALIZED ({_SCORES} ORDER BY score DESC LIMIT 1000)
        SELECT page_id FROM scores CROSS JOIN appearances ON text_id = scores.id WHERE page_id != :page
        GROUP BY page_id ORDER BY max(score) DESC, page_id LIMIT :limit"""
    ranked = " OR ".join(f'"{term}"' for term in terms)
    rows = archive.database.run(sql, {"ranked": ranked, "page": other_than, "limit": limit})
    return [page_id for (page_id,) in rows]


def _expression(phrase: Phrase) -> str:
    """In FTS5's syntax. Words hold only letters and digits, so there is nothing to escape."""
    terms = [term for word in phrase.words for term in terms_of(word)]
    last, is_prefix = phrase.words[-1], phrase.is_prefix
    if is_unspaced(last):  # In a page, the run may go on.
        is_prefix = len(last) == 1
        terms = terms if is_prefix else terms[:-1]
    return f'"{" ".join(terms)}"{"*" if is_prefix else ""}'


def _in_text(appearance: str, texts: str) -> str:
    return f"(+{appearance}.text_id IN {texts} OR coalesce({appearance}.change_id, 0) IN {texts})"


def _has(texts: str) -> str:
    return f"({_in_text('found', texts)} OR +label_id IN {texts} OR annotated.text_id IN {texts})"


def _has_each(wanted: list[str]) -> list[str]:
    """The later tests are slower but hold fewer subqueries, of which SQLite takes only so many."""
    own = "json_each(json_array(found.text_id, change_id, label_id, annotated.text_id))"
    later = (f"EXISTS (SELECT 1 FROM {own} WHERE value IN {texts})" for texts in wanted[_QUICK_TESTS:])
    return [*map(_has, wanted[:_QUICK_TESTS]), *later]


def _visits_with(texts: str, condition: str = "1") -> str:
    """Worked out once, however many states a visit has."""
    return f"""(SELECT visit_id FROM appearances WHERE (text_id IN {texts} OR change_id IN {texts}) AND {condition})"""


def _lacks(texts: str) -> str:
    return f"""label_id NOT IN {texts} AND coalesce(annotated.text_id, 0) NOT IN {texts}
        AND found.visit_id NOT IN {_visits_with(texts)}"""


def _on_screen(rarest: str | None) -> str:
    """The state of the moment. A source or dropped text has no such time, and counts only for words in no state."""
    states = f"place = {Place.RENDERING}"
    in_no_state = f"found.visit_id NOT IN {_visits_with(rarest, states)}" if rarest else "1"
    return f"""CASE WHEN found.{states} THEN found.place_id = {_STATE_AT}
        ELSE {_STATE_AT} IS NULL OR {in_no_state} END"""


def _limits(query: Query, moment: Moment, bindings: dict[str, Any]) -> list[str]:
    is_seen = moment.clock is Clock.SEEN
    bindings |= {"since": max(query.since, moment.since), "until": min(query.until, moment.until)}
    conditions = [f"+found.{'seen' if is_seen else 'published'} BETWEEN :since AND :until"]
    if moment.until != END:
        bindings["moment"] = moment.until
        time = "started" if is_seen else "coalesce(source.published, started)"
        shown = shown_at_sql(":moment") if is_seen and moment.since == BEGINNING else "id"
        conditions.append(_IN_SNAPSHOT.format(time=time, shown=shown))
    for kind, sites, test in (("site", query.sites, "IN"), ("other_site", query.excluded_sites, "NOT IN")):
        named = {f"{kind}{number}": f".{site}" for number, site in enumerate(sites)}
        bindings |= named
        if within := " OR ".join(f"substr('.' || site, -length(:{name})) = :{name}" for name in named):
            conditions.append(f"+found.page_id {test} (SELECT id FROM pages WHERE {within})")
    return conditions
