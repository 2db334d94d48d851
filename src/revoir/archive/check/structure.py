"""Whether the file itself is sound. What is found here, only a salvage mends."""

import re
from collections.abc import Iterator
from contextlib import closing
from functools import cache

import apsw

from revoir.archive.db.database import APPLICATION_ID, create_schema
from revoir.archive.db.migrations import FORMAT_VERSION, OLDEST_FORMAT, migrate_to
from revoir.model.values import Kind, Role, Via

KNOWN_VALUES: dict[str, set[str]] = {"exchanges.kind": set(Kind), "components.role": set(Role), "visits.via": set(Via)}
_INSIGNIFICANT = re.compile(r'--.*|[\s"]')
# The search index has its own check, and while a forget runs other tables stand in for `chunks`.
_STATEMENTS = """SELECT name, sql FROM sqlite_schema
    WHERE sql NOT NULL AND tbl_name NOT LIKE 'text_index%' AND tbl_name NOT LIKE 'sqlite_stat%'
    AND (tbl_name NOT LIKE '%chunks' OR NOT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'old_chunks'))"""
_TEXT_COLUMNS = """SELECT list.name, group_concat(info.name) FROM pragma_table_list AS list
    JOIN pragma_table_info(list.name) AS info WHERE list.type = 'table' AND info.type = 'TEXT' AND strict GROUP BY 1"""


def blank(connection: apsw.Connection, version: int) -> None:
    """Makes an empty archive of this format."""
    if version == FORMAT_VERSION:
        create_schema(connection)
    else:
        _migrate_from_nothing(connection, version)


def _migrate_from_nothing(connection: apsw.Connection, version: int) -> None:
    connection.execute(f"PRAGMA auto_vacuum = INCREMENTAL; PRAGMA application_id = {APPLICATION_ID}")
    for step in range(OLDEST_FORMAT, version + 1):
        migrate_to(step, connection)


def normalised(sql: str) -> str:
    return _INSIGNIFICANT.sub("", sql)


@cache
def statements(version: int) -> set[tuple[str, str]]:
    """The name and SQL of each part of the schema, both in an archive that was made new and in an upgraded one."""
    found: set[tuple[str, str]] = set()
    for make in (blank, _migrate_from_nothing):
        with closing(apsw.Connection(":memory:")) as connection:
            make(connection, version)
            found |= _statements_of(connection)
    return found


def _statements_of(connection: apsw.Connection) -> set[tuple[str, str]]:
    return {(name, normalised(sql)) for name, sql in connection.execute(_STATEMENTS)}


def faults(connection: apsw.Connection) -> Iterator[str]:
    """Of a file of any released format."""
    try:
        yield from _of_header_and_schema(connection)
        for (finding,) in connection.execute("PRAGMA integrity_check(10)").fetchall():
            if finding != "ok":
                yield str(finding).removeprefix("*** in database main ***\n").partition("\n")[0]
        yield from _of_rows(connection)
    except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, apsw.TooBigError, apsw.FormatError) as error:
        yield str(error)
    except UnicodeDecodeError:
        yield "a text cannot be decoded"


def _of_header_and_schema(connection: apsw.Connection) -> Iterator[str]:
    version = connection.pragma("user_version")
    if connection.pragma("application_id") != APPLICATION_ID or not OLDEST_FORMAT <= version <= FORMAT_VERSION:
        yield "its header is not that of an archive"
        return
    if set(connection.read("main", 0, 18, 2)[1]) - {1, 2}:  # With any other, SQLite would only read the file.
        yield "its header has been altered"
    expected, found = statements(version), _statements_of(connection)
    lacking = {name for name, _ in expected} - {name for name, _ in found & expected}
    if connection.execute("SELECT 1 FROM sqlite_schema WHERE name = 'old_chunks'").get:
        lacking.discard("chunks")
    if lacking:
        yield f"the schema of {', '.join(sorted(lacking))} has been altered"


def _of_rows(connection: apsw.Connection) -> Iterator[str]:
    sql = 'SELECT "table", parent, count(*) FROM pragma_foreign_key_check GROUP BY 1, 2'
    for table, parent, count in connection.execute(sql).fetchall():
        yield f"{count:,} in {table} refer to {parent} that are gone"
    for table, columns in connection.execute(_TEXT_COLUMNS).fetchall():
        for _ in connection.execute(f"SELECT {columns} FROM {table}"):  # Fetching a text decodes it.
            pass
    for column, known in KNOWN_VALUES.items():
        if {value for (value,) in connection.execute(f"SELECT DISTINCT {column} FROM {column.split('.')[0]}")} - known:
            yield f"a value of {column} has been altered"
    if not connection.execute("SELECT 1 FROM meta WHERE name = 'digest_key' AND typeof(value) = 'blob'").get:
        yield "the key for digests is gone"
