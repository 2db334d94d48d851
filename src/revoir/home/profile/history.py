"""The browser's record of where the user went: visits, downloads, icons and suggestions."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from pathlib import Path

from revoir.home.profile.stores import Covers, Tables, edited, names
from revoir.model.addresses.urls import host_of
from revoir.model.moments import SECOND

_EPOCH = 11_644_473_600 * SECOND  # Chromium counts microseconds from 1601.
_OF_A_VISIT = ("content_annotations", "context_annotations", "clusters_and_visits", "cluster_visit_duplicates")
_SUMMARIES = ("journeys", "journey_history_entries", "journey_continuation_queries")


@dataclass(frozen=True, slots=True)
class BrowserVisit:
    id: int
    url: str
    started: int
    ended: int


def find_visits(profile: Path, covers: Covers, since: int, until: int) -> list[BrowserVisit]:
    """Those that began in this time."""
    sql = """SELECT visits.id, urls.url, visit_time - ?1 AS started, visit_time + visit_duration - ?1
        FROM visits JOIN urls ON urls.id = visits.url WHERE started BETWEEN ?2 AND ?3"""
    with edited(profile / "History") as history:
        rows = history.connection.execute(sql, (_EPOCH, since, until)) if "visits" in history.names else ()
        return [BrowserVisit(*row) for row in rows if covers(row[1])]


def remove_titles(profile: Path, covers: Covers, since: int, until: int) -> None:
    """A page has one title for all its visits, so one that was open in this time may have its title from then."""
    sql = """SELECT DISTINCT urls.id, urls.url FROM visits JOIN urls ON urls.id = visits.url
        WHERE title != '' AND visit_time - ?1 <= ?3 AND visit_time + visit_duration - ?1 >= ?2"""
    with edited(profile / "History") as history:
        rows = list(history.connection.execute(sql, (_EPOCH, since, until))) if "visits" in history.names else []
        for url_id, url in rows:
            if covers(url):
                history.connection.execute("UPDATE urls SET title = '' WHERE id = ?", (url_id,))


def remove_visits(profile: Path, visits: list[BrowserVisit], covers: Covers) -> None:
    """A page that was also visited at other times keeps those visits."""
    ids = {visit.id for visit in visits}
    with edited(profile / "History") as history:
        _remove_shared_titles(history, {visit.url for visit in visits})
        history.delete("visits", ids.__contains__, "id")
        visited = {url_id for (url_id,) in history.select("visits", "DISTINCT url")}
        history.delete("urls", lambda url_id, url: url_id not in visited and covers(url), "id, url")
        history.delete_naming("visited_links", covers)
        if history.connection.total_changes():
            _remove_what_hung_on_them(history, ids, covers)


def _remove_shared_titles(history: Tables, urls: set[str]) -> None:
    """An app sets a route's title before or after its address, so the routes next to it may have that title too."""
    pages = history.select("urls", "id, url, title") if urls else []
    theirs = {(title, host_of(url)) for _, url, title in pages if title and url in urls}
    titles = {title for title, _ in theirs}
    for url_id, url, title in pages:
        if title in titles and url not in urls and (title, host_of(url)) in theirs:
            history.connection.execute("UPDATE urls SET title = '' WHERE id = ?", (url_id,))


def _remove_what_hung_on_them(history: Tables, visit_ids: set[int], covers: Covers) -> None:
    history.connection.execute("""UPDATE urls SET (last_visit_time, visit_count) = (latest, min(count, visit_count))
        FROM (SELECT url AS url_id, max(visit_time) AS latest, count(*) AS count FROM visits GROUP BY url)
        WHERE url_id = id AND (latest < last_visit_time OR count < visit_count)""")
    clusters = {
        one for one, visit in history.select("clusters_and_visits", "cluster_id, visit_id") if visit in visit_ids
    }
    for table in ("clusters", "cluster_keywords", "clusters_and_visits"):
        history.delete(table, clusters.__contains__, "cluster_id")
    for table in _SUMMARIES:
        history.delete(table, lambda *_: True)
    for table in _OF_A_VISIT:
        history.delete_orphans(table, "visit_id", "visits")
    for table, column, parent in (
        ("visit_source", "id", "visits"),
        ("keyword_search_terms", "url_id", "urls"),
        ("visited_links", "link_url_id", "urls"),
        ("segments", "url_id", "urls"),
        ("segment_usage", "segment_id", "segments"),
    ):
        history.delete_orphans(table, column, parent)
    history.delete_naming("segments", covers)


def remove_downloads(profile: Path, covers: Covers, since: int, until: int) -> None:
    """From the browser's list. The files stay."""
    with edited(profile / "History") as history:
        from_there = {one for one, url in history.select("downloads_url_chains", "id, url") if names(url, covers)}

        def is_unwanted(download_id: int, began: int, *pages: str) -> bool:
            is_covered = download_id in from_there or any(names(page, covers) for page in pages)
            return is_covered and since <= began - _EPOCH <= until

        history.delete("downloads", is_unwanted, "id, start_time, tab_url, tab_referrer_url, referrer")
        history.delete_orphans("downloads_url_chains", "id", "downloads")
        history.delete_orphans("downloads_slices", "download_id", "downloads")


def remove_icons_and_suggestions(profile: Path, visits: list[BrowserVisit], covers: Covers) -> None:
    with edited(profile / "Favicons") as icons:
        icons.delete_naming("icon_mapping", covers)
        icons.delete_naming("favicons", covers)
        if icons.connection.total_changes():
            icons.delete_orphans("icon_mapping", "icon_id", "favicons")
            icons.delete_orphans("favicons", "id", "icon_mapping", "icon_id")
            icons.delete_orphans("favicon_bitmaps", "icon_id", "favicons")
    with edited(profile / "Shortcuts") as shortcuts:
        shortcuts.delete_naming("omni_box_shortcuts", covers)

    starts = sorted(visit.started // SECOND for visit in visits)
    ends = sorted(visit.ended // SECOND for visit in visits)

    def was_typed_there(created: int) -> bool:
        """The browser does not note on which site a form was filled in, only in which second."""
        return bisect_right(starts, created) > bisect_left(ends, created)  # More had begun than had ended.

    with edited(profile / "Web Data") as forms:
        forms.delete("autofill", was_typed_there, "date_created")
        forms.delete(
            "keywords", lambda found, url: bool(found and url) and covers(url), "safe_for_autoreplace, originating_url"
        )
