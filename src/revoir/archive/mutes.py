"""The parts of pages whose changes the user does not want to see.

A mute holds no text of the page, and goes with the page on whose time line it was made.
"""

import re
from typing import NamedTuple

from revoir.archive.db.database import Database
from revoir.archive.removal.tombstones import Tombstones
from revoir.model.errors import BadInputError, NotStoredError

_PLACE = re.compile(r"[0-9a-f]{16}")


class Mute(NamedTuple):
    page_id: int
    place: str
    is_site_wide: bool


def mutes_for(database: Database, page_id: int) -> list[Mute]:
    """The page's own, and those for its whole site."""
    sql = """SELECT page_id, place, is_site_wide FROM mutes CROSS JOIN pages ON pages.id = page_id
        WHERE page_id = ?1 OR (is_site_wide AND site = (SELECT site FROM pages WHERE id = ?1))"""
    return [Mute(owner, place, bool(is_site_wide)) for owner, place, is_site_wide in database.run(sql, (page_id,))]


def own_mutes(database: Database, page_id: int) -> tuple[tuple[str, bool], ...]:
    """The places that were muted on this page, each with whether that is for the whole site."""
    sql = "SELECT place, is_site_wide FROM mutes WHERE page_id = ?"
    return tuple((place, bool(is_site_wide)) for place, is_site_wide in database.run(sql, (page_id,)))


def muted_places(database: Database, page_id: int) -> set[str]:
    return {mute.place for mute in mutes_for(database, page_id)}


def add_mute(database: Database, mute: Mute) -> None:
    if not _PLACE.fullmatch(mute.place):
        raise BadInputError("that names no part of a page.")
    if not database.value("SELECT 1 FROM pages WHERE id = ?", (mute.page_id,)):
        raise NotStoredError("The archive has no such page.")
    sql = """INSERT OR REPLACE INTO mutes SELECT id, ?2, ?3 FROM pages WHERE id = ?1
        AND NOT EXISTS (SELECT 1 FROM mutes WHERE (page_id, place) = (?1, ?2) AND is_site_wide >= ?3)"""
    database.run(sql, mute)


def remove_mute(database: Database, page_id: int, place: str) -> None:
    sql = "SELECT url, place FROM mutes JOIN pages ON pages.id = page_id WHERE page_id = ? AND place = ?"
    Tombstones(database).add_marks("mute", database.run(sql, (page_id, place)))
    database.run("DELETE FROM mutes WHERE page_id = ? AND place = ?", (page_id, place))
