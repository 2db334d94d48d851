"""The SQL that makes an archive, and that brings an older one up to date."""

from collections.abc import Container
from contextlib import closing
from importlib.resources import files

import apsw


def schema() -> str:
    return files(__package__).joinpath("schema.sql").read_text("utf-8")


def upgrade_from_1(names: Container[str]) -> str:
    """Format 1 may lack the sums of space and the pieces of open streams. Sums that are empty are only behind."""
    with closing(apsw.Connection(":memory:")) as blank:
        blank.execute(schema()).fetchall()
        parts = blank.execute("SELECT name, sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY rowid").fetchall()
    missing = ";".join(str(sql) for name, sql in parts if name not in names)
    if "summed" in names:
        return missing
    column = "ALTER TABLE pages ADD COLUMN is_summed INTEGER NOT NULL DEFAULT 0"
    return f"{column}; {missing}; INSERT INTO summed DEFAULT VALUES"
