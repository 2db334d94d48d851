"""An index as a witness for a row. One that was altered on the disk could name another page's content."""

from revoir.archive.db.database import Bindings, Database, Row
from revoir.model.errors import FileDamageError


def is_listed(table: str, column: str, index: str) -> str:
    """The last column of a query for `witnessed`."""
    return f"""EXISTS (SELECT 1 FROM {table} AS listed INDEXED BY {index}
        WHERE listed.{column} = {table}.{column} AND listed.id = {table}.id)"""


def witnessed(db: Database, sql: str, bindings: Bindings) -> list[Row]:
    rows = db.run(sql, bindings)
    if not all(row[-1] for row in rows):
        raise FileDamageError(f"{db.path} is damaged (a row has been altered). Run `revoir verify --repair`.")
    return [row[:-1] for row in rows]
