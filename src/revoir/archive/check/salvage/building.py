"""From a damaged file to a new archive that verifies."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import apsw

from revoir.archive.archive import Archive
from revoir.archive.check.repair import repair
from revoir.archive.check.salvage.copying import Copier
from revoir.archive.check.salvage.layout import find_roots, format_of, usual_roots
from revoir.archive.check.salvage.references import add_functions, mend_references
from revoir.archive.check.salvage.trees import Trees
from revoir.archive.check.structure import blank
from revoir.archive.check.verify import SALVAGE_NOTE, pages_whose_uses_differ
from revoir.archive.crypto.keys import Key, connect
from revoir.model.http.fence import UNVOUCHED
from revoir.model.moments import local_time, now
from revoir.model.text import counted
from revoir.model.values import Via

_TOLD_OTHERWISE = {"bodies", "chunks", "compact_queue", "heuristics", "page_bodies", "sqlite_sequence", "versions"}
_OF_VISITS = {"visits", "components", "exchanges", "renderings", "dropped_text", "storage_items"}
# What they were made from may be lost. Until here they only account for their pages' uses of bodies.
_RENDER_AGAIN = """INSERT OR IGNORE INTO render_queue SELECT id FROM visits WHERE version_id NOT NULL
    AND NOT EXISTS (SELECT 1 FROM renderings WHERE visit_id = visits.id); DELETE FROM later_renderings"""
_UNVISITED = "NOT EXISTS (SELECT 1 FROM visits WHERE page_id = pages.id)"
_ANNOTATED = "id IN (SELECT page_id FROM notes UNION SELECT page_id FROM tags UNION SELECT page_id FROM pins)"
# What the user wrote is kept, on a page with no content, like one from a browser's history.
_KEEP_ANNOTATED = f"""
    INSERT OR IGNORE INTO provenances (person, machine) SELECT '', '' FROM pages WHERE {_UNVISITED} AND {_ANNOTATED};
    INSERT INTO visits (uid, page_id, started, dwell_ms, title, via, provenance_id)
        SELECT randomblob(16), id, last_visit, 0, title, '{Via.IMPORT}',
            (SELECT id FROM provenances WHERE (person, machine) = ('', ''))
        FROM pages WHERE {_UNVISITED} AND {_ANNOTATED}"""
_DELETE_UNVISITED = f"""
    UPDATE visits SET version_id = NULL WHERE page_id != (SELECT page_id FROM versions WHERE id = version_id);
    DELETE FROM versions WHERE page_id IN (SELECT id FROM pages WHERE {_UNVISITED});
    DELETE FROM pages WHERE {_UNVISITED}"""
# An exchange with no arrival would pass for one that was recorded here. Importing its file again vouches for it.
_KEEP_FENCED = f"""INSERT INTO arrivals SELECT exchange_id, {UNVOUCHED} FROM (SELECT exchange_id FROM captures
        UNION SELECT exchange_id FROM components JOIN visits ON visits.id = visit_id WHERE is_imported)
    WHERE exchange_id NOT IN (SELECT exchange_id FROM arrivals)"""


@dataclass(frozen=True, slots=True)
class Salvage:
    """`summary` names no page, and stays in the archive until `revoir verify --repair` has shown it."""

    summary: str
    found_anything: bool
    losses: list[str]  # Those that leave no trace in the new archive.


def build(damaged: Path, key: Key | None, draft: Path) -> Salvage:
    with closing(Trees(damaged, key, draft.with_name("readable"))) as trees:
        found_anything, incomplete = trees.has_any, _copy(trees, key, draft)
    with Archive.open(draft) as archive:  # This upgrades it.
        db = archive.database
        unvisited = [url for (url,) in db.run(f"SELECT url FROM pages WHERE {_UNVISITED}")]
        losses = [f"Lost, with all its visits: {url}" for url in unvisited]
        db.run(f"{_KEEP_ANNOTATED}; {_DELETE_UNVISITED}")
        if "arrivals" in incomplete:
            db.run(_KEEP_FENCED)
        if incomplete & _OF_VISITS and "page_bodies" not in incomplete:
            doubtful = sorted(set(pages_whose_uses_differ(archive)).difference(unvisited))
            losses += [f"May have lost a visit, or a part of one: {url}" for url in doubtful]
        db.run(_RENDER_AGAIN)
        repair(archive)
        _delete_unused(archive)
        summary = (
            _summary(archive, incomplete - _TOLD_OTHERWISE - {"later_renderings"})
            if found_anything
            else _nothing_found(key)
        )
        db.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", (SALVAGE_NOTE, summary))
    return Salvage(summary, found_anything, losses)


def _copy(trees: Trees, key: Key | None, draft: Path) -> set[str]:
    """Returns the tables that have lost something."""
    roots = find_roots(trees)
    version = format_of(roots)
    draft.touch(0o600)
    with closing(connect(draft, key)) as connection:
        connection.execute("PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY").fetchall()
        blank(connection, version)
        connection.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0)
        add_functions(connection)
        with connection:
            copier = Copier(trees, connection)
            copier.copy(roots, usual_roots(version))
            if key:
                copier.copy_altered_chunks()
            dropped = mend_references(connection, copier.incomplete)
        connection.pragma("journal_mode", "WAL")
    return copier.incomplete | set(dropped)


def _delete_unused(archive: Archive) -> None:
    """What only lost rows used could be neither seen nor forgotten."""
    db = archive.database
    with db.transaction():
        db.run("DELETE FROM urls WHERE NOT EXISTS (SELECT 1 FROM exchanges WHERE url_id = urls.id)")
        for (body_id,) in db.run(
            "SELECT id FROM bodies WHERE id NOT IN (SELECT body_id FROM page_bodies) ORDER BY 1 DESC"
        ):
            archive.bodies.delete_if_unused(body_id)


def _summary(archive: Archive, incomplete: set[str]) -> str:
    [(pages, visits)] = archive.database.run("SELECT count(*), coalesce(sum(visits), 0) FROM pages")
    held = f"{counted(pages, 'page')} with {counted(visits, 'visit')}"
    tables = ", ".join(sorted(table.replace("_", " ") for table in incomplete))
    lost = f" Some entries, or details of them, may be lost among its {tables}." if incomplete else ""
    return f"On {local_time(now())} the file was found damaged, and {held} were salvaged from it.{lost}"


def _nothing_found(key: Key | None) -> str:
    secrecy = "encrypted" if key else "not encrypted"
    return f"On {local_time(now())} nothing of the file could be read, and a new archive was begun. It is {secrecy}."
