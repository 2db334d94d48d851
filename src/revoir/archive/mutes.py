"""The parts of pages whose changes the user does not want to see."""

from revoir.archive.db.database import Database


def own_mutes(database: Database, page_id: int) -> tuple[tuple[str, bool], ...]:
    """The places that were muted on this page, each with whether that is for the whole site."""
    sql = "SELECT place, is_site_wide FROM mutes WHERE page_id = ?"
    return tuple((place, bool(is_site_wide)) for place, is_site_wide in database.run(sql, (page_id,)))
